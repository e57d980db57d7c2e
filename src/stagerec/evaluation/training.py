"""What a model was trained on, as far as a measurement must know it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from ..core.arrays import Array, Codes, Doubles, Mask, Positions
from ..core.event_log import EventLog
from ..core.inputs.base import Events
from ..core.inputs.interactions import Interactions, as_interactions, find_kinds
from ..core.parsing.unrated import MIN_ROWS
from ..core.rows import ITEM, USER, Rows
from ..core.schema import Schema
from ..features.coding import encode_training
from ..members.ranking.base import people_return
from ..serving.recommender import Recommender
from .data import Data

Repeats = Literal["auto"] | bool
EARLY_SHARE = 0.05  # of the test rows; with more, the test is not of what comes next


@dataclass(frozen=True)
class Training:
    """The training events, coded by a schema in which 0 stands for an unknown id."""

    schema: Schema
    log: EventLog

    @classmethod
    def of_model(cls, model: Recommender) -> Self:
        state = model.fitted_state()
        return cls(state.schema, state.data.log)

    @classmethod
    def of_data(cls, train: Data) -> Self:
        schema, data = encode_training(as_interactions(train))
        return cls(schema, data.log)

    @cached_property
    def picks(self) -> Rows:
        return self.log.picks

    def codes(self, test: Events) -> tuple[Codes, Codes]:
        """The user and the item of each test row."""
        users = self.schema.encode(USER, test.users.labels)
        items = self.schema.encode(ITEM, test.items.labels)
        return users[test.user_codes], items[test.item_codes]

    def cells(self, test: Events) -> Positions:
        """The pair of each test row, numbered as `Rows.cells` numbers it."""
        users, items = self.codes(test)
        return users.astype(np.int64) * self.log.n_columns + items

    def repeat_rule(self, test: Events, repeats: Repeats) -> str:
        """Which of a user's own items are to be found again: "none", "unrated" or "all"."""
        if repeats not in ("auto", True, False):
            raise ValueError(f"repeats must be 'auto', True or False, got {repeats!r}")
        if repeats != "auto":
            return "all" if repeats else "none"
        returns = people_return(self.log.keep(self.log.filled("quantities") > 0))
        return "unrated" if returns and among(self.cells(test), self.log).any() else "none"

    def precedes(self, test: Events) -> bool:
        """Whether the test rows come after their users' training events.

        A new user's must come after all training events.
        """
        if test.timestamps is None or self.log.times is None:
            return False
        latest = self.log.time_range()[1]
        latest[np.isnan(latest)] = np.fmax.reduce(latest)
        return bool(np.mean(test.timestamps < latest[self.codes(test)[0]]) <= EARLY_SHARE)

    def check_test(self, test: Data, repeats: bool = False) -> None:
        """Refuse a test part on which any score would be wrong."""
        events = as_interactions(test)
        self._refuse_other_scale(events)
        self._refuse_trained(events, repeats)

    def _refuse_other_scale(self, test: Interactions) -> None:
        scale = self.schema.scale
        n_rows = min(len(test), len(self.log.indices))
        if scale is None or test.ratings is None or n_rows < MIN_ROWS:
            return
        if scale.low < scale.high and not scale.low <= np.nanmedian(test.ratings) <= scale.high:
            raise ValueError(
                f"most test ratings lie outside the training scale, {scale.low:g} to {scale.high:g}"
            )

    def _refuse_trained(self, test: Interactions, repeats: bool) -> None:
        """A later event of a pair is a new row."""
        cells = self.cells(test)
        if not among(cells, self.log).any():
            return
        trained = self._same_events(test, cells, repeats)
        if test.ratings is not None and self.schema.scale is not None:
            values = self.schema.scale.standardize(test.ratings)
            same = self._same_ratings(cells, values, _times(test))
            trained = np.where(np.isnan(values), trained, same)
        if trained.any():
            row = trained.argmax()
            user = test.users.labels.item(test.user_codes[row])
            item = test.items.labels.item(test.item_codes[row])
            may_repeat = test.ratings is None and test.timestamps is None and not repeats
            raise ValueError(
                f"{trained.sum():,} of the {len(test):,} test rows are training rows too, such as "
                f"user {user!r} with item {item!r}, so any score would be wrong; split the data "
                "first, and fit on the training part alone"
                + (", or pass repeats=True if they are new events" if may_repeat else "")
            )

    def _same_ratings(self, cells: Positions, values: Array, times: Doubles) -> Mask:
        ratings = self.log.ratings
        same = among(cells, ratings)
        places = np.searchsorted(ratings.cells(), cells[same])
        is_later = times[same] > ratings.filled("times")[places]
        same[same] = (ratings.values[places] == values[same]) & ~is_later
        return same

    def _same_events(self, events: Interactions, cells: Positions, repeats: bool) -> Mask:
        log = self.log.keep(np.isin(self.log.cells(), cells))
        ours: list[Array] = [log.cells()]
        theirs: list[Array] = [cells]
        if self.schema.kinds is not None and events.kinds is not None:
            ours.append(log.filled("kinds") - 1)
            theirs.append(find_kinds(self.schema.kinds, events.kinds.labels)[events.kind_codes])
        dated = rows_among([*theirs, _times(events)], [*ours, log.filled("times")])
        dated &= events.timestamps is not None
        lacks_time = np.isnan(log.filled("times")) | (events.timestamps is None)
        undated = rows_among(theirs, [key[lacks_time] for key in ours])
        # Without times a repeat looks like a training row, but a test is never repeats alone.
        if repeats and not (undated.all() and len(cells) >= MIN_ROWS):
            return dated
        return dated | undated


def among(cells: Positions, rows: Rows) -> Mask:
    """Which of these cells have an entry."""
    known = rows.cells()
    return np.searchsorted(known, cells, "right") > np.searchsorted(known, cells)


def _times(events: Events) -> Doubles:
    return np.full(len(events), np.nan) if events.timestamps is None else events.timestamps


def rows_among(columns: list[Array], known: list[Array]) -> Mask:
    """Which rows of these columns are rows of the known ones too."""
    return pd.MultiIndex.from_arrays(columns).isin(pd.MultiIndex.from_arrays(known))
