"""From the averages of a chain to a part that predicts and folds in."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ....core.arrays import Floats, as_codes, as_floats
from ....core.context import FitContext
from ....core.rows import ITEM, SIDES, USER, opposite
from ....core.tables import Table
from ...shared.embedding import Embedding
from ...shared.linalg import gram
from ...shared.newcomers import NEWCOMER_SHARE, newcomer_weights
from .chain import Chain, design_and_shift
from .cold import cold_coefficients
from .constants import LEVEL_INFORMATION, NOISE_SHAPES
from .factors import BayesianFactors, Covariates, SidePrior, affinities, with_ones
from .latent import edges_of
from .ordinal import OrdinalFactors, Uncertainty
from .pooling import Pooling
from .start import feature_groups
from .summary import Averages, Window, summarize


@dataclass
class ChainResult:
    """All that is needed of a chain, so that its large tables can be freed."""

    averages: Averages
    uneven: bool
    edges: Floats | None = None  # of a typical user; these two come with latent values
    uncertainties: list[Uncertainty] | None = None

    @classmethod
    def of(cls, chain: Chain, averages: Averages) -> Self:
        if chain.latent is None:
            return cls(averages, chain.uneven)
        anchor = chain.latent.anchor
        edges = edges_of(averages.widths[None], anchor, chain.latent.edges[0, anchor])[0]
        return cls(averages, chain.uneven, edges, [_uncertainty(chain, averages, s) for s in SIDES])


def fitted_factors(
    context: FitContext,
    pooling: Pooling,
    embedding: Embedding | None,
    covariates: list[Covariates],
    levels: Floats | None,
    result: ChainResult,
) -> tuple[BayesianFactors, Table]:
    """The part, and its users' states."""
    averages, typical, uncertainties = result.averages, result.edges, result.uncertainties
    last = [windows[-1] for windows in averages.windows]
    rank = last[USER].table.shape[1] - 1
    totals = [ratings.sums() for ratings in pooling.ratings]
    summaries = summarize(averages.windows, totals, 2 * rank)
    affinity = [
        affinities(ratings, summaries[side][:, :-1], summaries[opposite(side)][:, :-1])
        for side, ratings in enumerate(pooling.ratings)
    ]
    priors = [
        _side_prior(
            context,
            pooling,
            side,
            covariates[side],
            last[side],
            summaries[side],
            affinity[side],
            result.uneven,
        )
        for side in SIDES
    ]
    part = BayesianFactors(embedding, priors, averages.precision)
    solved = [
        Table(state=last[side].table, noise=averages.noise[side]).take(pooling.places[side])
        for side in SIDES
    ]
    if levels is not None and typical is not None and uncertainties is not None:
        part = OrdinalFactors(embedding, priors, averages.precision, levels, typical, uncertainties)
        edges = np.vstack([typical, averages.edges[1:]])
        solved[USER] = Table(**solved[USER].columns, edges=edges[pooling.places[USER]])
        for side in SIDES:
            variances = uncertainties[side].of(context.data.ratings(side))
            solved[side] = Table(**solved[side].columns, variance=variances)
    users, items = (
        priors[s].table(context.data.batch(s), summaries[s][places], solved[s], affinity[s][places])
        for s, places in enumerate(pooling.places)
    )
    part = replace(part, items=items)
    part = replace(part, items=_with_the_rest(context, pooling, part, users, ITEM))
    return part, _with_the_rest(context, pooling, part, users, USER)


def _with_the_rest(
    context: FitContext, pooling: Pooling, part: BayesianFactors, users: Table, side: int
) -> Table:
    """One side's table, with the rows folded in that have events but were not in the chain."""
    states = {**context.users, part: users}
    table, seen = part.table(side, states), context.data.seen(side).counts > 0
    codes = as_codes(np.flatnonzero(seen & (pooling.places[side] == 0)))
    if not len(codes):
        return table
    return table.placed(codes, part.encode(context.data.batch(side, codes), states))


def _side_prior(
    context: FitContext,
    pooling: Pooling,
    side: int,
    covariates: Covariates,
    last: Window,
    summary: Floats,
    affinity: Floats,
    uneven: bool,
) -> SidePrior:
    batch = context.data.batch(side)
    features, totals = batch.features[pooling.codes[side]], pooling.ratings[side].sums()
    state = with_ones(last.table[1:])
    to_summary = np.linalg.pinv(gram(state), 1e-7, hermitian=True) @ gram(state, summary[1:])
    # People rate what suits them, and so will a newcomer: count that as part of the bias.
    typical = summary.copy()
    typical[1:, -1] += affinity[1:]
    weights = np.bincount(pooling.places[side], newcomer_weights(batch)).astype(np.float64)
    groups, has_pool = feature_groups(context, side), pooling.has_pool(side)
    return SidePrior(
        covariates,
        last.prior_weights,
        last.prior_precision,
        NOISE_SHAPES[side] if uneven else None,
        as_floats(to_summary),
        cold_state=cold_coefficients(features, groups, last.table, weights),
        cold_summary=cold_coefficients(features, groups, typical, weights),
        pool_state=last.table[0] if has_pool else None,
        pool_summary=summary[0] if has_pool else None,
        mean_affinity=float(np.average(affinity, weights=totals)),
        newcomer_share=float(NEWCOMER_SHARE * totals.sum() / weights.sum()),
    )


def _uncertainty(chain: Chain, averages: Averages, side: int) -> Uncertainty:
    """The prior variance of a score along each principal direction of the other side's rows."""
    design, _ = design_and_shift(chain.samples[opposite(side)])
    counts = chain.counts[opposite(side)]
    moments = gram(design * as_floats(counts / counts.sum())[:, None], design)
    root = np.linalg.cholesky(np.linalg.inv(averages.windows[side][-1].prior_precision))
    spectrum = np.maximum(np.linalg.eigvalsh(root.T @ moments @ root), 1e-12)
    largest = spectrum.sum()
    if chain.rows[side].counts[0]:  # the pool's extra noise measures how its rows differ
        largest = max(averages.noise[side][0] - 1, 0) / averages.precision
    return Uncertainty(spectrum, LEVEL_INFORMATION * averages.precision, float(largest))
