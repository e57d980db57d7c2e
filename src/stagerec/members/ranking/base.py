"""What all ranking members share: their settings, and their part in a blend."""

from dataclasses import KW_ONLY, replace
from typing import Literal

import numpy as np

from ...core.arrays import Codes, Floats
from ...core.context import FitContext, View
from ...core.contract import Choice, Ranker, UserStates, rows_at_a_time
from ...core.dataset import Histories
from ...core.event_log import EventLog
from ...core.parameters import checked, choice, estimator
from ...core.records import stored
from ...core.rows import Rows
from ...features.coding import Forms
from ...serving.recommender import Recommender
from ...serving.state import ModelState
from .history import PickHistories, Weighting
from .training import training_picks
from .votes import EVERY_ITEM, Items, Votes, totals, totals_at

Signals = dict[str, Floats]  # by name, a number for each place in each user's shortlist

ALL = Weighting("all picks")
LAST = Weighting("last pick", span=0.1)
LATEST = Weighting("last pick or two", span=0.7)
RECENT = Weighting("last few picks", span=3.0)
LATELY = Weighting("last dozen picks", span=12.0)
RETURNING_SHARE = 0.05  # of the events; when more repeat an earlier pick, people return to items
MOST_KINDS = 24  # with more kinds of event, all count alike


class RankingPart(Ranker):
    """A ranker that can also serve a blend, which asks it only about a shortlist.

    Attributes
    ----------
    repeats : {"none", "unrated", "all"}
        Which of a user's own items may be listed.
    """

    repeats: str = stored("repeats", default="none", kw_only=True)

    def votes(self, picks: PickHistories, length: float, head: Items) -> list[Votes]:
        """Each user's scores of all items, as a sum of about this Euclidean length.

        A length that has no closed form is measured on `head`: all items, or the most picked.
        """
        raise NotImplementedError

    def nominate(self, picks: PickHistories, head: Items) -> list[Votes]:
        """The cheap votes, if any, with which this member helps to draw a shortlist."""
        return []

    def scores(self, picks: PickHistories, lists: Codes) -> Signals:
        """Scores of the listed items, on any scale. The blend scales them list by list."""
        return {}

    def statistics(self, picks: PickHistories, lists: Codes) -> Signals:
        """Numbers of a size near 1 that mean the same in every list. They are taken as they are."""
        return {}

    def score_items(self, histories: Histories, users: UserStates) -> Floats:
        votes = self.votes(PickHistories(histories, users), 1.0, EVERY_ITEM)
        return totals(votes, len(histories), histories.events.n_columns)

    def rank(
        self, histories: Histories, users: UserStates, choice: Choice, n: int
    ) -> tuple[Codes, Floats]:
        if (lists := choice.few_candidates) is None:
            return super().rank(histories, users, choice, n)
        votes = self.votes(PickHistories(histories, users), 1.0, EVERY_ITEM)
        return choice.best_listed(lists, totals_at(votes, lists), n)

    def batch_size(self, n_items: int, n_scored: int) -> int:
        # A product with a wide table of vectors is worth its copying only for many users.
        return rows_at_a_time(n_items, 256 if "vectors" in self.items.columns else 64)

    def seen(self, histories: Histories) -> Rows:
        return left_out(histories.events, self.repeats)


def left_out(events: EventLog, repeats: str) -> Rows:
    """The events whose items stay out of their user's list."""
    excluded = np.zeros(len(events.indices), bool)
    if repeats != "all":
        excluded |= ~np.isnan(events.values)
    if repeats == "none":
        excluded |= events.filled("quantities") > 0
    return events.keep(excluded)


@estimator
class RankingModel(Recommender):
    """Base class of the models that make lists and predict no ratings.

    Parameters
    ----------
    target : {"auto", "next", "any"}
        List what the user picks after their history, or what else they would pick. "auto" is
        "next" when there are timestamps.
    repeats : "auto" or bool
        Whether a list may hold the user's own items. "auto" lets in those without a rating, if
        at least 5% of the events return to an earlier pick.
    """

    _: KW_ONLY
    target: Literal["auto", "next", "any"] = choice("auto", "next", "any")
    repeats: Literal["auto"] | bool = checked(
        "auto", lambda x: isinstance(x, bool | np.bool_) or x == "auto", "'auto', True or False"
    )

    def needs(self) -> tuple[View, ...]:
        return ("times",) if self.target == "next" else ()

    def feature_forms(self) -> Forms:
        return Forms(dense=False, content=True)

    def learn(self, context: FitContext) -> RankingPart:
        raise NotImplementedError

    def learn_state(self, context: FitContext) -> ModelState:
        if not len(training_picks(context).rows.indices):
            raise ValueError("there are no picks to learn from: every count is zero or negative")
        return ModelState.learned(context, None, context.learn(self))

    def is_sequential(self, context: FitContext) -> bool:
        """Whether the target is the next pick. Times that no user varies are no order."""
        if self.target != "auto":
            return self.target == "next"
        first, last = training_picks(context).events.time_range()
        return bool((first < last).any())

    def repeat_rule(self, context: FitContext) -> str:
        """`RankingPart.repeats` for these data."""
        if self.repeats != "auto":
            return "all" if self.repeats else "none"
        returns = context.once("returns", lambda: people_return(training_picks(context).events))
        return "unrated" if returns else "none"

    def views(self, context: FitContext, *in_sequence: Weighting) -> tuple[Weighting, ...]:
        """The weightings that these data allow, with the one for the model's own lists first."""
        views = list(in_sequence) if self.is_sequential(context) else [ALL]
        if context.schema.scale is not None:
            views.append(Weighting("ratings", measure="rating"))
        if context.data.log.quantities is not None:
            views.append(Weighting("counts", measure="count"))
        return (*views, *(Weighting(name, kind=k) for k, name in named_kinds(context).items()))


def liked_picks(context: FitContext, view: Weighting) -> Weighting | None:
    """The same view without the picks that were rated below "liked", if any can be."""
    if (scale := context.schema.scale) is None:
        return None
    least = float(scale.standardize(scale.liked)) - 1e-5  # allow for rounding
    return replace(view, name="liked picks", least_rating=least)


def named_kinds(context: FitContext) -> dict[int, str]:
    """Names of the kinds of event that get weights of their own, by code."""
    kinds = context.schema.kinds
    if kinds is None or not 1 < len(kinds) <= MOST_KINDS:
        return {}
    return {k + 1: f"{label} events" for k, label in enumerate(kinds.labels)}


def people_return(events: EventLog) -> bool:
    """Whether many picks repeat an earlier one. Two lines of one basket are one pick."""
    again = ~events.ends_pair()[:-1] & np.isnan(events.values[:-1])
    if events.times is not None:
        again &= events.times[1:] != events.times[:-1]
    return float(again.sum()) / max(len(events.indices), 1) >= RETURNING_SHARE
