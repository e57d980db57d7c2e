"""Simple facts about each user's and each item's ratings."""

from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.part import Part, Tables
from ..core.rows import ITEM, USER
from ..core.training import SIDE_NAMES, Batch, Pairs, TrainingSet

FACTS = ("log count", "mean", "spread", "share of top ratings", "share of bottom ratings")
STATISTICS = tuple(f"{side} {fact}" for side in SIDE_NAMES for fact in FACTS)
TIMING = ("year of the rating", "log minutes since the user's first rating")
DAMPING = 3.0  # typical ratings added to every row


class Statistics(Part):
    """The `FACTS` of every row, each damped towards its value over all ratings."""

    def _fit(self, data: TrainingSet) -> None:
        rows = data.by_user
        low, high = data.scale.bounds
        self.ends_ = [low + (high - low) / 8, high - (high - low) / 8]
        total = max(rows.sums().sum(), 1e-9)
        self.typical_ = [float(rows.sums(x).sum() / total) for x in self._moments(rows.values)]
        super()._fit(data)

    def _moments(self, values: Floats) -> list[Any]:
        low, high = self.ends_
        return [values, values * values, values > high, values < low]

    def _fit_rows(self, batch: Batch) -> Tables:
        rows = batch.rows
        moments = zip(self._moments(rows.values), self.typical_, strict=True)
        total = rows.sums()
        mean, square, top, bottom = (
            (rows.sums(x) + DAMPING * t) / (total + DAMPING) for x, t in moments
        )
        spread = np.sqrt(np.maximum(square - mean**2, 0))
        facts = np.column_stack([np.log1p(total), mean, spread, top, bottom]).astype(np.float32)
        first, rated = np.full(len(rows), np.nan), rows.counts > 0
        if rows.times is not None and batch.side == USER:
            first[rated] = np.fmin.reduceat(rows.times, rows.indptr[:-1][rated])
        return {"facts": facts, "first time": first}

    def _of(self, pairs: Pairs) -> Floats:
        """One row of `STATISTICS` per pair."""
        users, items = self.tables_[USER]["facts"], self.tables_[ITEM]["facts"]
        return np.hstack([users.take(pairs.users, axis=0), items.take(pairs.items, axis=0)])

    def _timing(self, pairs: Pairs) -> Floats | None:
        """One row of `TIMING` per pair, if the pairs have times."""
        if pairs.times is None:
            return None
        elapsed = np.abs(pairs.times - self.tables_[USER]["first time"][pairs.users])
        columns = [1970 + pairs.times / 31_556_952, np.log1p(np.nan_to_num(elapsed) / 60)]
        return np.column_stack(columns).astype(np.float32)
