"""A probability for each level of the scale, and the intervals that follow from them."""

from typing import Self

import numpy as np

from ...core.arrays import Doubles, Floats, as_floats
from ...core.records import Record, stored
from ...core.rows import ITEM, USER
from ...members.shared.levels import nearest_levels
from .held_out import HeldOut, MetaFeatures
from .intervals import N_QUANTILES
from .level_model import MAX_CELLS, LevelModel

# Held-out ratings that count as much as the nominal quantiles do, and as much as all pairs' do
# for cold users, whose ratings repeat each other.
NOMINAL_RATINGS, COLD_RATINGS = 30.0, 300.0
PAST_THE_END = 1e-4  # so that rounding cannot leave the lowest or the highest level out


class Probabilities(Record, saved_as="probabilities"):
    """A level's rank is the chance of a lower level, plus half of its own.

    An interval holds the levels whose ranks are nearest 1/2. Since levels come in whole steps, how
    near is set on held-out ratings: `reaches` holds the quantiles of their `|rank - 1/2|`.
    """

    model: LevelModel = stored("model")
    reaches: Doubles = stored("reaches")  # a row for users with ratings, and one for cold users

    @classmethod
    def learn(cls, held: HeldOut, predictions: Floats, levels: Floats) -> Self:
        assert held.meta.level_counts is not None
        outcomes = nearest_levels(levels, held.ratings)
        inputs = predictions, _facts(held.meta, predictions), held.meta.level_counts
        some = slice(None, None, len(held) * len(levels) // MAX_CELLS + 1)
        means, facts, counts = (array[some] for array in inputs)
        model = LevelModel.learned(levels, means, facts, counts, outcomes[some], held.weights[some])
        gaps = np.abs(_ranks(model.probabilities(*inputs))[np.arange(len(held)), outcomes] - 0.5)
        cold, nominal = held.meta.cold(USER), np.linspace(0, 0.5, N_QUANTILES)
        warm = _quantiles(gaps[~cold], held.weights[~cold], nominal, NOMINAL_RATINGS)
        return cls(
            model, np.array([warm, _quantiles(gaps[cold], held.weights[cold], warm, COLD_RATINGS)])
        )

    def of(self, meta: MetaFeatures, predictions: Floats) -> Floats:
        """(pairs, levels)."""
        assert meta.level_counts is not None
        return self.model.probabilities(predictions, _facts(meta, predictions), meta.level_counts)

    def bounds(self, meta: MetaFeatures, predictions: Floats, level: float) -> Floats:
        """(pairs, 2). Between two levels, a bound follows the line between their ranks."""
        grid = np.linspace(0, 1, self.reaches.shape[1])
        warm, cold = (np.interp(level, grid, reaches) for reaches in self.reaches)
        reach, ranks = np.where(meta.cold(USER), cold, warm), _ranks(self.of(meta, predictions))
        levels = self.model.levels.astype(np.float64)
        levels[[0, -1]] += [-PAST_THE_END, PAST_THE_END]

        def value(rank: Doubles) -> Doubles:
            passed = (rank[:, None] - ranks[:, :-1]) / np.maximum(np.diff(ranks), 1e-12)
            return np.asarray(levels[0] + np.clip(passed, 0, 1) @ np.diff(levels))

        low, high = value(0.5 - reach), value(0.5 + reach)
        return as_floats(
            np.column_stack([np.minimum(low, predictions), np.maximum(high, predictions)])
        )


def _facts(meta: MetaFeatures, predictions: Floats) -> Floats:
    gaps = [np.abs(predictions - meta.statistic(f"{side} mean")) for side in ("user", "item")]
    disagreement = np.sqrt(meta.predictions.std(axis=1))
    return np.column_stack([meta.statistics, *gaps, disagreement, meta.cold(USER), meta.cold(ITEM)])


def _ranks(probabilities: Floats) -> Doubles:
    return np.cumsum(probabilities, axis=1, dtype=np.float64) - probabilities / 2


def _quantiles(gaps: Doubles, weights: Floats, prior: Doubles, prior_weight: float) -> Doubles:
    """Weighted quantiles, shrunk towards those of `prior`."""
    if not weights.any():
        return prior
    own = np.quantile(gaps, np.linspace(0, 1, len(prior)), weights=weights, method="inverted_cdf")
    return np.asarray(prior + (own - prior) * weights.sum() / (weights.sum() + prior_weight))
