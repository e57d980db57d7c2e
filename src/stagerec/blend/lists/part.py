"""The fitted blend of ranking members."""

from dataclasses import replace
from typing import Self

import numpy as np

from ...core.arrays import Codes, Floats
from ...core.contract import Choice, Predictor, Ranker, UserStates, rows_at_a_time
from ...core.dataset import Histories
from ...core.lists import entries_at, from_lists
from ...core.records import stored, stored_input
from ...core.runtime.threads import even_ranges
from ...members.ranking.base import RankingPart
from ...members.ranking.history import PickHistories
from ...members.ranking.predicted_rating import RatingInput
from ...members.ranking.votes import EVERY_ITEM, Items, Votes, totals, totals_at
from ...serving.recommender import Recommender
from .feedback import RelevanceFeedback
from .inputs import Shortlister
from .weights import ListWeights, softmax

FACTOR_SHARE = 1.0


class ListBlend(RankingPart, saved_as="list-blend"):
    """Puts all items in one order for a user, whatever is then asked for or filtered out.

    The shortlist comes first, and an item's score there is its chance of being the one picked
    from it. All other items follow with negative scores, in the order of their `all_votes`.

    Attributes
    ----------
    models : list
        The members' parameters.
    factor_share : float
        The weight of the factors in the order beyond the shortlist.
    """

    shortlister: Shortlister = stored_input("shortlister")
    weights: ListWeights = stored("weights")
    models: list[Recommender] = stored("models")
    feedback: RelevanceFeedback | None = stored_input("feedback")
    factor_share: float = stored("factor_share", default=FACTOR_SHARE)

    def first_votes(self, picks: PickHistories) -> list[Votes]:
        """The cheap scores of every item."""
        votes = self.shortlister.votes(picks)
        return votes if self.feedback is None else votes + self.feedback.nominate(picks)

    def all_votes(self, picks: PickHistories, first_votes: list[Votes]) -> list[Votes]:
        """Links reach few items beyond the shortlist, so there the factors vote too."""
        if (factors := self.shortlister.factors) is None:
            return first_votes
        return first_votes + factors.votes(picks, self.factor_share, EVERY_ITEM)

    def log_odds(self, picks: PickHistories, lists: Codes) -> Floats:
        """The blend's scores of these shortlists."""
        inputs = self.shortlister.measure(picks, lists)
        scores = self.weights.log_odds(inputs, picks.rows.counts > 0)
        return scores if self.feedback is None else scores + self.feedback.log_odds(picks, lists)

    def score_items(self, histories: Histories, users: UserStates) -> Floats:
        picks = PickHistories(histories, users)
        votes = self.first_votes(picks)
        lists = self.shortlister.draw(votes, self.seen(histories))
        scores = _negative(totals(self.all_votes(picks, votes), len(lists), picks.rows.n_columns))
        np.put_along_axis(scores, lists, self._chances(picks, lists), 1)
        return scores

    def rank(
        self, histories: Histories, users: UserStates, choice: Choice, n: int
    ) -> tuple[Codes, Floats]:
        """The order of `score_items`, from as few of its scores as the choice needs."""
        if (candidates := choice.few_candidates) is not None:
            return choice.best_listed(candidates, self._score(histories, users, candidates), n)
        if choice.candidates is not None or n > self.shortlister.length // 2:
            return self._rank_all(histories, users, choice, n)
        picks = PickHistories(histories, users)
        lists = self.shortlister.draw(self.first_votes(picks), self.seen(histories))
        items, scores = choice.best_listed(lists, self._chances(picks, lists), n)
        if len(short := np.flatnonzero(items[:, -1] < 0)):
            again = self._rank_all(histories.take(short), users, choice.take(short), n)
            items[short], scores[short] = again
        return items, scores

    def batch_size(self, n_items: int, n_scored: int) -> int:
        return self.shortlister.batch_size

    def _rank_all(
        self, histories: Histories, users: UserStates, choice: Choice, n: int
    ) -> tuple[Codes, Floats]:
        ranked = []
        for block in even_ranges(len(histories), rows_at_a_time(choice.n_items)):
            rows = np.arange(block.start, block.stop)
            ranked.append(Ranker.rank(self, histories.take(rows), users, choice.take(rows), n))
        items, scores = map(np.concatenate, zip(*ranked, strict=True))
        return items, scores

    def _score(self, histories: Histories, users: UserStates, candidates: Codes) -> Floats:
        """`score_items` at these lists. Most candidates are in no shortlist, and need no blend."""
        picks = PickHistories(histories, users)
        votes = self.first_votes(picks)
        lists = self.shortlister.draw(votes, self.seen(histories))
        scores = _negative(totals_at(self.all_votes(picks, votes), candidates))
        entries = entries_at(from_lists(lists, histories.events.n_columns), candidates)
        listed = (entries >= 0) & (candidates > 0)
        if len(rows := np.flatnonzero(listed.any(axis=1))):
            chances = np.zeros(lists.shape, np.float32)
            chances[rows] = self._chances(PickHistories(histories.take(rows), users), lists[rows])
            scores[listed] = chances.take(entries[listed])
        return scores

    def _chances(self, picks: PickHistories, lists: Codes) -> Floats:
        return softmax(self.log_odds(picks, lists), lists > 0)

    def score_variants(self, histories: Histories, users: UserStates, items: Codes) -> Floats:
        """All are scored on the first one's shortlist, with `items` added to it.

        Where the user's own items may be listed, taking one out frees its share for all others,
        whether or not they are like it. So the others divide the share that they have at first.
        """
        whole = histories.take(np.zeros(1, np.intp))
        votes = self.first_votes(PickHistories(whole, users))
        shortlist = np.union1d(self.shortlister.draw(votes, self.seen(whole)), items)
        lists = np.tile(shortlist, (len(histories), 1))
        log_odds = self.log_odds(PickHistories(histories, users), lists)
        chances = softmax(log_odds, lists > 0)
        others = (shortlist > 0) & ~np.isin(shortlist, whole.events.indices)
        among_others = softmax(log_odds, np.broadcast_to(others, lists.shape))
        chances[:, others] = among_others[:, others] * chances[0, others].sum()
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

    def similarities(self, items: Codes, among: Items = EVERY_ITEM) -> Floats:
        """By the spectrum if a member has one, and by their features where an item is new."""
        scores, content = self._with_vectors().similarities(items, among), self.shortlister.content
        if content is None:
            return scores
        is_new = self.shortlister.counts[items] == 0
        return np.where(is_new[:, None], content.similarities(items, among), scores)


def _negative(votes: Floats) -> Floats:
    """`-exp(-votes)`, in place: the same order, below every chance in a shortlist."""
    np.clip(votes, -30, 30, out=votes)  # within single precision
    np.exp(np.negative(votes, out=votes), out=votes)
    return np.negative(votes, out=votes)
