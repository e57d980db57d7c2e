"""The map between users' ratings and the standardized values that models fit."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Doubles, Floats, as_floats
from .liking import liked_rating
from .records import Record, stored

MAX_WEIGHT = 100.0  # in units of `Scale.weight_unit`
DISLIKED = -0.5  # a standardized rating below this is a dislike, and not merely lukewarm


class Scale(Record, saved_as="scale"):
    """Gives ratings a mean of 0 and a variance of 1, and weights a typical size of 1.

    It is measured once, in the fit. Later ratings never move it.
    """

    mean: float = stored("mean")
    spread: float = stored("spread")
    low: float = stored("low")
    high: float = stored("high")
    weight_unit: float = stored("weight_unit")
    declared: bool = stored("declared")  # whether the user gave the ends
    liked: float = stored("liked")  # the least rating that counts as liking
    max_weight: float = stored("max_weight", default=MAX_WEIGHT)

    @classmethod
    def measure(
        cls, values: Doubles, weights: Doubles | None, ends: tuple[float, float] | None
    ) -> Self:
        weight_unit = 1.0
        # Summing in sorted order keeps the last bit the same for any row order.
        if weights is None:
            values = np.sort(values)
        else:
            order = np.lexsort((weights, values))
            order = order[weights[order] > 0]
            values, weight_unit = values[order], _weight_unit(weights[order])
            weights = np.minimum(weights[order], MAX_WEIGHT * weight_unit) / weight_unit
        low, high = ends or (values[0], values[-1])
        liked = liked_rating(values, ends)
        unit = max(abs(values[0]), abs(values[-1])) or 1.0  # squares of huge ratings would overflow
        values /= unit  # in place, here and below: this is our own copy, and may be large
        varies = values[0] < values[-1]
        mean = np.average(values, weights=weights)
        values -= mean
        variance = np.average(np.square(values, out=values), weights=weights)
        spread = np.sqrt(variance) if varies else 1.0
        moments = float(mean * unit), float(spread * unit)
        return cls(*moments, float(low), float(high), weight_unit, ends is not None, liked)

    def standardize(self, ratings: ArrayLike) -> Floats:
        return np.asarray((np.asarray(ratings) - self.mean) / self.spread, np.float32)

    def standardize_weights(self, weights: Doubles) -> Floats:
        return as_floats(np.minimum(weights, self.max_weight * self.weight_unit) / self.weight_unit)

    def restore(self, scores: Floats) -> Doubles:
        """Scores in rating units, not yet clipped."""
        return scores.astype(np.float64) * self.spread + self.mean

    def ratings(self, scores: Floats) -> Doubles:
        """Scores as predicted ratings."""
        return np.clip(self.restore(scores), self.low, self.high)

    @property
    def bounds(self) -> tuple[float, float]:
        """The ends of the scale, standardized."""
        return (self.low - self.mean) / self.spread, (self.high - self.mean) / self.spread

    def check_new(self, ratings: Doubles) -> None:
        """Refuse later ratings that break a declared scale, or plainly come from another one."""
        slack = 0 if self.declared else max(self.high - self.low, self.spread) / 2
        if ((ratings < self.low - slack) | (ratings > self.high + slack)).any():
            raise ValueError(
                f"the new ratings run from {ratings.min():g} to {ratings.max():g}, but the model "
                f"was fitted on a scale of {self.low:g} to {self.high:g}; declare a wider scale= "
                "to allow them"
            )


def _weight_unit(weights: Doubles) -> float:
    """sum(w^2) / sum(w), the unit in which weights add up to Kish's effective sample size.

    The heaviest 1% are first cut down, or a few of them would discount all other ratings.
    """
    top = np.quantile(weights, 0.99, method="higher")
    shares = np.minimum(weights, top) / top
    return float(top * np.average(shares, weights=shares))
