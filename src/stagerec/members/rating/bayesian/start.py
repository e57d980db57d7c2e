"""Where the chain starts."""

import numpy as np

from ....core.arrays import Codes, Floats
from ....core.context import FitContext
from ....core.rows import USER, Rows
from ...shared.embedding import Embedding
from ...shared.levels import nearest_levels
from .chain import Chain
from .constants import RANDOM_SETTLING_ROUNDS, SETTLING_ROUNDS, START_BIAS_DAMPING, START_SPREAD
from .factors import Covariates, activity
from .latent import LatentRatings
from .pooling import Pooling
from .prior import RegressionPrior

FIRST_COMPONENT = 2  # among the covariates, after 1 and the log count


def start_chain(
    context: FitContext,
    pooling: Pooling,
    embedding: Embedding | None,
    levels: Floats | None,
    rank: int,
    uneven: bool,
    rng: np.random.Generator,
) -> tuple[Chain, list[Covariates]]:
    """A chain near its posterior, and how each side's covariates are scaled."""
    rows, latent = pooling.ratings, None
    if levels is not None:
        latent = LatentRatings.start(rows, nearest_levels(levels, rows[USER].values), len(levels))
        rows = latent.values()
    n_components = embedding.rank if embedding else 0
    covariates, priors, start = [], [], []
    for side, codes in enumerate(pooling.codes):
        batch = context.data.batch(side, codes)
        described = activity(batch, embedding, context.users)
        covariates.append(Covariates.measure(described[1:]))
        design = covariates[side].of(batch.seen.counts, described, batch.features)
        design[0, 1:] = 0  # the pool has no embedding, and ratings enough to do without a prior
        groups = _penalty_groups(n_components, feature_groups(context, side))
        priors.append(RegressionPrior(design, groups, rows[side].counts > 0, rank + 1))
        # Who rated what already hints at the main directions of taste.
        hints = design[:, FIRST_COMPONENT : FIRST_COMPONENT + min(rank, n_components)]
        start.append(_first_table(rows[side], hints, rank, rng))
    chain = Chain(rows, priors, start, latent, uneven, rng)
    chain.settle(SETTLING_ROUNDS if embedding else RANDOM_SETTLING_ROUNDS)
    return chain, covariates


def feature_groups(context: FitContext, side: int) -> Codes:
    encoder = context.schema.encoder(side)
    return encoder.groups if encoder else np.zeros(0, np.int32)


def _first_table(rows: Rows, hints: Floats, rank: int, rng: np.random.Generator) -> Floats:
    table = rng.standard_normal((len(rows), rank + 1), np.float32)
    table[:, : hints.shape[1]] = hints
    table *= START_SPREAD
    table[:, -1] = rows.sums(rows.values) / (rows.sums() + START_BIAS_DAMPING)
    return table


def _penalty_groups(n_components: int, feature_groups: Codes) -> Codes:
    """The intercept, the log count, the embedding in bands that double in width, the features."""
    groups = [0]
    if n_components:
        # Components 0 to 3 form group 2, the next 8 group 3, the next 16 group 4, and so on.
        groups += [1, *((4 + k).bit_length() - 1 for k in range(n_components))]
    return np.concatenate([groups, groups[-1] + 1 + feature_groups], dtype=np.int32)
