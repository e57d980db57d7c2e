"""The rows that the chain samples.

In a shop most items have one rating. Sampling them would take most of the time, add noise to their
users, and hold back the prior, which they only echo. So they are integrated out: all share one
row, whose noise level takes up what sets them apart, and each is folded in afterwards.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ....core.arrays import Codes, as_codes
from ....core.dataset import Dataset
from ....core.rows import ITEM, SIDES, USER, Rows, opposite
from ...shared.subsets import capped
from .constants import LEAST_POOLED, MAX_REPEATS, MAX_USER_RATINGS


@dataclass(frozen=True)
class Pooling:
    """Lists hold the user side, then the item side. Row 0 is the pool, and may be empty."""

    ratings: list[Rows]  # of the chain's rows, with the other side's rows as their columns
    codes: list[Codes]  # of those rows
    places: list[Codes]  # of all rows among them; any without a row of its own points at row 0

    @classmethod
    def of(cls, data: Dataset, allowed: bool) -> Self:
        ratings, codes, places = capped(data.ratings(), MAX_USER_RATINGS), [], []
        is_whole = ratings is data.ratings()
        counts = [
            ratings.counts,
            data.ratings(ITEM).counts if is_whole else ratings.column_counts(),
        ]
        for side in SIDES:
            own, single = counts[side] > 0, data.seen(side).counts == 1
            alike = allowed and not data.features(side).shape[1]  # features tell rows apart
            if alike and min((own & single).sum(), (own & ~single).sum()) >= LEAST_POOLED:
                own &= ~single
            codes.append(as_codes(np.r_[0, np.flatnonzero(own)]))
            places.append(as_codes(np.cumsum(own) * own))
        if not any(counts[side][places[side] == 0].any() for side in SIDES):
            # Both pools are empty, so no entry moves.
            sides = [ratings, data.ratings(ITEM) if is_whole else ratings.transposed()]
            rows = [_renumbered(sides[s], codes[s], places[opposite(s)]) for s in SIDES]
            return cls(rows, codes, places)
        by_user = Rows.from_entries(
            np.repeat(places[USER], ratings.counts),
            places[ITEM][ratings.indices],
            (len(codes[USER]), len(codes[ITEM])),
            ratings.values,
            ratings.weights,
        )
        by_user = _without_crowds(by_user)
        return cls([by_user, by_user.transposed()], codes, places)

    def has_pool(self, side: int) -> bool:
        return bool(self.ratings[side].counts[0])


def _renumbered(rows: Rows, codes: Codes, places: Codes) -> Rows:
    """Only the rows `codes`, which hold every entry, with the columns moved to their `places`."""
    n_columns = int(places.max()) + 1
    indices = rows.indices if n_columns == rows.n_columns else places[rows.indices]
    indptr = np.append(rows.indptr[codes], rows.indptr[-1])
    return replace(rows, indptr=indptr, indices=indices, n_columns=n_columns, times=None)


def _without_crowds(rows: Rows) -> Rows:
    """Thin the entries that pooling has put into one cell; they would make a solve singular."""
    starts = np.flatnonzero(np.diff(rows.cells(), prepend=-1))
    sizes = np.diff(starts, append=len(rows.indices))
    if sizes.max() <= MAX_REPEATS:
        return rows
    places = np.arange(len(rows.indices)) - np.repeat(starts, sizes)
    return rows.keep(places % np.repeat(-(-sizes // MAX_REPEATS), sizes) == 0)
