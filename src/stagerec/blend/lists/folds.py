"""A fold of a log: what members may learn from, and the questions that they are then asked."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...core.arrays import Codes, Mask, Positions, as_codes
from ...core.context import FitContext
from ...core.dataset import Dataset, Histories
from ...core.event_log import EventLog
from ...core.rows import Rows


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
        return Questions(
            as_codes(np.append(self.users, more.users)),
            as_codes(np.append(self.starts, more.starts)),
            as_codes(np.append(self.stops, more.stops)),
        )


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
        """What members may read, what the users know, and the gains of the answers.

        Rows are the questions, numbered from 0. Members do not see a history's hidden items, but
        the user knows them, so they must stay out of the list.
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
