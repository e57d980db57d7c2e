"""Simple facts about each user's and each item's ratings."""

from typing import ClassVar

import numpy as np

from ...core.arrays import Array, Floats, Mask, as_floats
from ...core.context import FitContext, Learner
from ...core.contract import Pairs, Part, UserStates
from ...core.dataset import Batch
from ...core.parameters import estimator
from ...core.records import stored
from ...core.rows import ITEM, SIDE_NAMES, Rows
from ...core.tables import Table
from ...members.shared.levels import level_counts, nearest_levels

FACTS = ("log count", "mean", "spread", "share of top ratings", "share of bottom ratings")
STATISTICS = tuple(f"{side} {fact}" for side in SIDE_NAMES for fact in FACTS)
TIMING = ("year of the rating", "log minutes since the user's first rating")
DAMPING = 3.0  # typical ratings added to every row
END_SHARE = 1 / 8  # of the scale, in which a rating is a top or a bottom one
SECONDS_PER_YEAR = 31_556_952


class Statistics(Part, saved_as="rating-statistics"):
    """The `FACTS` of every row, each damped towards its value over all ratings."""

    ends: list[float] = stored("ends")
    typical: list[float] = stored("typical")  # the mean of each of the `_moments`
    damping: float = stored("damping", default=DAMPING)
    levels: Floats | None = stored("levels", default=None)  # if any, rows also count each
    holds_events: ClassVar[bool] = True

    def encode(self, batch: Batch, users: UserStates) -> Table:
        ratings, total = batch.ratings, batch.ratings.sums()
        mean, square, top, bottom = (
            (ratings.sums(moment) + self.damping * typical) / (total + self.damping)
            for moment, typical in zip(_moments(ratings, self.ends), self.typical, strict=True)
        )
        spread = np.sqrt(np.maximum(square - mean**2, 0))
        facts = as_floats(np.column_stack([np.log1p(total), mean, spread, top, bottom]))
        counts = {}
        if self.levels is not None:
            nearest = nearest_levels(self.levels, ratings.values)
            counts["levels"] = level_counts(ratings, nearest, len(self.levels))
        if batch.side == ITEM:
            return Table(facts=facts, **counts)
        first_time, last_time = ratings.time_range()
        return Table(facts=facts, first_time=first_time, last_time=last_time, **counts)

    def of(self, users: UserStates, pairs: Pairs) -> Floats:
        """One row of `STATISTICS` per pair."""
        left, right = users[self]["facts"], self.items["facts"]
        return np.hstack([left.take(pairs.users, axis=0), right.take(pairs.items, axis=0)])

    def level_counts(self, users: UserStates, pairs: Pairs) -> Floats | None:
        """How often each pair's user and item have each level: (pairs, sides, levels)."""
        if self.levels is None:
            return None
        return np.stack([users[self]["levels"][pairs.users], self.items["levels"][pairs.items]], 1)

    def cold(self, users: UserStates, pairs: Pairs) -> tuple[Mask, Mask]:
        """Whether each pair's user, and its item, has no rating."""
        log_count = FACTS.index("log count")
        user_counts = users[self]["facts"][pairs.users, log_count]
        return user_counts == 0, self.items["facts"][pairs.items, log_count] == 0

    def timing(self, users: UserStates, pairs: Pairs) -> Floats | None:
        """One row of `TIMING` per pair, if the pairs have times."""
        if pairs.times is None:
            return None
        minutes = np.nan_to_num(np.abs(pairs.times - users[self]["first_time"][pairs.users])) / 60
        return as_floats(
            np.column_stack([1970 + pairs.times / SECONDS_PER_YEAR, np.log1p(minutes)])
        )


@estimator
class StatisticsLearner(Learner):
    levels: tuple[float, ...] | None = None

    def learn(self, context: FitContext) -> Statistics:
        ratings, (low, high) = context.data.ratings(), context.scale.bounds
        ends = [low + END_SHARE * (high - low), high - END_SHARE * (high - low)]
        total = max(ratings.sums().sum(), 1e-9)
        typical = [float(ratings.sums(moment).sum() / total) for moment in _moments(ratings, ends)]
        levels = None if self.levels is None else as_floats(self.levels)
        return context.encode_items(Statistics(ends, typical, levels=levels))


def _moments(ratings: Rows, ends: list[float]) -> list[Array]:
    (low, high), values = ends, ratings.values
    return [values, values * values, values > high, values < low]
