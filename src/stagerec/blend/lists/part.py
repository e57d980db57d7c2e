"""The fitted blend of ranking members."""

from dataclasses import replace
from typing import Self

import numpy as np

from ...core.arrays import Codes, Floats
from ...core.contract import Predictor, UserStates
from ...core.dataset import Histories
from ...core.records import stored, stored_input
from ...members.ranking.base import RankingPart
from ...members.ranking.history import PickHistories
from ...members.ranking.predicted_rating import RatingInput
from ...serving.recommender import Recommender
from .inputs import Shortlister
from .tastes import Tastes
from .weights import ListWeights, softmax


class ListBlend(RankingPart, saved_as="list-blend"):
    """Puts all items in one order for a user, whatever is then asked for or filtered out.

    The shortlist comes first, and an item's score there is its chance of being the one picked
    from it. All other items follow with negative scores, in the order of the cheap members.

    Attributes
    ----------
    models : list
        The members' parameters.
    """

    shortlister: Shortlister = stored_input("shortlister")
    weights: ListWeights = stored("weights")
    models: list[Recommender] = stored("models")
    tastes: Tastes | None = stored_input("tastes")

    def first_scores(self, picks: PickHistories) -> Floats:
        """The cheap scores of every item."""
        scores = self.shortlister.first_scores(picks)
        if self.tastes is not None:
            self.tastes.nominate(picks, scores)
        return scores

    def log_odds(self, picks: PickHistories, lists: Codes) -> Floats:
        """The blend's scores of these shortlists.

        With the lists held fixed, the fall in a score when an item is taken out of the history is
        that item's contribution to it.
        """
        inputs = self.shortlister.measure(picks, lists)
        scores = self.weights.log_odds(inputs, picks.rows.counts > 0)
        return scores if self.tastes is None else scores + self.tastes.log_odds(picks, lists)

    def score_items(self, histories: Histories, users: UserStates) -> Floats:
        picks = PickHistories(histories, users)
        scores = self.first_scores(picks)
        lists = self.shortlister.draw(scores, self.seen(histories))
        highest = np.take_along_axis(scores, lists, 1).max(axis=1, keepdims=True)
        scores -= np.maximum(highest, 0) + np.float32(1e-6)
        np.put_along_axis(scores, lists, softmax(self.log_odds(picks, lists), lists > 0), 1)
        return scores

    def score_variants(self, histories: Histories, users: UserStates, items: Codes) -> Floats:
        """All are scored on the first one's shortlist, with `items` added to it."""
        whole = histories.take(np.zeros(1, np.intp))
        scores = self.first_scores(PickHistories(whole, users))
        shortlist = np.union1d(self.shortlister.draw(scores, self.seen(whole)), items)
        lists = np.tile(shortlist, (len(histories), 1))
        chances = softmax(self.log_odds(PickHistories(histories, users), lists), lists > 0)
        return chances[:, np.searchsorted(shortlist, items)]

    def listing_seen(self) -> Self:
        return replace(self, repeats="all")

    def rated_by(self, predictor: Predictor) -> Self:
        """The same weights, with this predictor in the place of the one that they learned from."""
        members = tuple(
            replace(part, predictor=predictor) if isinstance(part, RatingInput) else part
            for part in self.shortlister.members
        )
        return replace(self, shortlister=replace(self.shortlister, members=members))

    def item_vectors(self) -> Floats:
        return self._with_vectors().item_vectors()

    def user_vectors(self, histories: Histories, users: UserStates) -> Floats:
        return self._with_vectors().user_vectors(histories, users)

    def _with_vectors(self) -> RankingPart:
        return self.shortlister.spectrum or self.shortlister.members[-1]

    def similarities(self, items: Codes) -> Floats:
        """By the spectrum if a member has one, and by their features where an item is new."""
        scores, content = self._with_vectors().similarities(items), self.shortlister.content
        if content is None:
            return scores
        is_new = self.shortlister.counts == 0
        return np.where(is_new[items, None], content.similarities(items), scores)
