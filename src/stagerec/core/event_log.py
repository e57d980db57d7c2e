"""The event log as models see it: coded, standardized and sorted."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from .arrays import Array, Codes, Floats, Mask, Positions
from .records import stored
from .rows import Rows, sorted_entries


class EventLog(Rows, saved_as="event-log"):
    """Each user's events, by item and then by time. A pair may occur many times.

    `values` are standardized ratings, and NaN for an event without one. A time of NaN is unknown
    and counts as the latest. Kind k + 1 is the k-th of the schema's, and 0 is none given.
    """

    quantities: Floats | None = stored("quantities", default=None)
    kinds: Codes | None = stored("kinds", default=None)

    ENTRY_FIELDS: ClassVar[dict[str, np.generic]] = Rows.ENTRY_FIELDS | {
        "quantities": np.float32(1),
        "kinds": np.int32(0),
    }

    @classmethod
    def from_events(
        cls, users: Codes, items: Codes, shape: tuple[int, int], **carried: Array
    ) -> Self:
        """Sort events, given with their `ENTRY_FIELDS`. The order they came in leaves no trace."""
        unsorted = cls(np.array([0, len(items)], np.int32), items, n_columns=shape[1], **carried)
        log = unsorted.rearranged(*sorted_entries(users, items, shape), shape[1])
        log._sort_repeats()
        return log

    def _sort_repeats(self) -> None:
        """Order each pair's events by time and then by all else, in arrays that are still new."""
        if (last := self.ends_pair()).all():
            return
        repeats = np.flatnonzero(~last | ~np.roll(last, 1))
        last = last[repeats]
        pairs = np.cumsum(last, dtype=np.int32) - last
        if self.times is not None:  # most logs come in order of time, which leaves little to sort
            times = self.times[repeats]
            is_unsorted = np.zeros(pairs[-1] + 1, bool)
            is_unsorted[pairs[:-1][~last[:-1] & ~(times[:-1] < times[1:])]] = True
            repeats, pairs = repeats[is_unsorted[pairs]], pairs[is_unsorted[pairs]]
        carried = self.carried()
        names = sorted(carried, key=lambda name: (name == "times", name))
        sources = repeats[np.lexsort([*(carried[name][repeats] for name in names), pairs])]
        for cells in carried.values():
            cells[repeats] = cells[sources]

    def ends_pair(self) -> Mask:
        """Whether each event is the last of its user and item."""
        last = np.ones(len(self.indices), bool)
        last[:-1] = self.indices[1:] != self.indices[:-1]
        last[self.indptr[1:][self.counts > 0] - 1] = True
        return last

    @cached_property
    def ratings(self) -> Rows:
        """The latest rating of each rated pair. A log of plain ratings is not copied."""
        log = self
        if (unrated := np.isnan(log.values)).any():
            log = log.keep(~unrated)
        if not (latest := log.ends_pair()).all():
            log = log.keep(latest)
        return Rows(log.indptr, log.indices, log.values, log.n_columns, log.weights, log.times)

    @cached_property
    def seen(self) -> Rows:
        """Each pair once, rated or not; its values mean nothing. With none unrated, `ratings`."""
        last = self.ends_pair()
        if np.count_nonzero(last) == len(self.ratings.indices):
            return self.ratings
        return Rows(self.indptr, self.indices, self.values, self.n_columns).keep(last)

    @cached_property
    def picks(self) -> Rows:
        """Each picked pair once, with its total quantity and its latest time.

        A return, which has a quantity of zero or less, is not a pick.
        """
        log = self if self.quantities is None else self.keep(self.quantities > 0)
        last = log.ends_pair()
        quantities = log.filled("quantities")
        picks = Rows(log.indptr, log.indices, quantities, log.n_columns, None, log.times).keep(last)
        # Where a pair has earlier events, `keep` has made new arrays, which may be added to.
        if len(earlier := np.flatnonzero(~last)):
            pairs = earlier - np.arange(len(earlier))  # the pairs that end before each
            np.add.at(picks.values, pairs, quantities[earlier])
        return picks

    def without_ratings(self, dropped: Mask) -> Self:
        """Without any event of the pairs that `dropped` marks among `ratings`."""
        if len(dropped) == len(self.indices):
            return self.keep(~dropped)
        return self.keep(~np.isin(self.cells(), self.ratings.cells()[dropped]))

    def updated(self, newer: Self) -> Self:
        """The events of both, user by user, such that no event counts twice.

        A new event replaces the old ones of its item, time and kind, and a new rating replaces
        the old ratings of its item. A known rating that comes again without a time is ignored.
        """
        newer = newer.keep(~self._has_undated(newer))
        both = self.stacked(newer)
        is_new = np.arange(len(both.indices)) >= len(self.indices)
        rated, users = ~np.isnan(both.values), both.owners() % len(self)
        times = np.nan_to_num(both.filled("times"), nan=np.inf)
        pairs = _groups(users, both.indices)
        events = _groups(pairs, times, both.filled("kinds"))
        replaced = np.isin(events, events[is_new]) | (rated & np.isin(pairs, pairs[is_new & rated]))
        kept = is_new | ~replaced
        carried = {name: cells[kept] for name, cells in both.carried().items()}
        shape = (len(self), both.n_columns)
        return self.from_events(users[kept], both.indices[kept], shape, **carried)

    def _has_undated(self, newer: Self) -> Mask:
        """Which events of `newer` have no time and repeat a rating of this log."""
        known = replace(self.ratings, n_columns=newer.n_columns)
        if not len(known.indices):
            return np.zeros(len(newer.indices), bool)
        cells, wanted = known.cells(), newer.cells()
        places = np.minimum(np.searchsorted(cells, wanted), len(cells) - 1)
        same: Mask = (cells[places] == wanted) & np.isnan(newer.filled("times"))
        for name in ("values", "weights"):
            same &= known.filled(name)[places] == newer.filled(name)
        return same

    def differs_from(self, other: Self) -> Mask:
        """Which users have other events in `other`."""
        differs: Mask = self.counts != other.counts
        ours, theirs = (log.keep(np.repeat(~differs, log.counts)) for log in (self, other))
        unequal = ours.indices != theirs.indices
        for name in self.ENTRY_FIELDS:
            left, right = ours.filled(name), theirs.filled(name)
            unequal |= (left != right) & ~(np.isnan(left) & np.isnan(right))
        differs[ours.owners()[unequal]] = True
        return differs


def _groups(*keys: Array) -> Positions:
    """A number for each entry, equal where all keys are equal."""
    order = np.lexsort(keys[::-1])
    starts = np.zeros(len(order), bool)
    for key in keys:
        starts[1:] |= key[order][1:] != key[order][:-1]
    groups = np.empty(len(order), np.int64)
    groups[order] = np.cumsum(starts)
    return groups
