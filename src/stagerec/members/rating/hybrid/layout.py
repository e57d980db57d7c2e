"""Where factors, offsets and features sit in the two tables whose inner product is the score."""

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats
from ....core.records import Record, stored
from ....core.rows import ITEM, USER, opposite


class Layout(Record, saved_as="hybrid-layout"):
    """Learned columns of one side face the other side's factors or given columns:

        user: [factors | offset, weights    | 1, user features]
        item: [factors | 1, item features   | offset, weights ]

    `feature_scales[side]` multiplies that side's features; those it sets to 0 are left out.
    """

    rank: int = stored("rank")
    offsets: bool = stored("offsets")
    feature_scales: list[Floats] = stored("feature_scales")

    def given(self, side: int) -> slice:
        """The columns that are not learned."""
        item, user = (self.offsets + np.count_nonzero(self.feature_scales[s]) for s in (ITEM, USER))
        middle = self.rank + item
        return slice(self.rank, middle) if side == ITEM else slice(middle, middle + user)

    def learned(self, side: int) -> NDArray[np.intp]:
        """The other columns, factors first."""
        columns: NDArray[np.intp] = np.r_[: self.rank, self.given(opposite(side))]
        return columns

    def table(self, side: int, features: Floats, learned: Floats | float = 0) -> Floats:
        scales = self.feature_scales[side]
        table = np.ones((len(features), self.given(USER).stop), np.float32)
        table[:, self.given(side)][:, int(self.offsets) :] = (features * scales)[:, scales > 0]
        table[:, self.learned(side)] = learned
        return table
