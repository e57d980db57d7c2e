"""The rows that the chain samples.

In a shop most items have one rating. Sampling them would take most of the time, add noise to their
users, and hold back the prior, which they only echo. So they are integrated out: all share one
row, whose noise level takes up what sets them apart, and each is folded in afterwards.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ....core.arrays import Codes, as_codes
from ....core.dataset import Batch, Dataset
from ....core.rows import ITEM, SIDES, USER, Rows
from .constants import LEAST_POOLED


@dataclass(frozen=True)
class Pooling:
    """Lists hold the user side, then the item side. Row 0 is the pool, and may be empty."""

    batches: list[Batch]  # the chain's rows, with the other side's rows as their columns
    places: list[Codes]  # of all rows among them; rows without ratings point at row 0 too

    @classmethod
    def of(cls, data: Dataset, allowed: bool) -> Self:
        kept, places = [], []
        for side in SIDES:
            counts = data.ratings(side).counts
            # Features tell rows with one rating apart.
            alike = allowed and not data.features(side).shape[1]
            enough = min((counts == 1).sum(), (counts > 1).sum()) >= LEAST_POOLED
            own = counts > (1 if alike and enough else 0)
            kept.append(as_codes([0, *np.flatnonzero(own)]))
            places.append(as_codes(np.cumsum(own) * own))
        ratings = data.ratings(USER)
        by_user = Rows.from_entries(
            np.repeat(places[USER], ratings.counts),
            places[ITEM][ratings.indices],
            (len(kept[USER]), len(kept[ITEM])),
            ratings.values,
            ratings.weights,
        )
        rows = [by_user, by_user.transposed()]
        return cls([Batch(s, kept[s], rows[s], data.features(s)[kept[s]]) for s in SIDES], places)

    def has_pool(self, side: int) -> bool:
        return bool(self.batches[side].ratings.counts[0])
