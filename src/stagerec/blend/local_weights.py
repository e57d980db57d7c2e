"""The default combiner: a ridge start, then shrunken stages in many spaces."""

import numpy as np
from scipy.special import softmax

from ..core.arrays import Codes, Doubles, Floats
from ..core.parameters import estimator, whole
from ..core.rows import ITEM, USER
from .combiner import Combiner, ridge, stage_terms, with_offset
from .held_out import Evidence, HeldOut
from .induction import Survey, feature_values
from .spaces import Angles, Line, Situation, Space
from .stagewise import Group, Problem, Search, best_search
from .statistics import STATISTICS, TIMING

# Prior standard deviations, which shrink every weight by the amount of evidence for it.
WEIGHT_SPREAD, OFFSET_SPREAD = 0.3, 0.1
N_SINGLE, N_PRODUCTS, N_CANDIDATES = 2, 2, 32  # groups drawn at each stage, and their size
SHRINKAGE, PATIENCE, VALIDATION_SHARE = 0.5, 30, 0.2
LEAST_GAIN = 6.0  # in residual variances; noise alone often gains less
COLD_CORRELATION = 0.2  # between the errors on one cold user or item
MEANS = [STATISTICS.index("user mean"), STATISTICS.index("item mean")]
TEMPERATURE = 12.0  # of the softmax over members; 2 would assume that one of them is the truth
LEAST_ROWS = 2000  # with fewer, validation cannot tell a good stage from a lucky one


@estimator
class LocalWeights(Combiner):
    """Constant weights, corrected by stages `beta * h * g`.

    The feature h is triangular in one space, or a product of two such. The term g is a member's
    difference from the constant blend, that blend itself, or 1. Pairs with a cold user or item
    have constant weights of their own.
    """

    max_stages: int = whole(150, 0)

    def _learn(self, held: HeldOut, names: list[str]) -> None:
        regimes = _regimes(held.evidence)
        warm = held[regimes == 0]
        cold = [_constant_weights(held[regimes == 1 << side], side) for side in (USER, ITEM)]
        self.starts_ = np.array([_constant_weights(warm), *cold, np.mean(cold, axis=0)], np.float32)
        self.spaces_: list[Space] = []
        self.steps_ = np.zeros((0, len(names) + 1), np.float32)
        if self.max_stages and len(warm) >= LEAST_ROWS:
            self._induce(warm, names)

    def _induce(self, held: HeldOut, names: list[str]) -> None:
        rng, start, n = self._rng(), self.starts_[0, :-2], len(names)
        situation = self._situation(held.evidence)
        spaces = [space._fitted_alone(self.data_) for space in self._spaces(situation)]
        survey = Survey(spaces, situation, rng)
        terms, design = stage_terms(start), with_offset(held.evidence)
        residuals = held.ratings - design @ start
        variance = float(np.average(residuals**2, weights=held.weights + 1e-30))

        def group(n_spaces: int) -> Group:
            chosen = rng.choice(len(spaces), n_spaces, replace=False)
            return survey.group(*((s, spaces[s]._draw(N_CANDIDATES, rng)) for s in chosen))

        def draw() -> list[Group]:
            return [*map(group, [2] * N_PRODUCTS + [1] * N_SINGLE), survey.constant]

        validation = rng.random(len(held)) < VALIDATION_SHARE
        problem = Problem(design @ terms.T, residuals, held.weights, validation)
        penalty = variance / np.array([WEIGHT_SPREAD] * n + [OFFSET_SPREAD] * 2) ** 2
        search = Search(problem, penalty, SHRINKAGE, LEAST_GAIN * variance)
        stages = best_search([search], draw, self.max_stages, PATIENCE).kept
        self._record(stages, names, survey.describe)
        steps = [stage.beta * terms[stage.column] for stage in stages]
        self.steps_ = np.array(steps, np.float32).reshape(-1, n + 1)
        self.spaces_, self.columns_ = survey.freeze([stage.feature for stage in stages])

    def _situation(self, evidence: Evidence) -> Situation:
        start = with_offset(evidence) @ self.starts_[0, :-2]
        numbers = dict(zip(STATISTICS, evidence.statistics.T, strict=True))
        numbers["prediction"] = start
        numbers["prediction above the user's mean"] = start - numbers["user mean"]
        numbers["prediction above the item's mean"] = start - numbers["item mean"]
        numbers["log disagreement"] = np.log(evidence.predictions.std(axis=1) + 0.02)
        if evidence.timing is not None:
            numbers.update(zip(TIMING, evidence.timing.T, strict=True))
        return Situation(evidence.pairs, numbers)

    def _spaces(self, situation: Situation) -> list[Space]:
        scale = self.data_.scale
        spaces: list[Space] = []
        for name in situation.numbers:
            is_rating = name in ("prediction", "user mean", "item mean")
            in_rating_units = name.endswith(("prediction", "mean", "spread"))
            unit = scale.spread if in_rating_units else 1
            spaces.append(Line(name, scale.mean * is_rating, unit))
        for side in (USER, ITEM):
            spaces.append(Angles(side, "history"))
            if self.data_.features[side].shape[1]:
                spaces.append(Angles(side, "features"))
        return spaces

    def _weights(self, evidence: Evidence) -> Floats:
        regimes = _regimes(evidence)
        starts = self.starts_.take(regimes, axis=0)
        weights = starts[:, :-2]
        weights[:, -1] += np.einsum("ij,ij->i", starts[:, -2:], evidence.statistics[:, MEANS])
        if len(self.steps_):
            features = feature_values(self.spaces_, self.columns_, self._situation(evidence))
            weights += (features.T @ self.steps_) * (regimes == 0)[:, None]
        return weights


def _regimes(evidence: Evidence) -> Codes:
    """0 for a warm pair, 1 for a cold user, 2 for a cold item and 3 for both."""
    return (evidence.cold(USER) + 2 * evidence.cold(ITEM)).astype(np.int32)


def _constant_weights(held: HeldOut, cold_side: int | None = None) -> Doubles:
    """Ridge weights on the members, 1, and the user's and the item's mean rating.

    They are shrunk towards whichever is likeliest to be the best. A mean is used only when the
    other side is cold: a user's mean then knows what members miss, which items the user picks.
    """
    design = np.column_stack([with_offset(held.evidence), held.evidence.statistics[:, MEANS]])
    n = held.evidence.predictions.shape[1]
    spreads = np.array([WEIGHT_SPREAD] * n + [OFFSET_SPREAD / 2, 1e-9, 1e-9])
    redundancy = 1.0
    if cold_side is not None:
        spreads[n + 2 - cold_side] = WEIGHT_SPREAD
        sizes = np.bincount(held.evidence.pairs.codes(cold_side), held.weights)
        redundancy += COLD_CORRELATION * float(sizes @ (sizes - 1)) / max(sizes.sum(), 1)
    errors = held.weights @ (design - held.ratings[:, None]) ** 2
    errors[spreads < WEIGHT_SPREAD] = np.inf
    variance = redundancy * max(errors.min() / (held.weights.sum() + 1e-30), 1e-3)
    centre = softmax(-errors / (TEMPERATURE * variance))
    return ridge(design, held.ratings, held.weights, variance / spreads**2, centre)
