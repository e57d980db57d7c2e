"""The fitted blend of ranking members."""

import numpy as np

from ...core.arrays import Codes, Floats
from ...core.contract import UserStates
from ...core.dataset import Histories
from ...core.records import stored, stored_input
from ...members.ranking.base import RankingPart
from ...members.ranking.history import PickHistories
from ...members.ranking.spectral import Spectrum
from ...serving.recommender import Recommender
from .inputs import Shortlister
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

    def log_odds(self, picks: PickHistories, lists: Codes) -> Floats:
        """The blend's scores of these shortlists.

        With the lists held fixed, the fall in a score when an item is taken out of the history is
        that item's contribution to it.
        """
        return self.weights.log_odds(self.shortlister.measure(picks, lists), picks.rows.counts > 0)

    def score_items(self, histories: Histories, users: UserStates) -> Floats:
        picks = PickHistories(histories, users)
        scores = self.shortlister.first_scores(picks)
        lists = self.shortlister.draw(scores, self.seen(histories))
        highest = np.take_along_axis(scores, lists, 1).max(axis=1, keepdims=True)
        scores -= np.maximum(highest, 0) + np.float32(1e-6)
        np.put_along_axis(scores, lists, softmax(self.log_odds(picks, lists), lists > 0), 1)
        return scores

    def similarities(self, items: Codes) -> Floats:
        """By the spectrum if a member has one, and by their features where an item is new."""
        members, content = self.shortlister.members, self.shortlister.content
        alike = next((part for part in members if isinstance(part, Spectrum)), members[-1])
        scores = alike.similarities(items)
        if content is None:
            return scores
        is_new = self.shortlister.counts == 0
        return np.where(is_new[items, None], content.similarities(items), scores)
