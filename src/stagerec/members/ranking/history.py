"""Histories as ranking members read them: each picked item once, under several weightings."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from ...core.arrays import Codes, Floats, Mask, Positions, as_codes, as_floats
from ...core.contract import UserStates
from ...core.dataset import Audiences, Histories
from ...core.event_log import EventLog
from ...core.records import Record, stored
from ...core.rows import Rows
from ...core.runtime.threads import costed_ranges, run

Result = TypeVar("Result")

EVENTS_PER_TASK = 1 << 15


class Weighting(Record, saved_as="weighting"):
    """How much each item of a history counts.

    Attributes
    ----------
    span : float, optional
        An event weighs `exp(-age / span)`, and nothing from an age of `reach` spans on.
    by_basket : bool
        The age counts later baskets instead of later events, and an item's events add up.
    kind : int, optional
        Only the events of this kind count.
    least_rating : float, optional
        Events with a lower standardized rating do not count.
    measure : {"pick", "rating", "count", "place"}
        What an event brings: 1, its standardized rating, its count, or its place in the history
        from -0.5 to 0.5. An item's total count c becomes
        `log(1 + c / the user's mean)`, which tames heavy tails.
    """

    name: str = stored("name")
    span: float | None = stored("span", default=None)
    by_basket: bool = stored("by_basket", default=False)
    kind: int | None = stored("kind", default=None)
    least_rating: float | None = stored("least_rating", default=None)
    measure: str = stored("measure", default="pick")
    reach: float = stored("reach", default=6.0)

    def counts(self, events: EventLog) -> Mask:
        """Which of these events count at all."""
        counted = np.ones(len(events.indices), bool)
        if self.kind is not None:
            counted &= events.filled("kinds") == self.kind
        if self.least_rating is not None:
            counted &= ~(events.values < self.least_rating)
        return counted


@dataclass(frozen=True)
class Timeline:
    """A log's events by user and then by time. Those of one user at one time are a basket."""

    order: Positions  # the events, oldest first within each user
    starts: Codes  # where each basket starts in `order`, and then the end
    baskets: Codes  # the basket of each place in `order`

    @classmethod
    def of(cls, log: EventLog) -> "Timeline":
        order, is_first = np.empty(len(log.indices), np.int32), np.ones(len(log.indices) + 1, bool)
        all_times = log.filled("times")

        def sort(users: slice) -> None:
            events = slice(log.indptr[users.start], log.indptr[users.stop])
            # One integer key sorts several times faster than a user and a time do.
            _, ranks = np.unique(all_times[events], return_inverse=True)  # NaN is the last
            keys = np.repeat(np.arange(users.stop - users.start) << 32, log.counts[users]) | ranks
            places = np.argsort(keys, kind="stable")
            order[events] = places + events.start
            is_first[events] = np.diff(keys[places], prepend=-1) != 0

        run(sort, costed_ranges(log.counts, EVENTS_PER_TASK))
        baskets = np.cumsum(is_first[:-1], dtype=np.int32)
        baskets -= 1
        return cls(order, as_codes(np.flatnonzero(is_first)), baskets)

    def by_event(self, values: Positions) -> Codes:
        """Values given for each place in `order`, in the log's own order."""
        out = np.empty(len(values), np.int32)
        out[self.order] = values
        return out


@dataclass
class PickHistories:
    """A batch of histories, with what several members want of it computed once."""

    histories: Histories
    users: UserStates
    _results: dict[Hashable, object] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.histories)

    @cached_property
    def events(self) -> EventLog:
        """The picks. A rating of no weight has no value, and is a pick like any other."""
        events = without_returns(self.histories.events)
        if events.weights is None:
            return events
        return events.with_values(np.where(events.weights > 0, events.values, np.nan))

    @cached_property
    def rows(self) -> Rows:
        """Each user's picked items, with a value of 1."""
        return ones(self.events)

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        if key not in self._results:
            self._results[key] = compute()
        return cast(Result, self._results[key])

    def weights(self, view: Weighting) -> Floats:
        """A weight for each entry of `rows`."""
        # Members hold equal views as separate objects, so the fields are the key.
        return self.once(tuple(vars(view).values()), lambda: self._weigh(view))

    def weighted(self, view: Weighting) -> Rows:
        return self.rows.with_values(self.weights(view))

    def side_by_side(self, views: Sequence[Weighting]) -> Floats:
        """(entries of `rows`, views)."""
        return np.column_stack([self.weights(view) for view in views])

    def means(self, values: Floats) -> Floats:
        """Each user's mean of one value for each entry of `rows`; 0 without picks."""
        return as_floats(self.rows.sums(values) / np.maximum(self.rows.counts, 1))

    def totals(self, values: Floats) -> Floats:
        """For each entry of `rows`, the sum of one value for each of its events."""
        if len(values) == len(self.rows.indices):
            return values
        last = self.events.ends_pair()
        return as_floats(np.bincount(np.cumsum(last) - last, values))

    @cached_property
    def _ages(self) -> tuple[Codes, Codes]:
        """How many events, and how many baskets, of its user come after each event."""
        timeline, ends = Timeline.of(self.events), self.events.indptr[1:][self.events.owners()]
        later_events = ends - timeline.starts[timeline.baskets + 1]
        later_baskets = timeline.baskets[ends - 1] - timeline.baskets
        return timeline.by_event(later_events), timeline.by_event(later_baskets)

    def _weigh(self, view: Weighting) -> Floats:
        weights = as_floats(view.counts(self.events))
        if view.span is not None:
            later_events, later_baskets = self._ages
            ages = as_floats(later_baskets if view.by_basket else later_events) / view.span
            weights *= np.exp(-np.minimum(ages, view.reach)) * (ages < view.reach)
        if view.measure == "rating":
            ratings = np.clip(np.nan_to_num(self.events.values), -3, 3)  # standard deviations
            return self.totals(weights * ratings)
        if view.measure == "place":
            sizes = np.repeat(self.events.counts, self.events.counts)
            places = as_floats(0.5 - (self._ages[0] + 0.5) / sizes)
            return self.totals(weights * places) / self.totals(np.ones_like(weights))
        if view.measure == "count":
            counts = self.totals(weights * self.events.filled("quantities"))
            return as_floats(np.log1p(counts / (self.means(counts)[self.rows.owners()] + 1e-30)))
        return self.totals(weights) if view.by_basket else np.minimum(self.totals(weights), 1)


def ones(log: EventLog) -> Rows:
    """The 0/1 matrix of a log that is `without_returns`."""
    is_last = log.ends_pair()
    pairs = Rows(log.indptr, log.indices, np.ones(len(is_last), np.float32), log.n_columns)
    return pairs if is_last.all() else pairs.keep(is_last)


def without_returns(log: EventLog) -> EventLog:
    """A return, which has a count of zero or less, is not a pick."""
    return log if log.quantities is None else log.keep(log.quantities > 0)


def pickers(audiences: Audiences, users: UserStates) -> PickHistories:
    """The histories of everyone with an event of these items."""
    log = audiences.data.log
    codes = np.unique(log.owners_of(np.flatnonzero(np.isin(log.indices, audiences.codes))))
    return PickHistories(audiences.data.histories(codes), users)


def scaled(rows: Rows, by_row: Floats | None = None, by_column: Floats | None = None) -> Rows:
    """`diag(by_row) @ rows @ diag(by_column)`."""
    values = rows.values
    if by_row is not None:
        values = values * np.repeat(by_row, rows.counts)
    if by_column is not None:
        values = values * by_column[rows.indices]
    return replace(rows, values=as_floats(values))


def power(counts: Codes, exponent: float) -> Floats:
    """`counts ** exponent`, where a count of 0 is taken for 1."""
    return as_floats(np.maximum(counts, 1) ** float(exponent))
