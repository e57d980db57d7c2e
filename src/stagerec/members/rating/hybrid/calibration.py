"""An increasing map, for each user, from scores of any size to the rating scale."""

from typing import Self

import numpy as np

from ....core.arrays import Floats, Mask
from ....core.records import Record, stored
from ....core.rows import Rows
from .constants import GUESSED_SLOPE, LEAST_SLOPE, LEVEL_DAMPING, SLOPE_DAMPING, SOFTNESS


class Calibration(Record, saved_as="calibration"):
    """`slope * score + level[user]`, bent so that it nears the ends of the scale without ties."""

    slope: float = stored("slope")
    intercept: float = stored("intercept")
    low: float = stored("low")
    high: float = stored("high")
    level_damping: float = stored("level_damping", default=LEVEL_DAMPING)
    softness: float = stored("softness", default=SOFTNESS)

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
        x = x / spread
        slope = (unseen.sums(x * y).sum() + SLOPE_DAMPING * GUESSED_SLOPE) / (
            unseen.sums(x * x).sum() + SLOPE_DAMPING
        )
        slope = max(slope, LEAST_SLOPE) / spread
        intercept = rows.sums(rows.values - slope * scores).sum() / rows.sums().sum()
        return cls(float(slope), float(intercept), *bounds)

    def levels(self, rows: Rows, scores: Floats) -> Floats:
        errors = rows.values - self.slope * scores - self.intercept
        shifts = rows.sums(errors) / (rows.sums() + self.level_damping)
        return (self.intercept + shifts).astype(np.float32)

    def __call__(self, scores: Floats, levels: Floats) -> Floats:
        line = self.slope * scores.astype(np.float64) + levels
        bend = (self.softness * (self.high - self.low)) ** 2
        # Clipping is (low + high + |x - low| - |x - high|) / 2; here each |.| is rounded off.
        above, below = (np.sqrt((line - end) ** 2 + bend) for end in (self.low, self.high))
        return np.asarray((self.low + self.high + above - below) / 2, np.float32)
