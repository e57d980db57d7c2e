"""The items that a user returns to."""

from ...core.arrays import Codes
from ...core.context import FitContext
from ...core.lists import values_at
from ...core.parameters import estimator, positive
from ...core.records import stored
from .base import RankingModel, RankingPart, Signals
from .history import PickHistories, Weighting
from .votes import Items, SparseVotes, Votes

SHARE = 1.5  # in drawing a shortlist


class OwnPicks(RankingPart, saved_as="own-picks"):
    """Scores an item by its own weight in the history. It learns nothing of the items."""

    views: tuple[Weighting, ...] = stored("views")
    share: float = stored("share")

    def votes(self, picks: PickHistories, length: float, head: Items) -> list[Votes]:
        return [SparseVotes.of(picks.weighted(self.views[0]), length)]

    def nominate(self, picks: PickHistories, head: Items) -> list[Votes]:
        return self.votes(picks, self.share, head)

    def scores(self, picks: PickHistories, lists: Codes) -> Signals:
        return {v.name: values_at(picks.rows, picks.weights(v), lists) for v in self.views}

    def statistics(self, picks: PickHistories, lists: Codes) -> Signals:
        return {"picked before": values_at(picks.rows, picks.rows.values, lists)}


@estimator
class OwnHistory(RankingModel, saved_as="OwnHistory"):
    """The user's own items, by how often and how recently they were picked.

    Each pick counts `exp(-later baskets / span)`. Its lists hold the user's own items unless
    `repeats=False`.

    Parameters
    ----------
    span : float, default 6
    """

    span: float = positive(6.0)

    def learn(self, context: FitContext) -> OwnPicks:
        ever = Weighting("all baskets", by_basket=True)
        recent = Weighting("recent baskets", self.span, by_basket=True, reach=40.0)
        latest = Weighting("latest baskets", self.span / 4, by_basket=True)
        views = self.views(context, recent, latest, ever)
        if not self.is_sequential(context):
            views = (ever, *views[1:])
        return OwnPicks(views, SHARE, repeats="none" if self.repeats is False else "all")
