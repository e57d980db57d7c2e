"""A fitted blend of rating members."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats, Positions
from ...core.contract import Pairs, Predictor, UserStates
from ...core.records import stored, stored_input
from ...core.threads import even_ranges, run
from ...members.rating.base import Model
from .held_out import MetaFeatures
from .intervals import Intervals
from .statistics import Statistics
from .weights import Weights

PAIRS_AT_A_TIME = 1 << 20
PAIRS_PER_TASK = 1 << 13
SESSION = 3600.0  # seconds past the latest rating for which a timestamp still says something
TIMELESS, TIMED = 0, 1


class BlendedMembers(Predictor, saved_as="blended-members"):
    """Members that use time deserve more weight when it is given, hence two sets of weights."""

    members: tuple[Predictor, ...] = stored_input("members")
    statistics: Statistics = stored_input("statistics")
    weights: tuple[Weights, ...] = stored_input("weights")  # `TIMELESS` and, if any, `TIMED`
    intervals: list[Intervals] = stored("intervals")  # likewise
    models: list[Model] = stored("models")  # the members' parameters
    names: list[str] = stored("names")
    latest: float = stored("latest")  # the time of the latest training rating
    session: float = stored("session", default=SESSION)

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        scores = np.empty(len(pairs), np.float32)
        for case, rows, meta in self._cases(users, pairs):
            scores[rows] = self._combine(users, case, meta)
        return scores

    def predict_all(self, users: UserStates, pairs: Pairs) -> Floats:
        return self.predict(users, pairs)  # each member splits up its own work

    def terms(self, users: UserStates, pairs: Pairs) -> tuple[Floats, Floats]:
        """Each pair's member predictions followed by 1, and the weights on them."""
        values, weights = np.empty((2, len(pairs), len(self.members) + 1), np.float32)
        for case, rows, meta in self._cases(users, pairs):
            values[rows] = meta.with_offset()
            for task in even_ranges(len(rows), PAIRS_PER_TASK):
                weights[rows[task]] = self.weights[case].at(users, meta[task])
        return values, weights

    def interval(self, users: UserStates, pairs: Pairs, level: float) -> tuple[Floats, Floats]:
        """Each pair's prediction, and half the width of its interval."""
        scores, widths = np.empty((2, len(pairs)), np.float32)
        for case, rows, meta in self._cases(users, pairs):
            scores[rows] = self._combine(users, case, meta)
            widths[rows] = self.intervals[case].half_widths(meta, scores[rows], level)
        return scores, widths

    def _cases(
        self, users: UserStates, pairs: Pairs
    ) -> Iterator[tuple[int, Positions, MetaFeatures]]:
        """Blocks of pairs: which weights they take, their positions, and their meta-features."""
        cases = np.full(len(pairs), TIMELESS)
        if pairs.times is not None and len(self.weights) > 1:
            # A folded rating moves this horizon for its own user alone.
            latest = np.fmax(users[self.statistics]["last_time"][pairs.users], self.latest)
            cases[pairs.times <= latest + self.session] = TIMED
        for case, given in ((TIMELESS, replace(pairs, times=None)), (TIMED, pairs)):
            positions = np.flatnonzero(cases == case)
            for block in even_ranges(len(positions), PAIRS_AT_A_TIME):
                rows = positions[block]
                yield (
                    case,
                    rows,
                    MetaFeatures.gather(self.members, self.statistics, users, given[rows]),
                )

    def _combine(self, users: UserStates, case: int, meta: MetaFeatures) -> Floats:
        weights, tasks = self.weights[case], even_ranges(len(meta), PAIRS_PER_TASK)
        return np.concatenate(run(lambda rows: weights.combine(users, meta[rows]), tasks))
