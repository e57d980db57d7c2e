"""Probabilistic matrix factorization."""

import numpy as np

from ...core.parameters import estimator, positive, whole
from ...core.part import Tables
from ...core.rows import ITEM, USER
from ...core.training import Batch, TrainingSet
from ..shared.factors import FactorModel, solve_rows


@estimator
class PMF(FactorModel):
    """Predicts `mean + p[u] @ q[i]`, the most probable factors under Gaussian noise and priors.

    Minimizes `sum (r - mean - p[u] @ q[i])^2 + penalty * (|p - m_p|^2 + |q - m_q|^2)` by
    alternating least squares. The prior means m are learned too, as in the adaptive priors of
    Salakhutdinov and Mnih (2008); they do the work of biases.

    Parameters
    ----------
    rank : int, default 10
    n_rounds : int, default 15
    penalty : float, default 12
        The variance of the noise over that of the priors.
    """

    rank: int = whole(10)
    n_rounds: int = whole(15)
    penalty: float = positive(12.0)

    def _fit(self, data: TrainingSet) -> None:
        # Orthogonal means predict the mean rating, and give each side a direction for its bias.
        self.prior_means_ = np.eye(2, self.rank, dtype=np.float32)
        noise = self._rng().standard_normal((data.shape[USER], self.rank), np.float32)
        self.tables_[USER] = {"factors": self.prior_means_[USER] + np.float32(0.1) * noise}
        rated = [data.rows(side).sums() > 0 for side in (USER, ITEM)]
        for _ in range(self.n_rounds):
            for side in (ITEM, USER):
                self._fit_side(side)
                self.prior_means_[side] = self.tables_[side]["factors"][rated[side]].mean(axis=0)
        super()._fit(data)  # under the final priors, which fold-in will use

    def _fit_rows(self, batch: Batch) -> Tables:
        other, mean = self.tables_[1 - batch.side]["factors"], self.prior_means_[batch.side]
        prior_mean = np.tile(mean, (len(batch.rows), 1))
        precision = self.penalty * np.eye(len(mean))
        return {"factors": solve_rows(batch.rows, other, precision, prior_mean=prior_mean).mean}
