"""The picks that members learn from, and their counts over all shards of the log."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Codes
from ...core.context import FitContext
from ...core.dataset import Dataset
from ...core.event_log import EventLog
from ...core.rows import Rows
from ...core.shards import Shards
from .history import PickHistories, ones

MOST_EVENTS = 3000  # of one user, where a fit costs their square
MANY_ITEMS, FEW_PICKS = 20_000, 50  # a long tail: this many items, with fewer picks on average


@dataclass(frozen=True)
class PickCounts:
    """How many users have picked each item, and how many users have picked anything."""

    by_item: Codes
    n_users: int

    @classmethod
    def of(cls, picks: Rows) -> "PickCounts":
        return cls(picks.column_counts(), int(np.count_nonzero(picks.counts)))

    def __add__(self, other: "PickCounts") -> "PickCounts":
        return PickCounts(self.by_item + other.by_item, self.n_users + other.n_users)

    @property
    def n_picks(self) -> int:
        return max(int(self.by_item.sum(dtype=np.int64)), 1)

    @property
    def density(self) -> float:
        """The share of cells that are filled, among the users and items that have a pick."""
        return self.n_picks / max(self.n_users * int(np.count_nonzero(self.by_item)), 1)

    @property
    def is_long_tail(self) -> bool:
        """Whether the items are many and their picks few, so that near neighbours say the most."""
        n_items = int(np.count_nonzero(self.by_item))
        return n_items >= MANY_ITEMS and self.n_picks < FEW_PICKS * n_items


def training_picks(context: FitContext) -> PickHistories:
    """The picks that this process holds: all of them, unless the log is on a cluster."""
    return history_shards(context).own


def history_shards(context: FitContext) -> Shards[PickHistories]:
    return context.once("histories", lambda: Shards(context.data, context.others).map(_histories))


def pick_shards(context: FitContext) -> Shards[Rows]:
    """The 0/1 matrix of picks."""
    return context.once("picks", lambda: history_shards(context).map(_picks))


def pick_counts(context: FitContext) -> PickCounts:
    return context.once("pick counts", lambda: pick_shards(context).total(PickCounts.of))


def bounded_shards(context: FitContext) -> Shards[Rows]:
    """`pick_shards`, from the `bounded_events`."""
    return context.once("bounded", lambda: history_shards(context).map(_bounded, context.seed))


def bounded_counts(context: FitContext) -> PickCounts:
    return context.once("bounded counts", lambda: bounded_shards(context).total(PickCounts.of))


def bounded_events(events: EventLog, seed: int) -> EventLog:
    """The events, with a random sample in the place of any history too long to be squared."""
    if events.counts.max() <= MOST_EVENTS:
        return events
    draws = np.random.default_rng(seed).random(len(events.indices), np.float32)
    return events.keep(draws < np.repeat(MOST_EVENTS / np.maximum(events.counts, 1), events.counts))


def _histories(data: Dataset) -> PickHistories:
    return PickHistories(data.histories(), {})


def _picks(histories: PickHistories) -> Rows:
    return histories.rows


def _bounded(picks: PickHistories, seed: int) -> Rows:
    events = bounded_events(picks.events, seed)
    return picks.rows if events is picks.events else ones(events)
