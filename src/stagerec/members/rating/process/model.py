"""`GaussianProcess`: how its kernel is learned."""

from dataclasses import replace

import numpy as np

from ....core.arrays import Doubles, as_floats
from ....core.context import FitContext
from ....core.parameters import checked, choice, estimator, whole
from ....core.rows import SIDE_NAMES, USER, opposite
from ...shared.factors import BIAS_COLUMN
from ...shared.process_rows import Covariance
from ...shared.subsets import capped, without_empty_columns
from ..base import Model
from ..bayesian.model import BayesianMF
from . import constants
from .likelihood import Sample, learn
from .predictor import Processes

N_TASTE_BLOCKS = 2  # the factors and the embedding


@estimator
class GaussianProcess(Model, saved_as="GaussianProcess"):
    """One Gaussian process per user over vectors that describe the items, or the reverse.

    An item's vector joins its factors and bias from a `BayesianMF`, an embedding of who rated
    it, its log count and its features. The kernel is `a * exp(-distance) + b`, plus, with
    timestamps, terms that correlate ratings given within a minute, an hour, a day and a season.
    Amplitudes, length scales and noise are learned by marginal likelihood.

    Parameters
    ----------
    side : {"user", "item"}
        Who gets a process each.
    factors : BayesianMF, optional
        Supplies the vectors. A blend fits it once if an equal model is among its members.
    max_row : int, default 2048
        Longer rows are thinned to this many ratings, since the cost is quadratic in them.
    """

    side: str = choice(*SIDE_NAMES)
    factors: BayesianMF | None = checked(None, lambda x: isinstance(x, BayesianMF), "a BayesianMF")
    max_row: int = whole(2048, 1, 16_384)

    def learn(self, context: FitContext) -> Processes:
        factors = context.learn(self.factors or BayesianMF(random_state=self.random_state))
        side = SIDE_NAMES.index(self.side)
        part = Processes(factors, side, self.max_row, [], [], Covariance(0, 0), noise=0)
        part = _with_unit_blocks(part, context)
        part = _with_kernel(part, context, context.rng(self.random_state))
        if side == USER:
            return context.encode_items(part)
        vectors = part.encode_users(context.data.histories(), context.users)
        part = replace(part, support=vectors["vectors"])
        context.users[part] = vectors
        return context.encode_items(part)


def _with_unit_blocks(part: Processes, context: FitContext) -> Processes:
    """Centre each block of the inputs over the ratings, and give it a mean square of 1."""
    columns, users = context.data.batch(opposite(part.side)), context.users
    share = as_floats(columns.ratings.counts / context.data.n_ratings)
    centres, scales = [], []
    factors = part.factors.factors(columns.side, users)
    for k, block in enumerate(part.blocks(columns, factors, users)):
        centre = share @ block
        variances = share @ (block - centre) ** 2
        # Strong directions of taste count for more still.
        emphasis = variances**0.5 if k < N_TASTE_BLOCKS else np.ones_like(variances)
        centres.append(centre)
        scales.append(emphasis / np.sqrt(variances @ emphasis**2 + np.float32(1e-9)))
    return replace(part, centres=centres, scales=scales)


def _with_kernel(part: Processes, context: FitContext, rng: np.random.Generator) -> Processes:
    """Learn a length scale for each block, the amplitudes and the noise."""
    counts = context.data.ratings(opposite(part.side)).counts
    share = as_floats(counts / context.data.n_ratings)
    reliability = float(share @ (counts / (counts + constants.RELIABLE_COUNT)))
    blocks = constants.factor_and_embedding_priors(reliability)
    blocks += [constants.BIAS_PRIOR, constants.COUNT_PRIOR, constants.FEATURE_PRIOR]
    blocks = blocks[: len(part.scales)]
    drifts = {} if context.data.log.times is None else constants.DRIFT_PRIORS
    priors = [*blocks, constants.HEIGHT_PRIOR, constants.CONSTANT_PRIOR, *drifts.values()]
    start, spread = np.transpose([*priors, constants.NOISE_PRIOR])
    seconds = np.array(list(drifts), np.float64)
    learned = learn(_sample(part, context, seconds, rng), start, spread).tolist()
    scales = [scale * squared**0.5 for scale, squared in zip(part.scales, learned, strict=False)]
    height, constant, *amplitudes, noise = learned[len(blocks) :]
    rates = as_floats(np.column_stack([amplitudes, 1 / seconds]))
    covariance = Covariance(height, constant, drifts=rates)
    return replace(part, scales=scales, covariance=covariance, noise=noise)


def _sample(
    part: Processes, context: FitContext, seconds: Doubles, rng: np.random.Generator
) -> Sample:
    """Some rows, with their columns' factors fitted again without them.

    Factors that have seen a rating would explain it too well.
    """
    data, users, own, other = context.data, context.users, part.side, opposite(part.side)
    lengths = np.minimum(data.ratings(own).counts, constants.SAMPLE_LENGTH)
    n = int(
        np.clip(np.count_nonzero(lengths) // constants.ROWS_PER_SAMPLED, 1, constants.SAMPLE_ROWS)
    )
    codes = np.sort(rng.choice(len(lengths), n, replace=False, p=lengths / lengths.sum()))
    rows = capped(data.ratings(own).take(codes), constants.SAMPLE_LENGTH)
    narrow, used = without_empty_columns(rows)
    columns = data.batch(other, used)
    factors = part.factors.factors(other, users)[used]
    movable = columns.ratings.counts <= constants.SETTLED_COUNT
    some = data.batch(other, columns.codes[movable])
    weights = some.ratings.filled("weights") * ~np.isin(some.ratings.indices, codes)
    unseen = replace(some, ratings=replace(some.ratings, weights=weights))
    factors[movable] = part.factors.moved(unseen, users)
    own_biases = part.factors.factors(own, users)[codes, BIAS_COLUMN[own]]
    biases = factors[narrow.indices, BIAS_COLUMN[other]] + own_biases[rows.owners()]
    biases = part.factors.to_ratings(biases, users, part.pairs(codes, rows))
    noise = part.relative_noise(rows, users) / (1 if rows.weights is None else rows.weights + 1e-6)
    blocks = [block[narrow.indices] for block in part.scaled_blocks(columns, factors, users)]
    return Sample.of(rows.with_values(rows.values - biases), blocks, noise, seconds)
