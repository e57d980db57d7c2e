"""The items that a user returns to."""

import numpy as np

from ...core.arrays import Codes, Floats
from ...core.context import FitContext
from ...core.parameters import estimator, positive
from ...core.records import stored
from .base import RankingModel, RankingPart, Signals
from .history import PickHistories, Weighting
from .products import own_values

SHARE = 1.5  # in drawing a shortlist


class OwnPicks(RankingPart, saved_as="own-picks"):
    """Scores an item by its own weight in the history. It learns nothing of the items."""

    views: tuple[Weighting, ...] = stored("views")
    share: float = stored("share")

    def add_scores(self, picks: PickHistories, length: float, out: Floats) -> None:
        rows, weights = picks.rows, picks.weights(self.views[0])
        scales = length / (np.sqrt(rows.sums(weights**2)) + 1e-15)
        out[rows.owners(), rows.indices] += weights * np.repeat(scales, rows.counts)

    def nominate(self, picks: PickHistories, out: Floats) -> None:
        self.add_scores(picks, self.share, out)

    def scores(self, picks: PickHistories, lists: Codes) -> Signals:
        scores = own_values(picks.rows, picks.side_by_side(self.views), lists)
        return dict(zip((view.name for view in self.views), scores, strict=True))

    def statistics(self, picks: PickHistories, lists: Codes) -> Signals:
        return {"picked before": own_values(picks.rows, picks.rows.values[:, None], lists)[0]}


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
