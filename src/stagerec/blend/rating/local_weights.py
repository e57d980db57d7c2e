"""The default weights: a ridge start, then shrunken stages in many spaces."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ...core.arrays import Codes, Doubles, Floats, as_codes, as_floats
from ...core.context import FitContext
from ...core.contract import UserStates
from ...core.records import stored, stored_input
from ...core.rows import ITEM, SIDES, USER, opposite
from ..induced.angles import Angles, Directions
from ..induced.features import (
    Feature,
    InducedFeatures,
    constant_group,
    describe,
    keep_features,
    mixture_group,
)
from ..induced.spaces import Coordinates, Line, Space
from ..losses import SquaredLoss
from ..search import Group, Search, best_search
from .held_out import HeldOut, MetaFeatures
from .statistics import STATISTICS, TIMING
from .weights import Weights, ridge, stage_rows, stage_terms

# Prior standard deviations, which shrink every weight by the amount of evidence for it.
WEIGHT_SPREAD, OFFSET_SPREAD = 0.3, 0.1
N_SINGLE, N_PRODUCTS, N_CANDIDATES = 2, 2, 32  # groups drawn at each stage, and their size
SHRINKAGE, PATIENCE, VALIDATION_SHARE = 0.5, 60, 0.1
TOLERANCE = 5e-4  # stages are kept while validation error is this near its best, which is noisy
LEAST_GAIN = 6.0  # in residual variances; noise alone often gains less
COLD_CORRELATION = 0.2  # between the errors on one cold user or item
TEMPERATURE = 12.0  # of the softmax over members; 2 would assume that one of them is the truth
LEAST_ROWS = 2000  # with fewer, validation cannot tell a good stage from a lucky one
LEAST_DISAGREEMENT = 0.02  # keeps its logarithm finite

WARM, COLD_USER, COLD_ITEM = range(3)  # the regimes of a pair; the sum of two is both cold


class LocalWeights(Weights, saved_as="local-weights"):
    """Constant weights for each regime, and for warm pairs the stages `beta * h * g`.

    The feature h is triangular in one space, or a product of two such. The term g is a member's
    difference from the constant blend, that blend itself, or 1.
    """

    starts: Floats = stored("starts")  # by regime
    mean_slopes: Floats = stored("mean_slopes")  # by regime, on the user's and the item's mean
    features: InducedFeatures | None = stored_input("features", default=None)
    steps: Floats | None = stored("steps", default=None)  # each feature's change to the weights
    least_disagreement: float = stored("least_disagreement", default=LEAST_DISAGREEMENT)

    def at(self, users: UserStates, meta: MetaFeatures) -> Floats:
        regimes = _regimes(meta)
        weights = self.starts.take(regimes, axis=0)
        weights[:, -1] += np.einsum("ij,ij->i", self.mean_slopes[regimes], _means(meta))
        if self.features is not None and self.steps is not None:
            values = self.features.values(users, self.coordinates(meta))
            weights += (values.T @ self.steps) * (regimes == WARM)[:, None]
        return weights

    def coordinates(self, meta: MetaFeatures) -> Coordinates:
        start = meta.with_offset() @ self.starts[WARM]
        numbers = dict(zip(STATISTICS, meta.statistics.T, strict=True))
        numbers["prediction"] = start
        numbers["prediction above the user's mean"] = start - numbers["user mean"]
        numbers["prediction above the item's mean"] = start - numbers["item mean"]
        numbers["log disagreement"] = np.log(meta.predictions.std(axis=1) + self.least_disagreement)
        if meta.timing is not None:
            numbers.update(zip(TIMING, meta.timing.T, strict=True))
        return Coordinates(meta.pairs, numbers)


def learn_local_weights(
    context: FitContext, held: HeldOut, names: list[str], max_stages: int, rng: np.random.Generator
) -> LocalWeights:
    regimes = _regimes(held.meta)
    warm = held[regimes == WARM]
    cold_user = _constant_weights(held[regimes == COLD_USER], cold_side=USER)
    cold_item = _constant_weights(held[regimes == COLD_ITEM], cold_side=ITEM)
    by_regime = [_constant_weights(warm), cold_user, cold_item, (cold_user + cold_item) / 2]
    starts, mean_slopes = map(as_floats, np.hsplit(np.array(by_regime), [len(names) + 1]))
    constant = LocalWeights(starts, mean_slopes)
    if not max_stages or len(warm) < LEAST_ROWS:
        return constant
    return _with_stages(constant, context, warm, names, max_stages, rng)


def _with_stages(
    constant: LocalWeights,
    context: FitContext,
    held: HeldOut,
    names: list[str],
    max_stages: int,
    rng: np.random.Generator,
) -> LocalWeights:
    spaces = _spaces(context, constant.coordinates(held.meta), rng)
    start, design = constant.starts[WARM], held.meta.with_offset()
    terms, residuals = stage_terms(start), held.ratings - design @ start
    variance = float(np.average(residuals**2, weights=held.weights + 1e-30))
    everywhere = constant_group(len(held))

    def group(n_spaces: int) -> Group[Feature]:
        chosen = [spaces[k] for k in rng.choice(len(spaces), n_spaces, replace=False)]
        return mixture_group(*((space, space.draw(N_CANDIDATES, rng)) for space in chosen))

    def draw() -> list[Group[Feature]]:
        return [*map(group, [2] * N_PRODUCTS + [1] * N_SINGLE), everywhere]

    validation = rng.random(len(held)) < VALIDATION_SHARE
    loss = SquaredLoss(design @ terms.T, residuals, held.weights, validation)
    # The ridge penalty of a Gaussian prior is the noise variance over the prior's.
    penalty = variance / np.array([WEIGHT_SPREAD] * len(names) + [OFFSET_SPREAD] * 2) ** 2
    search: Search[Feature] = Search(loss, penalty, SHRINKAGE, LEAST_GAIN * variance)
    best_search([search], draw, max_stages, PATIENCE)
    stages = search.tried
    while stages and stages[-1].error > search.error + TOLERANCE:
        stages = stages[:-1]
    if not stages:
        return constant
    return replace(
        constant,
        features=keep_features([stage.feature for stage in stages]),
        steps=as_floats([stage.beta * terms[stage.column] for stage in stages]),
        stages=stage_rows(stages, names, describe, context.scale.spread),
    )


def _spaces(context: FitContext, at: Coordinates, rng: np.random.Generator) -> list[Space]:
    spaces: list[Space] = []
    for name, numbers in at.numbers.items():
        # `describe` gives these in the units of the rating scale.
        origin = context.scale.mean if name in ("prediction", "user mean", "item mean") else 0
        unit = context.scale.spread if name.endswith(("prediction", "mean", "spread")) else 1
        spaces.append(Line(name, numbers, origin, unit))
    for side in SIDES:
        if context.data.features(side).shape[1]:  # features are the same in every fold
            rows = [(context.data, at.pairs.codes(side))]
            spaces.append(Angles(context, side, Directions("features"), rows, rng))
    return spaces


def _regimes(meta: MetaFeatures) -> Codes:
    return as_codes(COLD_USER * meta.cold(USER) + COLD_ITEM * meta.cold(ITEM))


def _means(meta: MetaFeatures) -> Floats:
    return np.column_stack([meta.statistic("user mean"), meta.statistic("item mean")])


def _constant_weights(held: HeldOut, cold_side: int | None = None) -> Doubles:
    """Ridge weights on the members, 1, and the user's and the item's mean rating.

    They are shrunk towards whichever is likeliest to be the best. A mean is used only when the
    other side is cold: a user's mean then knows what members miss, which items the user picks.
    """
    design = np.column_stack([held.meta.with_offset(), _means(held.meta)])
    mean_spreads, redundancy = [1e-9, 1e-9], 1.0  # so tight a prior holds a weight at 0
    if cold_side is not None:
        mean_spreads[opposite(cold_side)] = WEIGHT_SPREAD
        # Kish's design effect: the rows of one cold user or item repeat each other.
        sizes = np.bincount(held.meta.pairs.codes(cold_side), held.weights)
        redundancy += COLD_CORRELATION * float(sizes @ (sizes - 1)) / max(sizes.sum(), 1)
    n_members = held.meta.predictions.shape[1]
    spreads = np.array([WEIGHT_SPREAD] * n_members + [OFFSET_SPREAD / 2, *mean_spreads])
    errors = held.weights @ (design - held.ratings[:, None]) ** 2
    errors[spreads < WEIGHT_SPREAD] = np.inf  # 1 and the unused means cannot be the best
    variance = redundancy * max(errors.min() / (held.weights.sum() + 1e-30), 1e-3)
    centre = softmax(-errors / (TEMPERATURE * variance))
    return ridge(design, held.ratings, held.weights, variance / spreads**2, centre)
