"""Hold out what a list will be asked for: the next basket, or any other picks."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...core.arrays import Codes, Floats, Mask, Positions, as_codes
from ...core.context import FitContext
from ...core.dataset import Dataset, Histories
from ...core.event_log import EventLog
from ...core.rows import Rows
from ...members.ranking.history import Timeline

# When the target is any pick, a fold hides about this many answers, within these shares of events.
ENOUGH_ANSWERS, LEAST_SHARE, MOST_SHARE = 80_000, 0.1, 0.2
FOLD_SHARE = 0.2  # the most that one fold hides of all events
MOST_STEPS = 8  # baskets at the end of one history
NEWCOMER_SHARE, MOST_NEWCOMERS = 0.04, 400  # users that a fold hides entirely
NEWCOMER_ANSWERS, NEWCOMER_STEPS = 40, (1, 2, 4)  # picks asked of no history; short histories
LATEST_ARRIVALS = 0.25  # of the users, from whom newcomers are drawn when there is an order
NEW_ITEM_SHARE = 0.08  # of the items with features, which a fold hides entirely


@dataclass(frozen=True)
class Questions:
    """Given a user's events before step `starts`, which do they pick from there to `stops`?"""

    users: Codes
    starts: Codes
    stops: Codes

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: slice | Mask | Positions) -> "Questions":
        return Questions(self.users[rows], self.starts[rows], self.stops[rows])

    def __add__(self, more: "Questions") -> "Questions":
        pairs = zip(vars(self).values(), vars(more).values(), strict=True)
        return Questions(*(as_codes(np.concatenate(pair)) for pair in pairs))


@dataclass(frozen=True)
class ListFold:
    """What members may learn from, and the questions that they are then asked.

    Attributes
    ----------
    steps, gains : Rows
        For each event of `whole`, its step in its user's history, and what it is worth in a list.
    """

    whole: Dataset
    steps: Rows
    gains: Rows
    questions: Questions
    hidden_items: Mask

    def visible(self) -> Mask:
        """Which events of `whole` the members may see."""
        log = self.whole.log
        first_hidden = np.full(len(log), np.inf, np.float32)
        np.minimum.at(first_hidden, self.questions.users, self.questions.starts)
        kept = self.steps.values < np.repeat(first_hidden, log.counts)
        return kept & ~self.hidden_items[log.indices]

    def training_data(self) -> Dataset:
        return self.whole.keep(self.visible())

    def ask(self, questions: Questions) -> tuple[Histories, EventLog, Rows]:
        """The histories of some questions, numbered from 0, and the gains of their answers.

        Between them come the same histories with the hidden items, which are no wrong answers.
        """
        asked, steps = self.whole.histories(questions.users), self.steps.take(questions.users)
        rows = steps.owners()
        before = steps.values < questions.starts[rows]
        events = asked.events.keep(before & ~self.hidden_items[steps.indices])
        codes = np.arange(len(questions), dtype=np.int32)
        answers = self.gains.take(questions.users)
        answers = answers.keep(~before & (steps.values < questions.stops[rows]))
        histories = replace(asked, codes=codes, ratings=events.ratings, events=events)
        return histories, asked.events.keep(before), answers


def without_hidden_items(context: FitContext, fold: ListFold) -> FitContext:
    """The fold's hidden items must be new to the users on a cluster too."""
    if context.others is None or not fold.hidden_items.any():
        return context
    return context.keeping(partial(_is_visible, fold.hidden_items))


def _is_visible(hidden_items: Mask, log: EventLog) -> Mask:
    return ~hidden_items[log.indices]


@dataclass(frozen=True)
class PlannedFolds:
    """The `HoldOutPolicy` of folds that are planned already."""

    folds: list[ListFold]

    @property
    def n_folds(self) -> int:
        return len(self.folds)

    def split(self, data: Dataset, seed: int, fold: int) -> tuple[Dataset, ListFold]:
        return self.folds[fold].training_data(), self.folds[fold]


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
            gains = gains * np.roll(log.ends_pair(), 1)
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
        depth = min(-(-self.n_lists // max(len(users), 1)), MOST_STEPS)
        n_steps, wanted = _n_steps(steps), steps.with_values(steps.values * (gains > 0))
        users = users[wanted.sums(wanted.values)[users] > 0][: self.n_lists]  # each gives a list
        in_order = np.sort(users)
        wanted = wanted.take(in_order)
        cells = wanted.owners().astype(np.int64) << 32 | wanted.values.astype(np.int64)
        cells = np.unique(cells[wanted.values > 0])
        who, starts = in_order[cells >> 32], as_codes(cells & 0xFFFFFFFF)
        from_end = np.searchsorted(who, who, side="right") - np.arange(len(who))
        is_late = (from_end == 1) | ((from_end <= depth) & (2 * starts >= n_steps[who]))
        questions = Questions(who, starts, starts + 1)[is_late]

        first = n_steps.copy()
        np.minimum.at(first, questions.users, questions.starts)
        n_hidden = steps.sums(steps.values >= np.repeat(first, steps.counts))[users]
        n_asked = np.bincount(questions.users, minlength=len(steps))[users]
        needed = np.cumsum(n_asked) - n_asked < self.n_lists
        shares = np.cumsum(n_hidden[needed]) / max(len(steps.indices), 1)
        # Users are dealt to as few folds as hide no more than `FOLD_SHARE` each.
        n_folds = int(np.ceil(shares.max(initial=1e-9) / FOLD_SHARE))
        fold_of = np.full(len(steps), -1)
        fold_of[users[needed]] = np.ceil(shares / shares.max(initial=1e-9) * n_folds - 1e-9) - 1
        return [
            questions[fold_of[questions.users] == k] for k in range(min(n_folds, self.most_folds))
        ]

    def _random_shares(
        self, log: EventLog, worth: Rows, users: Codes, rng: np.random.Generator
    ) -> list[tuple[Rows, Questions]]:
        """Each fold holds out another share. Without repeats, an item's events go together."""
        last = np.ones(len(log.indices), bool) if self.repeats else log.ends_pair()
        draws = rng.random(len(last))[np.cumsum(last) - last]
        users, plans = users[: self.n_lists], []
        share = np.clip(ENOUGH_ANSWERS / max(log.counts[users].sum(), 1), LEAST_SHARE, MOST_SHARE)
        for k in range(min(-(-self.n_lists // max(len(users), 1)), self.most_folds)):
            rotated = (draws + k * share) % 1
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
