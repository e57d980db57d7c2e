"""Nearest neighbours among items or among users."""

from dataclasses import replace

from ...core.arrays import Floats
from ...core.parameters import choice, estimator, positive, real, whole
from ...core.part import Tables
from ...core.rows import ITEM, USER
from ...core.training import Batch, Pairs, TrainingSet
from ...model import Model
from ..shared.links import linked_sums, list_length, strongest_links
from .bias_baseline import BiasBaseline


@estimator
class Neighbours(Model):
    """Corrects a bias baseline by its residuals on the most similar items, or users.

    With e the residuals and j the nearest items that the user has rated, predicts
    `baseline + sum s[i, j] e[u, j] / (sum s[i, j] + damping)`. The similarity s is the
    correlation of the residuals of n common raters, times `n / (n + shrinkage)`.
    After Koren (2010), "Factor in the neighbors".

    Parameters
    ----------
    side : {"item", "user"}, default "item"
    n_neighbours : int, default 30
    shrinkage : float, default 400
    damping : float, default 0.1
    max_links : int, default 500
        Neighbours are sought among this many most similar items. Very wide data get shorter
        lists, drawn from the most rated items, so that cost stays linear in the ratings.
    """

    side: str = choice("item", "user")
    n_neighbours: int = whole(30)
    shrinkage: float = real(400.0)
    damping: float = positive(0.1)
    max_links: int = whole(500)

    def _fit(self, data: TrainingSet) -> None:
        self.baseline_ = BiasBaseline()._fitted_to(data)
        self.side_ = ITEM if self.side == "item" else USER
        self.n_links_ = list_length(data.rows(self.side_), self.max_links)
        self._fit_side(1 - self.side_)
        self._fit_side(self.side_)

    def _fit_rows(self, batch: Batch) -> Tables:
        residuals = replace(self.baseline_._residuals(batch), times=None)
        if batch.side != self.side_:
            return {"residuals": residuals}
        raters = self.tables_[1 - self.side_]["residuals"]
        return strongest_links(residuals, raters, self.n_links_, self.shrinkage)

    def _predict(self, pairs: Pairs) -> Floats:
        lists, raters = self.tables_[self.side_], self.tables_[1 - self.side_]["residuals"]
        limit = min(self.n_neighbours, self.n_links_)
        sums, totals = linked_sums(lists, self.side_, raters, pairs, limit)
        return self.baseline_._predict(pairs) + sums / (totals + self.damping)
