"""An increasing map, for each user, from scores of any size to the rating scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ....core.arrays import Floats, Mask
from ....core.rows import Rows
from ....core.storable import Storable

LEVEL_DAMPING = 3.0
SLOPE_DAMPING = 20.0  # held-out ratings that the guessed slope counts for
SOFTNESS = 0.05  # the share of the scale over which each end bends


@dataclass(eq=False, repr=False)
class Calibration(Storable):
    """`slope * score + level[user]`, bent so that it nears the ends of the scale without ties."""

    slope: float
    intercept: float
    low: float
    high: float

    @classmethod
    def fit(cls, rows: Rows, scores: Floats, held: Mask, bounds: tuple[float, float]) -> Self:
        """Take the slope from the `held` ratings, which the scores have not seen."""
        seen, unseen = rows.keep(~held), rows.keep(held)
        totals = np.maximum(seen.sums(), 1e-30)
        x, y = (
            values[held] - np.repeat(seen.sums(values[~held]) / totals, unseen.counts)
            for values in (scores, rows.values)
        )
        spread = float(scores.std()) or 1.0
        x, guess = x / spread, 0.4
        slope = (unseen.sums(x * y).sum() + SLOPE_DAMPING * guess) / (
            unseen.sums(x * x).sum() + SLOPE_DAMPING
        )
        slope = max(slope, guess / 10) / spread
        intercept = rows.sums(rows.values - slope * scores).sum() / rows.sums().sum()
        return cls(float(slope), float(intercept), *bounds)

    def levels(self, rows: Rows, scores: Floats) -> Floats:
        errors = rows.values - self.slope * scores - self.intercept
        shifts = rows.sums(errors) / (rows.sums() + LEVEL_DAMPING)
        return (self.intercept + shifts).astype(np.float32)

    def __call__(self, scores: Floats, levels: Floats) -> Floats:
        line = self.slope * scores.astype(np.float64) + levels
        bend = (SOFTNESS * (self.high - self.low)) ** 2
        above, below = (np.sqrt((line - end) ** 2 + bend) for end in (self.low, self.high))
        return np.asarray((self.low + self.high + above - below) / 2, np.float32)
