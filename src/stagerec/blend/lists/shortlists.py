"""Draw each user's shortlist from the members' votes."""

from dataclasses import dataclass

import numpy as np

from ..._kernels import select
from ...core.arrays import Codes, Floats, Mask, Positions, as_codes
from ...core.lists import holds
from ...core.rows import Rows
from ...members.ranking.products import best_entries
from ...members.ranking.votes import (
    EVERY_ITEM,
    Items,
    SparseVotes,
    Votes,
    cells_among,
    totals,
    totals_at,
)


@dataclass(frozen=True)
class Catalogue:
    """The items from which shortlists are drawn.

    Attributes
    ----------
    head : slice or ndarray
        The items that every member votes on: all, or the most picked of a wide catalogue. The
        others reach a shortlist through links, so that its cost stops growing with their number.
    new : ndarray
        Items that nobody has picked and that have features. They have places of their own.
    barred : ndarray
        Whether each item is left out of the ordinary places.
    """

    head: Items
    new: Codes
    barred: Mask

    @classmethod
    def of(cls, counts: Floats, is_new: Mask, n_head: int) -> "Catalogue":
        barred = is_new.copy()
        barred[0] = True
        head: Items = EVERY_ITEM
        if len(counts) > 2 * n_head:
            head = as_codes(np.sort(np.argsort(-counts, kind="stable")[:n_head]))
        return cls(head, as_codes(np.flatnonzero(is_new)), barred)

    def without(self, items: Positions) -> "Catalogue":
        barred = self.barred.copy()
        barred[items] = True
        return Catalogue(self.head, as_codes(np.setdiff1d(self.new, items)), barred)

    def draw(self, votes: list[Votes], seen: Rows, length: int, n_new: int) -> Codes:
        """The unseen items with the most votes, ascending, after a 0 for each that is lacking."""
        if isinstance(self.head, slice):
            lists = _best_among(votes, seen, self.head, self.barred, length)
        else:
            lists = self._from_head_and_links(votes, seen, length)
        if n_new:
            new = _best_among(votes, seen, self.new, np.zeros(len(self.new), bool), n_new)
            lists = np.hstack([lists, new])
        return np.sort(lists, axis=1)

    def _from_head_and_links(self, votes: list[Votes], seen: Rows, length: int) -> Codes:
        dense = [some for some in votes if not isinstance(some, SparseVotes)]
        pools = [_best_among(dense, seen, self.head, self.barred[self.head], length)]
        for some in votes:
            if isinstance(some, SparseVotes):
                items = np.append(some.rows.indices, np.int32(0))  # entry -1 is item 0
                pools.append(items[best_entries(some.rows, length)])
        pool = np.sort(np.hstack(pools), axis=1)
        scores = totals_at(votes, pool)
        scores[:, 1:][pool[:, 1:] == pool[:, :-1]] = -np.inf  # an item that two members name
        scores[self.barred[pool] | holds(seen, pool)] = -np.inf
        places = _best(scores, length)
        return as_codes(np.take_along_axis(pool, places, 1) * (places >= 0))


def _best_among(votes: list[Votes], seen: Rows, items: Items, barred: Mask, length: int) -> Codes:
    scores = totals(votes, len(seen), len(barred), items)
    scores[cells_among(seen, items)] = -np.inf
    scores[:, np.flatnonzero(barred)] = -np.inf
    places = _best(scores, length)
    if isinstance(items, slice):
        return np.maximum(places, 0)
    return np.append(items, np.int32(0))[places]


def _best(scores: Floats, n: int) -> Codes:
    """Each row's best `n` columns in no order, and then -1."""
    best = np.empty((len(scores), n), np.int32)
    select.unordered_best(scores, best)
    return best
