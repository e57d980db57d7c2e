"""Lists in the order of predicted ratings."""

import numpy as np

from ..core.arrays import Codes, Floats, Mask
from ..core.contract import Choice, Pairs, Predictor, Ranker, UserStates, check_finite
from ..core.dataset import Histories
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
        if (candidates := choice.candidates) is None:
            scores = self.predictor.predict_block(users, histories.codes, choice.n_items)
            scores = np.require(scores, np.float32, ["C", "W", "O"])
            check_finite(scores, self.predictor)
            usual = scores.mean(axis=1, keepdims=True, where=self.trusted)
            np.minimum(scores, usual, out=scores, where=~self.trusted)
        else:
            rows, items = candidates.owners(), candidates.indices
            predictions = self.predictor.predict_all(users, Pairs(histories.codes[rows], items))
            check_finite(predictions, self.predictor)
            scores = np.zeros((len(histories), choice.n_items), np.float32)
            scores[rows, items] = predictions
        items = choice.best(scores, n)
        return items, np.take_along_axis(scores, items, 1)
