"""A mean plus a user and an item offset."""

import numpy as np

from ...core.arrays import Floats
from ...core.parameters import estimator, positive, whole
from ...core.part import Tables
from ...core.rows import ITEM, USER, Rows
from ...core.training import Batch, Pairs, TrainingSet
from ...model import Model


@estimator
class BiasBaseline(Model):
    """Predicts `mean + a[u] + b[i]`, fitted by alternating ridge regressions.

    Minimizes `sum (r - mean - a[u] - b[i])^2 + damping * (|a|^2 + |b|^2)`.

    Parameters
    ----------
    damping : float, default 4
    n_rounds : int, default 4
    """

    damping: float = positive(4.0)
    n_rounds: int = whole(4)

    def _fit(self, data: TrainingSet) -> None:
        self.tables_[USER] = {"bias": np.zeros(data.shape[USER], np.float32)}
        for _ in range(self.n_rounds):
            super()._fit(data)

    def _fit_rows(self, batch: Batch) -> Tables:
        rows = batch.rows
        residuals = rows.values - self.tables_[1 - batch.side]["bias"].take(rows.indices)
        return {"bias": (rows.sums(residuals) / (rows.sums() + self.damping)).astype(np.float32)}

    def _predict(self, pairs: Pairs) -> Floats:
        users: Floats = self.tables_[USER]["bias"][pairs.users]
        items: Floats = self.tables_[ITEM]["bias"][pairs.items]
        return users + items

    def _residuals(self, batch: Batch) -> Rows:
        """The batch's ratings minus their predictions."""
        rows = batch.rows
        own = np.repeat(self.tables_[batch.side]["bias"][batch.codes], rows.counts)
        other = self.tables_[1 - batch.side]["bias"].take(rows.indices)
        return rows.with_values(rows.values - own - other)
