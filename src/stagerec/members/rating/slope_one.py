"""Weighted Slope One."""

from ...core.arrays import Floats
from ...core.context import FitContext
from ...core.contract import Pairs, Predictor, UserStates
from ...core.dataset import Audiences, Histories
from ...core.parameters import estimator, positive, whole
from ...core.records import stored, stored_input
from ...core.rows import ITEM, USER
from ...core.tables import Table
from ..shared.links import linked_sums, list_length, strongest_links
from .base import Model
from .bias_baseline import BiasBaseline, Biases


class RatingGaps(Predictor, saved_as="rating-gaps"):
    """Each item's usual gaps to other items. A user's state is their ratings."""

    baseline: Biases = stored_input("baseline")
    n_links: int = stored("n_links")
    damping: float = stored("damping")

    def encode_users(self, histories: Histories, users: UserStates) -> Table:
        return Table(ratings=histories.ratings)

    def encode_items(self, audiences: Audiences, users: UserStates) -> Table:
        by_user = audiences.data.ratings(USER)
        return strongest_links(audiences.ratings, by_user, self.n_links, shrinkage=None)

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        ratings = users[self].rows("ratings")
        sums, totals = linked_sums(self.items, ITEM, ratings, pairs, self.n_links)
        sums += self.damping * self.baseline.predict(users, pairs)
        return sums / (totals + self.damping)


@estimator
class SlopeOne(Model, saved_as="SlopeOne"):
    """Predicts from the user's other ratings, each moved by the usual gap between the two items.

    With `gap[i, j]` the mean of `r[v, i] - r[v, j]` over the `n[i, j]` users who rated both,
    predicts the mean of `r[u, j] + gap[i, j]`, weighted by `n[i, j]`. This is the weighted scheme
    of Lemire and Maclachlan (2005).

    Parameters
    ----------
    damping : float, default 10
        A bias baseline joins the mean with this weight, and stands in when nothing is co-rated.
    max_links : int, default 1000
        Each item keeps its gaps to this many items, those with the most common raters. Very wide
        data get shorter lists, so that cost stays linear in the ratings.
    """

    damping: float = positive(10.0)
    max_links: int = whole(1000)

    def learn(self, context: FitContext) -> RatingGaps:
        baseline = context.learn(BiasBaseline())
        n_links = list_length(context.data.ratings(ITEM), self.max_links)
        return context.encode_items(RatingGaps(baseline, n_links, self.damping))
