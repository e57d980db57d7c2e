"""A log cut into steps, each with a window of events before it and one after it."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Codes, Positions, Subset, as_codes, as_floats
from ...core.context import FitContext
from ...core.rows import Rows
from .history import PickHistories, Timeline
from .training import bounded_events, training_picks

MOST_EVENTS = 25_000_000  # a larger log gives a sample of its users


@dataclass(frozen=True)
class Steps:
    """The points between one basket of a user and the next. All positions are in time order.

    A window's columns are in time order too, which the products that take it do not mind.
    """

    items: Codes  # these three for each event
    basket_starts: Codes
    basket_ends: Codes
    points: Codes  # these three for each step
    user_starts: Codes
    user_ends: Codes
    n_items: int

    @staticmethod
    def of(context: FitContext) -> "Steps":
        """Those that this process holds."""
        return context.once("steps", lambda: find_steps(training_picks(context), context.seed))

    def __len__(self) -> int:
        return len(self.points)

    def take(self, steps: Subset) -> "Steps":
        starts, ends = self.user_starts[steps], self.user_ends[steps]
        return replace(self, points=self.points[steps], user_starts=starts, user_ends=ends)

    def before(self, n: int, span: float) -> Rows:
        """For each step, the baskets that hold the `n` events before it.

        An event weighs `exp(-k / span)`, where k events lie between its basket and the step.
        """
        starts = self.basket_starts[np.maximum(self.points - n, self.user_starts)]
        indptr, events = _ranges(starts, self.points)
        between = np.repeat(self.points, self.points - starts) - self.basket_ends.take(events)
        return self._rows(indptr, events, between, span)

    def after(self, n: int, span: float) -> Rows:
        """As `before`, for the events after each step."""
        ends = self.basket_ends[np.minimum(self.points + n, self.user_ends) - 1]
        indptr, events = _ranges(self.points, ends)
        between = self.basket_starts.take(events) - np.repeat(self.points, ends - self.points)
        return self._rows(indptr, events, between, span)

    def _rows(self, indptr: Codes, events: Positions, between: Positions, span: float) -> Rows:
        weights = np.exp(as_floats(between) / np.float32(-span))
        return Rows(indptr, self.items.take(events), weights, self.n_items)


def find_steps(picks: PickHistories, seed: int) -> Steps:
    log = bounded_events(picks.events, seed)
    if (share := MOST_EVENTS / max(len(log.indices), 1)) < 1:
        log = log.take(np.flatnonzero(np.random.default_rng(seed).random(len(log)) < share))
    timeline, users = Timeline.of(log), log.owners()
    points = timeline.starts[:-1]
    points = points[points > log.indptr[users[points]]]
    baskets = timeline.starts[timeline.baskets], timeline.starts[timeline.baskets + 1]
    histories = log.indptr[users[points]], log.indptr[users[points] + 1]
    return Steps(log.indices[timeline.order], *baskets, points, *histories, log.n_columns)


def _ranges(starts: Codes, ends: Codes) -> tuple[Codes, Codes]:
    """`range(start, end)` for each pair, end to end, and where each begins."""
    indptr = as_codes(np.concatenate([[0], np.cumsum(ends - starts)]))
    offsets = np.repeat(starts - indptr[:-1], ends - starts)
    return indptr, offsets + np.arange(indptr[-1], dtype=np.int32)
