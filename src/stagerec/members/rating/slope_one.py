"""Weighted Slope One."""

from ...core.arrays import Floats
from ...core.parameters import estimator, positive, whole
from ...core.part import Tables
from ...core.rows import ITEM
from ...core.training import Batch, Pairs, TrainingSet
from ...model import Model
from ..shared.links import linked_sums, list_length, strongest_links
from .bias_baseline import BiasBaseline


@estimator
class SlopeOne(Model):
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

    def _fit(self, data: TrainingSet) -> None:
        self.baseline_ = BiasBaseline()._fitted_to(data)
        self.n_links_ = list_length(data.by_item, self.max_links)
        self._fit_side(ITEM)

    def _fit_rows(self, batch: Batch) -> Tables:
        if batch.side != ITEM:
            return {}
        return strongest_links(batch.rows, self.data_.by_user, self.n_links_, shrinkage=None)

    def _predict(self, pairs: Pairs) -> Floats:
        lists, ratings = self.tables_[ITEM], self.data_.by_user
        sums, totals = linked_sums(lists, ITEM, ratings, pairs, self.n_links_)
        sums += self.damping * self.baseline_._predict(pairs)
        return sums / (totals + self.damping)
