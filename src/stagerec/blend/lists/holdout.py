"""Hold out what a list will be asked for: the next basket, or any other picks."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Codes, Floats, as_codes
from ...core.dataset import Dataset
from ...core.event_log import EventLog
from ...core.rows import Rows
from ...members.ranking.history import Timeline
from .folds import ListFold, Questions

# When the target is any pick, a fold hides about this many answers, within these shares of events.
ENOUGH_ANSWERS, LEAST_SHARE, MOST_SHARE = 80_000, 0.1, 0.2
FOLD_SHARE = 0.2  # the most that one fold hides of all events
MOST_STEPS = 8  # baskets at the end of one history
NEWCOMER_SHARE, MOST_NEWCOMERS = 0.04, 400  # users that a fold hides entirely
NEWCOMER_ANSWERS, NEWCOMER_STEPS = 40, (1, 2, 4)  # picks asked of no history; short histories
LATEST_ARRIVALS = 0.25  # of the users, from whom newcomers are drawn when there is an order
NEW_ITEM_SHARE = 0.08  # of the items with features, which a fold hides entirely


@dataclass(frozen=True)
class ListHoldOut:
    """Plans folds that together ask about `n_lists` questions, if `most_folds` allow.

    Every history is cut into steps: baskets in time order or, for any pick, a random order. Some
    users are hidden entirely, to be asked about with an empty and with short histories.
    """

    sequential: bool
    repeats: bool
    n_lists: int
    most_folds: int

    def folds(self, data: Dataset, gains: Floats, rng: np.random.Generator) -> list[ListFold]:
        """`data` holds only picks, and `gains` says what each is worth."""
        log = data.log
        if self.sequential and not self.repeats:  # no list can hold a known item, so none is asked
            is_first_pick = np.roll(log.ends_pair(), 1)
            gains = gains * is_first_pick
        worth = Rows(log.indptr, log.indices, gains, log.n_columns)
        eligible = as_codes(rng.permutation(np.flatnonzero(worth.sums(gains) > 0)))
        if self.sequential:
            steps = worth.with_values(_steps(log))
            plans = [(steps, asked) for asked in self._last_baskets(steps, gains, eligible)]
        else:
            plans = self._random_shares(log, worth, eligible, rng)
        folds, content = [], data.item_content
        described = np.zeros(log.n_columns, bool) if content is None else content.counts > 0
        for steps, asked in plans:
            newcomers = self._newcomers(log, eligible, rng)
            asked = asked[~np.isin(asked.users, newcomers)] + self._first_steps(steps, newcomers)
            hidden = described & (rng.random(len(described)) < NEW_ITEM_SHARE)
            folds.append(ListFold(data, steps, worth, asked, hidden))
        return folds

    def _last_baskets(self, steps: Rows, gains: Floats, users: Codes) -> list[Questions]:
        """The last few baskets with a gain, none in a history's first half but the very last."""
        depth = min(math.ceil(self.n_lists / max(len(users), 1)), MOST_STEPS)
        wanted = steps.with_values(steps.values * (gains > 0))  # step 0 has no history to ask with
        users = users[wanted.sums(wanted.values)[users] > 0][: self.n_lists]  # each gives a list
        in_order = np.sort(users)
        wanted = wanted.take(in_order)
        # Each basket once, as its user's row and its step in one integer.
        cells = wanted.owners().astype(np.int64) << 32 | wanted.values.astype(np.int64)
        cells = np.unique(cells[wanted.values > 0])
        who, starts = in_order[cells >> 32], as_codes(cells & 0xFFFFFFFF)
        from_end = np.searchsorted(who, who, side="right") - np.arange(len(who))
        is_late = (from_end == 1) | ((from_end <= depth) & (2 * starts >= _n_steps(steps)[who]))
        return self._dealt(Questions(who, starts, starts + 1)[is_late], steps, users)

    def _dealt(self, questions: Questions, steps: Rows, users: Codes) -> list[Questions]:
        """The first `users`' questions, in as few folds as hide no more than `FOLD_SHARE` each."""
        first_hidden = _n_steps(steps)
        np.minimum.at(first_hidden, questions.users, questions.starts)
        n_hidden = steps.sums(steps.values >= np.repeat(first_hidden, steps.counts))[users]
        n_asked = np.bincount(questions.users, minlength=len(steps))[users]
        needed = np.cumsum(n_asked) - n_asked < self.n_lists
        shares = np.cumsum(n_hidden[needed]) / max(len(steps.indices), 1)
        total = shares.max(initial=1e-9)
        n_folds = math.ceil(total / FOLD_SHARE)
        fold_of = np.full(len(steps), -1)
        fold_of[users[needed]] = np.ceil(shares / total * n_folds - 1e-9) - 1
        folds = fold_of[questions.users]
        return [questions[folds == k] for k in range(min(n_folds, self.most_folds))]

    def _random_shares(
        self, log: EventLog, worth: Rows, users: Codes, rng: np.random.Generator
    ) -> list[tuple[Rows, Questions]]:
        """Each fold holds out another share. Without repeats, an item's events go together."""
        last = np.ones(len(log.indices), bool) if self.repeats else log.ends_pair()
        draws = rng.random(len(last))[np.cumsum(last) - last]
        users, plans = users[: self.n_lists], []
        share = np.clip(ENOUGH_ANSWERS / max(log.counts[users].sum(), 1), LEAST_SHARE, MOST_SHARE)
        for k in range(min(math.ceil(self.n_lists / max(len(users), 1)), self.most_folds)):
            rotated = (draws + k * share) % 1  # as times, of which the latest are held out
            steps = worth.with_values(_steps(replace(log, times=rotated)))
            starts = as_codes(worth.sums(last & (rotated < 1 - share)))
            questions = Questions(users, starts[users], _n_steps(steps)[users])
            plans.append(
                (steps, questions[(questions.starts < questions.stops) & (questions.starts > 0)])
            )
        return plans

    def _newcomers(self, log: EventLog, users: Codes, rng: np.random.Generator) -> Codes:
        n = min(int(NEWCOMER_SHARE * len(users)), MOST_NEWCOMERS)
        if self.sequential:  # what is popular now is best learned from those who came last
            by_arrival = users[np.argsort(log.time_range()[0][users], kind="stable")]
            users = by_arrival[int((1 - LATEST_ARRIVALS) * len(users)) :]
        return rng.choice(users, n, replace=False)

    def _first_steps(self, steps: Rows, users: Codes) -> Questions:
        """What newcomers pick with no history, and after each of a few short ones."""
        questions = Questions(users, np.zeros_like(users), np.full_like(users, NEWCOMER_ANSWERS))
        for start in NEWCOMER_STEPS:
            starts = np.full_like(users, start)
            questions += Questions(users, starts, starts + (1 if self.sequential else start + 1))
        return questions[questions.starts < _n_steps(steps)[questions.users]]


def _steps(log: EventLog) -> Codes:
    """How many baskets of its user come before each event."""
    timeline = Timeline.of(log)
    firsts = timeline.baskets.take(log.indptr[:-1], mode="clip")
    return timeline.by_event(timeline.baskets - np.repeat(firsts, log.counts))


def _n_steps(steps: Rows) -> Codes:
    n, filled = np.zeros(len(steps), np.int32), steps.counts > 0
    n[filled] = np.maximum.reduceat(steps.values, steps.indptr[:-1][filled]) + 1
    return n
