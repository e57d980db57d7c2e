"""What a fitted model knows of its users' world: the ids, the scale and the feature encoders."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .arrays import Array, Codes, ColumnLike, Floats, Positions, as_codes, as_floats
from .contract import Pairs
from .event_log import EventLog
from .inputs.base import SparseMatrix
from .inputs.ids import IdIndex, as_ids
from .inputs.interactions import Interactions, find_kinds
from .parsing.frames import Frame
from .parsing.times import as_optional_timestamps
from .records import Record, stored
from .rows import ITEM, SIDE_NAMES, SIDES, USER, Rows
from .scale import Scale

_MAX_COUNT = 1e30  # so that counts and their sums stay finite in float32
Features = Frame | pd.Series | SparseMatrix  # a table of attributes, as users give it


class Encoder(Record):
    """Turns a table of attributes into numbers, where a row of zeros means "unknown"."""

    @property
    def groups(self) -> Codes:
        """The source column of each output column, counting only the columns used."""
        raise NotImplementedError

    def transform(self, table: Features) -> tuple[IdIndex, Floats]:
        """The ids of a table and their features; row k belongs to position k."""
        raise NotImplementedError


class ContentEncoder(Record):
    """Turns attributes into sparse rows of any width, where an empty row means "unknown"."""

    @property
    def width(self) -> int:
        raise NotImplementedError

    def transform(self, table: Features) -> tuple[IdIndex, Rows]:
        """The ids of a table and their content; row k belongs to position k."""
        raise NotImplementedError


class Schema(Record, saved_as="schema"):
    """Translates between users' terms and the codes and standardized values that parts see.

    Code 0 on each side is a blank row that stands for every unknown id, and the id at position k
    has code k + 1. Parts thus need no special case for unknown ids. The code of a forgotten id
    is skipped from then on, so that no part has to be renumbered.
    """

    users: IdIndex = stored("users")
    items: IdIndex = stored("items")
    scale: Scale | None = stored("scale", default=None)
    kinds: IdIndex | None = stored("kinds", default=None)
    user_encoder: Encoder | None = stored("user_encoder", default=None)
    item_encoder: Encoder | None = stored("item_encoder", default=None)
    user_content_encoder: ContentEncoder | None = stored("user_content_encoder", default=None)
    item_content_encoder: ContentEncoder | None = stored("item_content_encoder", default=None)
    forgotten_users: Codes | None = stored("forgotten_users", default=None)
    forgotten_items: Codes | None = stored("forgotten_items", default=None)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows on each side, the blank one included."""
        n_users, n_items = (1 + len(self.ids(side)) + len(self.forgotten(side)) for side in SIDES)
        return n_users, n_items

    def ids(self, side: int) -> IdIndex:
        return self.items if side == ITEM else self.users

    def forgotten(self, side: int) -> Codes:
        """The codes that no id has any longer, ascending."""
        codes = self.forgotten_items if side == ITEM else self.forgotten_users
        return np.zeros(0, np.int32) if codes is None else codes

    def encoder(self, side: int) -> Encoder | None:
        return self.item_encoder if side == ITEM else self.user_encoder

    def content_encoder(self, side: int) -> ContentEncoder | None:
        return self.item_content_encoder if side == ITEM else self.user_content_encoder

    def rating_scale(self) -> Scale:
        if self.scale is None:
            raise ValueError("this needs a model that was fitted to ratings")
        return self.scale

    def with_ids(self, side: int, ids: IdIndex) -> "Schema":
        """A schema that knows these ids too. The known ones keep their codes."""
        if side == ITEM:
            return replace(self, items=self.items.extended(ids))
        return replace(self, users=self.users.extended(ids))

    def without(self, side: int, codes: Codes) -> "Schema":
        """A schema that has forgotten the ids of these codes."""
        kept = np.delete(np.arange(len(self.ids(side))), self._positions(side, codes))
        ids, forgotten = self.ids(side).take(kept), np.union1d(self.forgotten(side), codes)
        if side == ITEM:
            return replace(self, items=ids, forgotten_items=forgotten)
        return replace(self, users=ids, forgotten_users=forgotten)

    def encode(self, side: int, ids: ColumnLike) -> Codes:
        codes = self.ids(side).lookup(ids, SIDE_NAMES[side]) + np.int32(1)
        if len(gaps := self.forgotten(side)):
            # The k-th gap, from 0, has `gaps[k] - k` codes in use below it, the blank included.
            codes += as_codes(np.searchsorted(gaps - np.arange(len(gaps)), codes, side="right"))
        return codes

    def encode_known(self, side: int, ids: ColumnLike) -> Codes:
        """The same, but an unknown id is refused."""
        if not (codes := self.encode(side, ids)).all():
            unknown = as_ids(ids, SIDE_NAMES[side]).item(codes.argmin())
            raise ValueError(f"the model does not know the {SIDE_NAMES[side]} {unknown!r}")
        return codes

    def decode(self, side: int, codes: Codes) -> Array:
        return self.ids(side).labels[self._positions(side, codes)]

    def _positions(self, side: int, codes: Codes) -> Positions:
        return codes - 1 - np.searchsorted(self.forgotten(side), codes)

    def pairs(
        self, users: ColumnLike, items: ColumnLike, timestamps: ColumnLike | None = None
    ) -> Pairs:
        """Code pairs of ids. A single user, item or time goes with every pair."""
        columns: list[Array] = [self.encode(USER, users), self.encode(ITEM, items)]
        given = [users, items]
        if timestamps is not None:
            columns.append(as_optional_timestamps(timestamps))
            given.append(timestamps)
        single = [isinstance(x, str | bytes) or not np.iterable(x) for x in given]
        lengths = [len(c) for c, is_single in zip(columns, single, strict=True) if not is_single]
        if len(set(lengths)) > 1:
            raise ValueError(f"users, items and timestamps differ in length: {lengths}")
        n = lengths[0] if lengths else 1
        return Pairs(*(c if len(c) == n else np.repeat(c, n) for c in columns))

    def event_log(self, events: Interactions) -> EventLog:
        """`events` with a row for each of their own users, in the order of `events.users`.

        Events of unknown items are left out, and so are ratings or kinds if the fit had none.
        """
        ratings = np.full(len(events), np.nan, np.float32)
        carried: dict[str, Array] = {}
        if self.scale is not None and events.ratings is not None:
            weighed = slice(None) if events.weights is None else events.weights > 0
            self.scale.check_new(events.ratings[weighed])
            ratings = self.scale.standardize(events.ratings)
            if events.weights is not None:
                carried["weights"] = self.scale.standardize_weights(events.weights)
        if events.timestamps is not None:
            carried["times"] = events.timestamps
        if events.counts is not None:
            carried["quantities"] = as_floats(np.clip(events.counts, -_MAX_COUNT, _MAX_COUNT))
        if self.kinds is not None and events.kinds is not None:
            carried["kinds"] = self._kind_codes(self.kinds, events.kinds)[events.kind_codes]
        items = self.encode(ITEM, events.items.labels)[events.item_codes]
        shape = (events.n_users, self.shape[ITEM])
        log = EventLog.from_events(events.user_codes, items, shape, values=ratings, **carried)
        return log if items.all() else log.keep(log.indices > 0)

    def _kind_codes(self, known: IdIndex, given: IdIndex) -> Codes:
        codes = find_kinds(known, given.labels) + np.int32(1)
        if not codes.all():
            raise ValueError(
                f"the model knows the kinds of event {known.labels.tolist()[:20]}, "
                f"and not {given.labels.item(codes.argmin())!r}"
            )
        return codes
