"""Lists in the order of predicted ratings."""

import numpy as np

from ..core.arrays import Codes, Floats, Mask
from ..core.contract import Choice, Predictor, Ranker, UserStates, check_finite, rows_at_a_time
from ..core.dataset import Histories
from ..core.lists import as_lists
from ..core.records import stored, stored_input

ENOUGH_RATINGS = 5  # for an item's prediction to be trusted at the top of a catalogue


class RatingOrder(Ranker):
    """Orders items by their unclipped predicted rating.

    Among thousands of items with a rating or two, some have perfect ones by chance. Unless they
    are named as candidates, such items score no more than the user's mean over the other items.
    """

    predictor: Predictor = stored_input("predictor")
    trusted: Mask = stored("trusted")

    @classmethod
    def of(cls, predictor: Predictor, item_counts: Codes) -> "RatingOrder":
        return cls(predictor, item_counts >= min(ENOUGH_RATINGS, item_counts.max() / 2))

    def rank(
        self, histories: Histories, users: UserStates, choice: Choice, n: int
    ) -> tuple[Codes, Floats]:
        if choice.candidates is not None:
            lists = as_lists(choice.candidates)
            scores = self.predictor.predict_listed(users, histories.codes, lists)
            check_finite(scores, self.predictor)
            return choice.best_listed(lists, scores, n)
        scores = self.predictor.predict_block(users, histories.codes, choice.n_items)
        scores = np.require(scores, np.float32, ["C", "W", "O"])
        check_finite(scores, self.predictor)
        usual = scores.mean(axis=1, keepdims=True, where=self.trusted)
        np.minimum(scores, usual, out=scores, where=~self.trusted)
        items = choice.best(scores, n)
        return items, np.take_along_axis(scores, items, 1)

    def batch_size(self, n_items: int, n_scored: int) -> int:
        return rows_at_a_time(n_scored)
