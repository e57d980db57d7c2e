"""Non-linear probabilistic matrix factorization."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....core.arrays import Codes, Doubles, Floats, as_floats
from ....core.context import FitContext
from ....core.contract import Pairs, UserStates
from ....core.dataset import Audiences, Histories
from ....core.parameters import estimator, positive, whole
from ....core.records import stored, stored_input
from ....core.rows import Rows
from ....core.tables import Table
from ...shared.process_rows import Covariance, predict_processes, solve_processes
from ...shared.subsets import capped, without_muted
from ..bias_baseline import BiasBaseline, Biases
from ..history import IterativeModel, IterativePredictor, Monitor
from . import constants
from .latent_vectors import Adam, likelihood_gradient


class LatentProcesses(IterativePredictor, saved_as="latent-processes"):
    baseline: Biases = stored_input("baseline")
    variances: Doubles = stored("variances")  # radial term, constant term, noise
    max_ratings: int = stored("max_ratings")
    n_epochs: int = stored("n_epochs")  # this and the rest are to place new items
    learning_rate: float = stored("learning_rate")
    penalty: float = stored("penalty")
    seed: int = stored("seed")

    def encode_users(self, histories: Histories, users: UserStates) -> Table:
        rows, noise = capped(self._centred(histories.ratings), self.max_ratings), self.variances[-1]
        return Table(solved=solve_processes(rows, self.items["vectors"], self._covariance(), noise))

    def encode_items(self, audiences: Audiences, users: UserStates) -> Table:
        vectors, rated = self.items["vectors"].copy(), audiences.codes[audiences.ratings.counts > 0]
        if len(rated):  # a sample of each rater's other ratings is enough to place an item
            raters = audiences.data.ratings().take(np.unique(audiences.ratings.indices))
            chances = constants.PIECE / raters.counts[raters.owners()]
            sampled = np.random.default_rng(self.seed).random(len(chances)) < chances
            raters = raters.keep(sampled | np.isin(raters.indices, rated))
            for _ in self.ascend(raters, vectors, rated, learn_variances=False):
                pass
        return Table(vectors=vectors[audiences.codes])

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        solved, vectors = users[self].rows("solved"), self.items["vectors"]
        rest = predict_processes(solved, vectors, self._covariance(), pairs.users, pairs.items)
        return as_floats(self.baseline.items["bias"][pairs.items] + rest)

    def ascend(
        self, rows: Rows, vectors: Floats, free: Codes, learn_variances: bool
    ) -> Iterator[Doubles]:
        """Learn the `free` rows of `vectors` in place, and yield the variances after each epoch."""
        rng, rows, variances = np.random.default_rng(self.seed), self._centred(rows), self.variances
        # Vectors that are all zero have no gradient.
        vectors[free] += rng.normal(0, constants.START, (len(free), vectors.shape[1]))
        n_steps = max(constants.MIN_STEPS, len(rows.indices) // constants.RATINGS_PER_STEP)
        n_steps = min(n_steps, len(rows))
        for_vectors, for_variances = Adam(), Adam()
        for epoch in range(self.n_epochs):
            rate = self.learning_rate * (1 - epoch / self.n_epochs)
            for users in np.array_split(rng.permutation(len(rows)).astype(np.int32), n_steps):
                by_vectors, by_variances = likelihood_gradient(rows, users, vectors, variances, rng)
                gradient = n_steps * by_vectors[free] - self.penalty * vectors[free]
                vectors[free] += rate * for_vectors.step(gradient)
                if learn_variances:
                    variances = variances * np.exp(rate * for_variances.step(by_variances))
                    variances = np.clip(variances, constants.LEAST_NOISE, constants.MOST_VARIANCE)
            yield variances

    def _centred(self, rows: Rows) -> Rows:
        """Users' ratings less the item biases, without those that weigh nothing."""
        biases = self.baseline.items["bias"]
        rows = replace(rows, values=rows.values - biases[rows.indices], times=None)
        return without_muted(rows)

    def _covariance(self) -> Covariance:
        height, constant, _ = self.variances
        return Covariance(height, constant, smooth=True)


@estimator
class NonlinearPMF(IterativeModel, saved_as="NonlinearPMF"):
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

    def learn(self, context: FitContext) -> LatentProcesses:
        part = LatentProcesses(
            context.learn(BiasBaseline()),
            np.array(constants.FIRST_VARIANCES),
            self.max_ratings,
            self.n_epochs,
            self.learning_rate,
            self.penalty,
            context.seed_of(self.random_state),
        )
        ratings = context.data.ratings()
        vectors = np.zeros((ratings.n_columns, self.rank), np.float32)
        rated = np.flatnonzero(ratings.column_counts()).astype(np.int32)
        monitor = Monitor(context)
        watched = context.data.histories(monitor.users)
        pairs = Pairs(monitor.rows.owners(), monitor.rows.indices)
        for variances in part.ascend(ratings, vectors, rated, learn_variances=True):
            part = replace(part, variances=variances, items=Table(vectors=vectors))
            monitor.record(part.predict({part: part.encode_users(watched, {})}, pairs))
        return replace(part, history=monitor.history())
