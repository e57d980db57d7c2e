"""A fitted blend of rating members."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Floats, Positions
from ...core.contract import Pairs, Predictor, UserStates
from ...core.records import stored, stored_input
from ...core.runtime.threads import even_ranges, run
from ...members.rating.base import Model
from .held_out import MetaFeatures
from .intervals import Intervals
from .probabilities import Probabilities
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
    intervals: list[Intervals | Probabilities] = stored("intervals")  # likewise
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

    def interval(self, users: UserStates, pairs: Pairs, level: float) -> Floats:
        """Each pair's prediction, and the low and the high end of its interval."""

        def bounded(case: int, meta: MetaFeatures, scores: Floats) -> Floats:
            return np.column_stack([scores, self.intervals[case].bounds(meta, scores, level)])

        return self._around_predictions(users, pairs, bounded, 3)

    @property
    def levels(self) -> Floats | None:
        """The standardized levels that `probabilities` are for, if there are any."""
        return self.statistics.levels

    def probabilities(self, users: UserStates, pairs: Pairs) -> Floats:
        """(pairs, `levels`). A row's mean level is the prediction, unless that is at an end."""
        assert self.levels is not None

        def chances(case: int, meta: MetaFeatures, scores: Floats) -> Floats:
            probabilities = self.intervals[case]
            assert isinstance(probabilities, Probabilities)
            return probabilities.of(meta, scores)

        return self._around_predictions(users, pairs, chances, len(self.levels))

    def _around_predictions(
        self,
        users: UserStates,
        pairs: Pairs,
        columns: Callable[[int, MetaFeatures, Floats], Floats],
        width: int,
    ) -> Floats:
        out = np.empty((len(pairs), width), np.float32)

        def fill(case: int, rows: Positions, meta: MetaFeatures, task: slice) -> None:
            some = meta[task].with_level_counts(self.statistics, users)
            out[rows[task]] = columns(case, some, self.weights[case].combine(users, some))

        for case, rows, meta in self._cases(users, pairs):
            run(partial(fill, case, rows, meta), even_ranges(len(rows), PAIRS_PER_TASK))
        return out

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
                meta = MetaFeatures.gather(self.members, self.statistics, users, given[rows])
                yield case, rows, meta

    def _combine(self, users: UserStates, case: int, meta: MetaFeatures) -> Floats:
        weights, tasks = self.weights[case], even_ranges(len(meta), PAIRS_PER_TASK)
        return np.concatenate(run(lambda rows: weights.combine(users, meta[rows]), tasks))
