"""Which items each user of a request may be given."""

import logging
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from .._kernels import select
from ..core.arrays import Array, Codes, ColumnLike, Floats, Mask, Positions
from ..core.inputs.base import Events
from ..core.inputs.ids import IdIndex, as_ids
from ..core.lists import as_lists, holds
from ..core.parsing.frames import Frame, frame_columns, is_frame
from ..core.rows import ITEM, Rows
from ..core.schema import Schema
from .state import ModelState

# Ids for every user; or a frame of users and items, or a dict, that gives each user their own.
ItemsLike = ColumnLike | Frame | Events | Mapping[Hashable, ColumnLike]


class ItemSets:
    """Items for each requested user: one list for all, or each user's own."""

    def __init__(self, schema: Schema, users: Array, given: ItemsLike, what: str) -> None:
        if isinstance(given, Events):
            given = given.to_frame()
        elif isinstance(given, Mapping):
            given = _as_pairs(given)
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
        self._sets = Rows.from_matrix(sparse.csr_array(entries, (n_sets + 1, schema.shape[ITEM])))

    @property
    def largest(self) -> int:
        return int(self._sets.counts.max())

    def of(self, positions: Positions) -> Rows:
        return self._sets.take(self._set_of[positions])


def _as_pairs(sets: Mapping[Hashable, ColumnLike]) -> pd.DataFrame:
    # A list's ids are checked below, all at once.
    items = [own if isinstance(own, list) else as_ids(own, "item id") for own in sets.values()]
    users = np.fromiter(sets, object, len(sets)).repeat([len(own) for own in items])
    columns = {"user": users, "item": np.fromiter(chain.from_iterable(items), object, len(users))}
    return pd.DataFrame(columns, dtype=object)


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

    @property
    def few_candidates(self) -> Codes | None:
        if self.candidates is None or not _are_few(self.candidates.counts.max(), self.n_items):
            return None
        return as_lists(self.candidates)

    def take(self, rows: Positions) -> "Filter":
        candidates = None if self.candidates is None else self.candidates.take(rows)
        excluded = tuple(items.take(rows) for items in self.excluded)
        return replace(self, candidates=candidates, excluded=excluded)

    def _allows(self, lists: Codes) -> Mask:
        allowed = (lists > 0) & ~np.isin(lists, self.forgotten)
        if self.candidates is not None:
            allowed &= holds(self.candidates, lists)
        for rows in self.excluded:
            allowed &= ~holds(rows, lists)
        return allowed

    def best_listed(self, lists: Codes, scores: Floats, n: int) -> tuple[Codes, Floats]:
        scores = np.where(self._allows(lists), scores, np.float32(-np.inf))
        places = np.empty((len(lists), min(n, self.n_items)), np.int32)
        select.best_places(scores, self.item_counts[lists], places)
        items = np.where(places >= 0, np.take_along_axis(lists, places, 1), -1)
        return items, np.take_along_axis(scores, places, 1)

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


class Filters:
    """The filters of a whole request, whose users, or items, have these ids."""

    def __init__(
        self, state: ModelState, ids: Array, candidates: ItemsLike | None, exclude: ItemsLike | None
    ) -> None:
        schema = state.schema
        self.everything = Filter(state.item_counts, schema.forgotten(ITEM))
        self.allowed = (
            None if candidates is None else ItemSets(schema, ids, candidates, "candidates")
        )
        self.banned = None if exclude is None else ItemSets(schema, ids, exclude, "exclude")

    def of(self, positions: Positions) -> Filter:
        choice = self.everything
        if self.allowed is not None:
            choice = replace(choice, candidates=self.allowed.of(positions))
        return choice if self.banned is None else choice.without(self.banned.of(positions))

    @property
    def n_scored(self) -> int:
        """The items that need a score, for one user."""
        n_items = self.everything.n_items
        if self.allowed is not None and _are_few(self.allowed.largest, n_items):
            return max(self.allowed.largest, 1)
        return n_items


def _are_few(n_candidates: int, n_items: int) -> bool:
    """One product with all items costs about as much as with an eighth of them, one by one."""
    return 8 * n_candidates <= n_items
