"""Non-negative matrix factorization."""

from collections.abc import Callable

import numpy as np

from ..._kernels import nonnegative
from ...core.arrays import Codes, Floats
from ...core.padding import padded
from ...core.parameters import estimator, positive, real, whole
from ...core.part import Tables
from ...core.rows import ITEM, USER, Rows
from ...core.threads import costed_ranges, run
from ...core.training import Batch, Pairs, TrainingSet
from ..shared.factors import FactorModel

FOLD_IN_STEPS = 200


@estimator
class NMF(FactorModel):
    """Predicts `lowest rating + p[u] @ q[i]` with non-negative factors.

    Minimizes the squared error on the observed ratings plus `(damping + penalty * n) * |p - m|^2`
    for each user with n ratings, and likewise for each item, where the constant vector m gives
    the mean rating. Fitted by the multiplicative updates of Lee and Seung (2001).

    Parameters
    ----------
    rank : int, default 16
    n_epochs : int, default 100
    penalty : float, default 0.04
    damping : float, default 6
    """

    rank: int = whole(16)
    n_epochs: int = whole(100)
    penalty: float = real(0.04)
    damping: float = positive(6.0)

    def _fit(self, data: TrainingSet) -> None:
        rng = self._rng()
        self.floor_ = min(data.scale.bounds[0], -0.1)  # leaves room even if all ratings are equal
        self.prior_ = np.full(self.rank, (-self.floor_ / self.rank) ** 0.5, np.float32)
        factors = [padded(self.prior_ * rng.uniform(0.5, 1.5, (n, self.rank))) for n in data.shape]
        updates = [self._updater(data.rows(s), factors[s], factors[1 - s]) for s in (ITEM, USER)]
        for _ in range(self.n_epochs):
            for update in updates:
                update(1)
        for side in (USER, ITEM):
            self.tables_[side] = {"factors": factors[side][:, : self.rank].copy()}

    def _fit_rows(self, batch: Batch) -> Tables:
        factors = padded(np.tile(self.prior_, (len(batch.rows), 1)))
        other = padded(self.tables_[1 - batch.side]["factors"])
        self._updater(batch.rows, factors, other)(FOLD_IN_STEPS)
        return {"factors": factors[:, : len(self.prior_)].copy()}

    def _updater(self, rows: Rows, factors: Floats, other: Floats) -> Callable[[int], object]:
        """A function that takes some steps on `factors`, in place."""
        values = np.maximum(rows.values - np.float32(self.floor_), 0)
        penalties = (self.damping + self.penalty * rows.sums()).astype(np.float32)
        prior = padded(self.prior_[None])[0]
        ranges = costed_ranges(rows.counts + 10, 200_000)

        def update(part: slice, n_steps: int) -> None:
            ratings = rows.span(part), rows.indices, values, rows.weights
            nonnegative.update_rows(*ratings, other, prior, penalties[part], n_steps, factors[part])

        return lambda n_steps: run(lambda part: update(part, n_steps), ranges)

    def _predict(self, pairs: Pairs) -> Floats:
        return super()._predict(pairs) + np.float32(self.floor_)

    def _predict_block(self, users: Codes) -> Floats:
        return super()._predict_block(users) + np.float32(self.floor_)
