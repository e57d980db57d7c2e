"""Probabilistic matrix factorization."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.context import FitContext
from ...core.contract import UserStates
from ...core.dataset import Batch
from ...core.parameters import estimator, positive, whole
from ...core.records import stored
from ...core.rows import ITEM, SIDES, USER, opposite
from ...core.tables import Table
from ..shared.factors import Factors, solve_rows
from .history import IterativeModel, IterativePredictor, Monitor

START = 0.1  # the spread of the first user factors


class ProbableFactors(Factors, IterativePredictor, saved_as="probable-factors"):
    prior_means: Floats = stored("prior_means")  # a row for each side
    penalty: float = stored("penalty")

    def encode(self, batch: Batch, users: UserStates) -> Table:
        return Table(factors=self.solve(batch, self.factors(opposite(batch.side), users)))

    def solve(self, batch: Batch, other: Floats) -> Floats:
        means = np.tile(self.prior_means[batch.side], (len(batch), 1))
        precision = self.penalty * np.eye(means.shape[1])
        return solve_rows(batch.ratings, other, precision, prior_mean=means).mean


@estimator
class PMF(IterativeModel, saved_as="PMF"):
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

    def learn(self, context: FitContext) -> ProbableFactors:
        data, rng = context.data, context.rng(self.random_state)
        # Orthogonal means predict the mean rating, and give each side a direction for its bias.
        means = np.eye(2, self.rank, dtype=np.float32)
        part = ProbableFactors(means, self.penalty)
        noise = rng.standard_normal((data.shape[USER], self.rank), np.float32)
        factors = {USER: means[USER] + np.float32(START) * noise}
        rated = [data.ratings(side).sums() > 0 for side in SIDES]
        monitor = Monitor(context)
        for _ in range(self.n_rounds):
            for side in (ITEM, USER):
                factors[side] = part.solve(data.batch(side), factors[opposite(side)])
                means[side] = factors[side][rated[side]].mean(axis=0)
            monitor.record(monitor.scores(factors[USER], factors[ITEM]))
        # Once more under the final priors, which the users and fold-in will have too.
        items = Table(factors=part.solve(data.audiences(), factors[USER]))
        return replace(part, items=items, history=monitor.history())
