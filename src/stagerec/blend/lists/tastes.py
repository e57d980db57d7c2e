"""Take a short history's stars at their word.

Few users begin with only dislikes, or only one kind of film, so held-out lists cannot teach what
such a start means. This term is therefore fixed, and fades as the history grows.
"""

import numpy as np

from ...core.arrays import Codes, Floats, as_floats
from ...core.contract import Part
from ...core.records import stored, stored_input
from ...core.scale import DISLIKED
from ...members.ranking.history import PickHistories
from ...members.ranking.products import list_products
from ...members.ranking.spectral import Spectrum

ATTRACTION, AVERSION = 70.0, 1600.0
FADE = 5.0  # picks; a slower fade costs long histories NDCG
SHORTLIST_SCALE = 0.005  # from log odds to the cheap scores that draw a shortlist


class Tastes(Part, saved_as="tastes"):
    """Adds `attraction * max(0, l . v) - aversion * max(0, d . v)^2` to an item's log odds.

    The square spares the popular items, which are a little like everything.
    v is the item's direction in the spectrum. l and d sum the directions of the user's n picks,
    times `exp(-n / fade) / n`. A pick with the standardized rating z weighs z in l
    and `-z - tolerance` in d, each clipped to the range from 0 to 1.
    """

    spectrum: Spectrum = stored_input("spectrum")
    attraction: float = stored("attraction", default=ATTRACTION)
    aversion: float = stored("aversion", default=AVERSION)
    tolerance: float = stored("tolerance", default=-DISLIKED)
    fade: float = stored("fade", default=FADE)
    shortlist_scale: float = stored("shortlist_scale", default=SHORTLIST_SCALE)

    def nominate(self, picks: PickHistories, out: Floats) -> None:
        """Keep a shortlist from filling with what the user dislikes."""
        closeness = self._states(picks)[1] @ self.spectrum.items["vectors"].T
        closeness *= self.spectrum.items["topic_scale"]
        out -= self.aversion * self.shortlist_scale * np.maximum(closeness, 0, out=closeness) ** 2

    def log_odds(self, picks: PickHistories, lists: Codes) -> Floats:
        products = list_products(self._states(picks), self.spectrum.items["vectors"], lists)
        liked, disliked = np.maximum(products * self.spectrum.items["topic_scale"][lists], 0)
        return as_floats(self.attraction * liked - self.aversion * disliked**2)

    def _states(self, picks: PickHistories) -> list[Floats]:
        def compute() -> list[Floats]:
            ratings = picks.totals(np.nan_to_num(picks.events.values))
            n = np.repeat(picks.rows.counts, picks.rows.counts)
            scale = np.exp(-np.minimum(n / self.fade, 20)) / n
            strengths = np.clip([ratings, -ratings - self.tolerance], 0, 1)
            sides = map(picks.rows.with_values, as_floats(strengths * scale))
            return [self.spectrum.topics(rows.keep(rows.values > 0)) for rows in sides]

        return picks.once(self, compute)
