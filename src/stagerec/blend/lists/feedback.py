"""Relevance feedback, in the manner of Rocchio's: take a short history's stars at their word.

Few users begin with only dislikes, or only one kind of film, so held-out lists cannot teach what
such a start means. This term is therefore fixed, and fades as the history grows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Codes, Floats, Positions, as_floats
from ...core.contract import Part
from ...core.records import stored, stored_input
from ...core.rows import Rows
from ...core.scale import DISLIKED
from ...core.tables import Table
from ...members.ranking.content import ItemContent
from ...members.ranking.history import PickHistories
from ...members.ranking.products import list_products, profile_scores
from ...members.ranking.spectral import Spectrum
from ...members.ranking.votes import Items, Votes

ATTRACTION, AVERSION, TAG_AVERSION = 70.0, 1600.0, 15.0
FADE = 5.0  # picks; a slower fade costs long histories NDCG
FADED, FADED_IN_SHORTLIST = 8, 3  # fades, after which the term is too small to be worth computing
SHORTLIST_SCALE = 0.005  # from log odds to the cheap scores that draw a shortlist


class Opinions(NamedTuple):
    users: Positions  # those of a batch for whom the term has not faded away
    liked: Floats  # l
    disliked: Floats  # d
    dislikes: Rows  # the picks' weights in d


class RelevanceFeedback(Part, saved_as="relevance-feedback"):
    """Adds `attraction * max(0, l . v) - aversion * max(0, d . v)^2` to an item's log odds.

    The square spares the popular items, which are a little like everything.
    v is the item's direction in the spectrum. l and d sum the directions of the user's n picks,
    times `exp(-n / fade) / n`. A pick with the standardized rating z weighs z in l
    and `-z - tolerance` in d, each clipped to the range from 0 to 1.

    Where items have features, the members follow a disliked pick's features as they do any other's.
    So `tag_aversion * max(0, c)` is taken off too, where c sums the item's cosines to the picks by
    their features, with the weights of d.
    """

    spectrum: Spectrum = stored_input("spectrum")
    content: ItemContent | None = stored_input("content")
    attraction: float = stored("attraction", default=ATTRACTION)
    aversion: float = stored("aversion", default=AVERSION)
    tag_aversion: float = stored("tag_aversion", default=TAG_AVERSION)
    tolerance: float = stored("tolerance", default=-DISLIKED)
    fade: float = stored("fade", default=FADE)
    shortlist_scale: float = stored("shortlist_scale", default=SHORTLIST_SCALE)

    def nominate(self, picks: PickHistories) -> list[Votes]:
        """Keep a shortlist from filling with what the user dislikes."""
        users, _, disliked, _ = self._opinions(picks)
        averse = disliked.any(axis=1) & (picks.rows.counts[users] < FADED_IN_SHORTLIST * self.fade)
        strength = self.aversion * self.shortlist_scale
        return [Aversion(users[averse], disliked[averse], self.spectrum.items, strength)]

    def log_odds(self, picks: PickHistories, lists: Codes) -> Floats:
        users, liked, disliked, dislikes = self._opinions(picks)
        near_liked, near_disliked = _closeness([liked, disliked], self.spectrum.items, lists[users])
        scores = np.zeros(lists.shape, np.float32)
        scores[users] = self.attraction * near_liked - self.aversion * near_disliked**2
        if self.content is not None:
            tags, weights = self.content.items.rows("tags"), dislikes.values[:, None]
            cosines = profile_scores(dislikes, weights, tags, lists[users])[0]
            scores[users] -= self.tag_aversion * np.maximum(cosines, 0)
        return scores

    def _opinions(self, picks: PickHistories) -> Opinions:
        def compute() -> Opinions:
            users = np.flatnonzero(picks.rows.counts < FADED * self.fade)
            ratings = picks.rows.with_values(picks.totals(np.nan_to_num(picks.events.values)))
            ratings = ratings.take(users)
            n = np.repeat(ratings.counts, ratings.counts)

            def weighted(strengths: Floats) -> Rows:
                weights = as_floats(np.clip(strengths, 0, 1) * np.exp(-n / self.fade) / n)
                return ratings.with_values(weights).keep(weights > 0)

            likes, dislikes = weighted(ratings.values), weighted(-ratings.values - self.tolerance)
            topics = self.spectrum.topics
            return Opinions(users, topics(likes), topics(dislikes), dislikes)

        return picks.once(self, compute)


@dataclass(frozen=True)
class Aversion(Votes):
    """`-strength * max(0, d . v)^2`, for those `users` of a batch who have a d."""

    users: Positions
    states: Floats
    spectrum: Table
    strength: float

    def add_to(self, out: Floats, items: Items) -> None:
        if len(self.users):
            closeness = self.states @ self.spectrum["vectors"][items].T
            closeness *= self.spectrum["topic_scale"][items]
            out[self.users] -= self.strength * np.maximum(closeness, 0, out=closeness) ** 2

    def at(self, lists: Codes) -> Floats:
        scores = np.zeros(lists.shape, np.float32)
        closeness = _closeness([self.states], self.spectrum, lists[self.users])[0]
        scores[self.users] = -self.strength * closeness**2
        return scores


def _closeness(states: list[Floats], spectrum: Table, lists: Codes) -> Floats:
    """`max(0, state . v)` for the listed items."""
    products = list_products(states, spectrum["vectors"], lists)
    return as_floats(np.maximum(products * spectrum["topic_scale"][lists], 0))
