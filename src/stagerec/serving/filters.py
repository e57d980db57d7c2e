"""Which items each user of a request may be given."""

import logging
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from .._kernels import select
from ..core.arrays import Array, Codes, Floats, Positions, as_codes
from ..core.checks import ColumnLike
from ..core.columns import Frame, frame_columns, is_frame
from ..core.events import Events
from ..core.ids import IdIndex, as_ids
from ..core.rows import ITEM, Rows
from ..core.schema import Schema

# Ids for every user; or a frame of users and items, or a dict, that gives each user their own.
ItemsLike = ColumnLike | Frame | Events | Mapping[Hashable, ColumnLike]


class ItemSets:
    """Items for each requested user: one list for all, or each user's own."""

    def __init__(self, schema: Schema, users: Array, given: ItemsLike, what: str) -> None:
        if isinstance(given, Events):
            given = given.to_frame()
        elif isinstance(given, Mapping):
            pairs = [(user, item) for user in given for item in as_ids(given[user], "item id")]
            given = pd.DataFrame(pairs, columns=["user", "item"], dtype=object)
        if is_frame(given):
            columns = frame_columns(given, user=None, item=None)
            owners, rows = IdIndex.factorize(columns["user"], "user id")
            items, n_sets = schema.encode(ITEM, columns["item"]), len(owners)
            positions = owners.lookup(users)
            self._set_of = np.where(positions < 0, n_sets, positions)  # the last set is empty
        else:
            ids = as_ids(given, "item id")
            if ids.dtype == bool:
                raise ValueError(f"{what} must be item ids, not a mask of True and False")
            items, n_sets = schema.encode(ITEM, ids), 1
            rows, self._set_of = np.zeros_like(items), np.zeros(len(users), np.int32)
        if n_unknown := np.count_nonzero(items == 0):
            logging.getLogger("stagerec").info("%s: ignored %d unknown items", what, n_unknown)
        entries = np.ones(len(items), np.float32), (rows, items)
        sets = sparse.csr_array(entries, (n_sets + 1, schema.shape[ITEM]))
        self._sets = Rows(as_codes(sets.indptr), as_codes(sets.indices), sets.data, sets.shape[1])

    def of(self, positions: Positions) -> Rows:
        return self._sets.take(self._set_of[positions])


@dataclass(frozen=True)
class Filter:
    """The `Choice` of one block of users. Equal scores go to the item with more events."""

    item_counts: Codes
    forgotten: Codes
    candidates: Rows | None = None
    excluded: tuple[Rows, ...] = ()

    @property
    def n_items(self) -> int:
        return len(self.item_counts)

    def without(self, items: Rows) -> "Filter":
        return replace(self, excluded=(*self.excluded, items))

    def best(self, scores: Floats, n: int) -> Codes:
        if self.candidates is not None:
            cells = self.candidates.owners(), self.candidates.indices
            kept = scores[cells]
            scores.fill(-np.inf)
            scores[cells] = kept
        for rows in self.excluded:
            scores[rows.owners(), rows.indices] = -np.inf
        scores[:, 0] = scores[:, self.forgotten] = -np.inf  # 0 is the blank item
        items = np.empty((len(scores), min(n, self.n_items)), np.int32)
        select.best_columns(scores, self.item_counts, items)
        return items


def one_each(items: Codes, n_items: int) -> Rows:
    """A row for each of these items that holds just that item."""
    starts = np.arange(len(items) + 1, dtype=np.int32)
    return Rows(starts, items, np.ones(len(items), np.float32), n_items)
