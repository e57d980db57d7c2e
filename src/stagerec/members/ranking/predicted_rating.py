"""The predicted rating, as an input to a blend of lists."""

from scipy.special import log_expit

from ...core.arrays import Codes, as_floats
from ...core.context import FitContext
from ...core.contract import Predictor
from ...core.records import stored, stored_input
from ..rating.averages import GlobalMean
from ..rating.regularized_svd import RegularizedSVD
from .base import RankingModel, RankingPart, Signals
from .history import PickHistories

RANK, N_EPOCHS = 14, 12
LIKING_SLOPE = 2.0  # the log odds of a liked rating, per standard deviation of its prediction


class RatingInput(RankingPart, saved_as="rating-input"):
    predictor: Predictor = stored_input("predictor")
    liked: float = stored("liked")  # the least liked rating, standardized
    slope: float = stored("slope", default=LIKING_SLOPE)

    def statistics(self, picks: PickHistories, lists: Codes) -> Signals:
        ratings = self.predictor.predict_listed(picks.users, picks.histories.codes, lists)
        # A pick counts only if it is liked, so this chance multiplies that of the pick.
        liking = as_floats(log_expit(self.slope * (ratings - self.liked)))
        return {"rating": ratings, "log chance of liking": liking}


class PredictedRating(RankingModel, saved_as="PredictedRating"):
    """Fits a small factorization, which is cheap enough for every fold.

    In the lists of a rating model, that model takes its place once the weights are learned.
    """

    def learn(self, context: FitContext) -> RatingInput:
        has_ratings = context.data.ratings().sums().any()  # a fold of tiny data may have none
        predictor = context.learn(RegularizedSVD(RANK, N_EPOCHS)) if has_ratings else GlobalMean()
        return RatingInput(predictor, float(context.scale.standardize(context.scale.liked)))
