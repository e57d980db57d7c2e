"""Non-linear probabilistic matrix factorization."""

from dataclasses import replace

import numpy as np

from ....core.arrays import Codes, Doubles, Floats
from ....core.parameters import estimator, positive, whole
from ....core.part import Tables
from ....core.rows import ITEM, USER, Rows
from ....core.training import Batch, Pairs, TrainingSet
from ....model import Model
from ...shared.process_rows import Covariance, capped, predict_processes, solve_processes
from ..bias_baseline import BiasBaseline
from .latent_vectors import LEAST_NOISE, PIECE, Adam, likelihood_gradient

FIRST_VARIANCES = (0.4, 0.15, 0.6)  # radial term, constant term, noise
MIN_STEPS, RATINGS_PER_STEP = 4, 200_000  # in one epoch
START = 0.03  # the spread of the first vectors


@estimator
class NonlinearPMF(Model):
    """One Gaussian process per user, over item vectors that all users share.

    A user's ratings, less the item biases, have the covariance
    `s * exp(-|x[i] - x[j]|^2) + c + noise`, and the prediction is the posterior mean. The vectors
    x and the three variances maximize the log marginal likelihood minus `penalty * |x|^2 / 2`,
    by stochastic gradient ascent (Lawrence and Urtasun 2009). While learning, long rows count as
    several independent short ones.

    Parameters
    ----------
    rank : int, default 16
    n_epochs : int, default 10
    learning_rate : float, default 0.05
        About the size of the first steps; it falls linearly towards zero.
    penalty : float, default 70
    max_ratings : int, default 500
        Predictions use at most this many of a user's ratings.
    """

    rank: int = whole(16)
    n_epochs: int = whole(10)
    learning_rate: float = positive(0.05)
    penalty: float = positive(70.0)
    max_ratings: int = whole(500)

    def _fit(self, data: TrainingSet) -> None:
        self.baseline_ = BiasBaseline()._fitted_to(data)
        self.variances_ = np.array(FIRST_VARIANCES)
        vectors = np.zeros((data.shape[ITEM], self.rank), np.float32)
        rated = np.flatnonzero(data.item_counts).astype(np.int32)
        self.variances_ = self._ascend(data.by_user, vectors, rated, learn_variances=True)
        self.tables_[ITEM] = {"vectors": vectors}
        self._fit_side(USER)

    def _fit_rows(self, batch: Batch) -> Tables:
        vectors = self.tables_[ITEM]["vectors"]
        if batch.side == USER:
            rows = capped(self._centred(batch.rows), self.max_ratings)
            solved = solve_processes(rows, vectors, self._covariance(), self.variances_[2])
            return {"solved": solved}
        vectors, rated = vectors.copy(), batch.codes[batch.rows.counts > 0]
        if len(rated):  # a sample of each rater's other ratings is enough to place an item
            raters = self.data_.by_user.take(np.unique(batch.rows.indices))
            chances = PIECE / raters.counts[raters.owners()]
            sampled = self._rng().random(len(chances)) < chances
            raters = raters.keep(sampled | np.isin(raters.indices, rated))
            self._ascend(raters, vectors, rated, learn_variances=False)
        return {"vectors": vectors[batch.codes]}

    def _ascend(self, rows: Rows, vectors: Floats, free: Codes, learn_variances: bool) -> Doubles:
        """Learn the `free` rows of `vectors` in place, and return the variances."""
        rng, rows, variances = self._rng(), self._centred(rows), self.variances_
        # Vectors that are all zero have no gradient.
        vectors[free] += rng.normal(0, START, (len(free), vectors.shape[1]))
        n_steps = min(max(MIN_STEPS, len(rows.indices) // RATINGS_PER_STEP), len(rows))
        for_vectors, for_variances = Adam(), Adam()
        for epoch in range(self.n_epochs):
            rate = self.learning_rate * (1 - epoch / self.n_epochs)
            for users in np.array_split(rng.permutation(len(rows)).astype(np.int32), n_steps):
                by_vectors, by_variances = likelihood_gradient(rows, users, vectors, variances, rng)
                gradient = n_steps * by_vectors[free] - self.penalty * vectors[free]
                vectors[free] += rate * for_vectors.step(gradient)
                if learn_variances:
                    variances = variances * np.exp(rate * for_variances.step(by_variances))
                    variances = np.clip(variances, LEAST_NOISE, 10)
        return variances

    def _centred(self, rows: Rows) -> Rows:
        """Users' ratings less the item biases, without those that weigh nothing."""
        biases = self.baseline_.tables_[ITEM]["bias"]
        rows = replace(rows, values=rows.values - biases[rows.indices], times=None)
        return rows if rows.weights is None else rows.keep(rows.weights > 0)

    def _covariance(self) -> Covariance:
        return Covariance(self.variances_[0], self.variances_[1], smooth=True)

    def _predict(self, pairs: Pairs) -> Floats:
        solved, vectors = self.tables_[USER]["solved"], self.tables_[ITEM]["vectors"]
        biases: Floats = self.baseline_.tables_[ITEM]["bias"][pairs.items]
        rest = predict_processes(solved, vectors, self._covariance(), pairs.users, pairs.items)
        return biases + rest
