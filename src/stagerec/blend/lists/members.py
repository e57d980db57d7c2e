"""Which members a list blend has, and how much work it does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from ...core.arrays import Codes, Floats
from ...core.context import FitContext
from ...core.contract import Part, Ranker
from ...core.records import stored, stored_input
from ...members.ranking.als import ImplicitALS
from ...members.ranking.base import RankingModel, RankingPart, Signals
from ...members.ranking.content import ContentModel, UserContentModel
from ...members.ranking.ease import EASE
from ...members.ranking.history import PickHistories
from ...members.ranking.neighbours import ItemNeighbours
from ...members.ranking.network.model import SequenceNetwork
from ...members.ranking.next_item import NextItem, Transitions
from ...members.ranking.own_history import OwnHistory
from ...members.ranking.popularity import Popularity
from ...members.ranking.predicted_rating import PredictedRating
from ...members.ranking.spectral import SpectralFilter, usual_rank
from ...members.ranking.training import pick_counts
from ...members.ranking.votes import EVERY_ITEM, Items, TableVotes, Votes
from ...serving.recommender import Recommender

EVENTS_PER_ITEM = 30  # what an item costs a fit, in events
SEQUENCE_COST = 3  # how many times dearer the members for the next pick make a fit
MOST_FOLDS = 5
MANY_ITEMS = 10_000  # from which shortlists are half as long again


class Effort(NamedTuple):
    length: int  # of a shortlist
    n_lists: int  # held out
    max_stages: int
    fold_budget: float  # events, over all folds

    def shortlist_length(self, n_items: int) -> int:
        return self.length if n_items < MANY_ITEMS else self.length * 3 // 2

    def most_folds(self, context: FitContext, sequential: bool) -> int:
        cost = len(context.data.log.indices) + EVENTS_PER_ITEM * context.data.log.n_columns
        if sequential:
            cost *= SEQUENCE_COST
        return int(np.clip(self.fold_budget // cost, 1, MOST_FOLDS))


EFFORTS = {
    "default": Effort(160, 30_000, 300, 1.2e6),
    "fast": Effort(80, 6000, 60, 2e5),
    "best": Effort(300, 50_000, 400, 6e6),
}


def default_members(
    context: FitContext, effort: str, sequential: bool, repeats: bool
) -> list[Recommender]:
    """Those that share a sketch or links come after the one that needs the most of them."""
    members: list[Recommender] = [Popularity()]
    rated = context.schema.scale is not None  # their files hold a rating model too, so fewer links
    if effort == "fast":
        rank = usual_rank(context)
        members += [
            ItemNeighbours(64),
            SpectralFilter(min(rank, 128)),
            ImplicitALS(min(rank, 64), n_sweeps=2),
        ]
    elif pick_counts(
        context
    ).is_long_tail:  # where EASE is dear, and adds less than more neighbours do
        members += [ItemNeighbours(160), SpectralFilter(), ImplicitALS()]
    elif rated:
        members += [ItemNeighbours(32), SpectralFilter(), EASE(128), ImplicitALS()]
    else:
        members += [ItemNeighbours(), SpectralFilter(), EASE(), ImplicitALS()]
    if sequential:
        members += [Transitions(), Transitions(8, both_ways=True)]
    if sequential and effort != "fast":
        members.append(NextItem(n_links=80) if rated else NextItem())
        members.append(SequenceNetwork(n_samples=6_000_000 if effort == "best" else None))
    if repeats:
        members.append(OwnHistory())
    if context.data.item_content is not None:
        members.append(ContentModel())
    if context.data.user_content is not None:
        members.append(UserContentModel())
    if rated:
        members.append(PredictedRating())
        if effort != "fast":
            members.append(SpectralFilter(min(usual_rank(context), 128), only_liked=True))
    return members


def prepared(
    members: Sequence[Recommender], blend: RankingModel, sequential: bool
) -> list[Recommender]:
    """Copies that share the blend's settings, with `Popularity` first.

    The target is settled here, or a fold could come to another conclusion than the final fit.
    """
    counts = next((member for member in members if isinstance(member, Popularity)), Popularity())
    copies: list[Recommender] = [
        clone(m) for m in (counts, *(m for m in members if m is not counts))
    ]
    for member in copies:
        if isinstance(member, RankingModel):
            member.target = "next" if sequential else "any"
            member.repeats = blend.repeats
    return copies


class WholeScores(RankingPart, saved_as="whole-scores"):
    """Serves a blend with any ranker, by scoring every item."""

    ranker: Ranker = stored_input("ranker")
    share: float = stored("share", default=1.0)

    def _scores(self, picks: PickHistories) -> Floats:
        return picks.once(self, lambda: self.ranker.score_items(picks.histories, picks.users))

    def nominate(self, picks: PickHistories, head: Items) -> list[Votes]:
        return [TableVotes(self._scores(picks), head, self.share)]

    def scores(self, picks: PickHistories, lists: Codes) -> Signals:
        return {"score": np.take_along_axis(self._scores(picks), lists, 1)}

    def similarities(self, items: Codes, among: Items = EVERY_ITEM) -> Floats:
        return self.ranker.similarities(items, among)


def as_member(part: Part, name: str) -> RankingPart:
    if not isinstance(part, Ranker):
        raise ValueError(f"{name} makes no lists of its own, so it cannot be a member of a ranker")
    return part if isinstance(part, RankingPart) else WholeScores(part)
