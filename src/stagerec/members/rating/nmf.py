"""Non-negative matrix factorization."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._kernels import nonnegative
from ...core.arrays import Codes, Floats, as_floats
from ...core.context import FitContext
from ...core.contract import Pairs, UserStates
from ...core.dataset import Batch
from ...core.padding import padded
from ...core.parameters import estimator, positive, real, whole
from ...core.records import stored
from ...core.rows import ITEM, USER, Rows, opposite
from ...core.runtime.threads import costed_ranges, run
from ...core.tables import Table
from ..shared.factors import Factors
from .history import IterativeModel, IterativePredictor, Monitor

FOLD_IN_STEPS = 200
LEAST_ROOM = 0.1  # below the mean, even if all ratings are equal
ROW_COST, RATINGS_PER_TASK = 10, 200_000


class NonnegativeFactors(Factors, IterativePredictor, saved_as="nonnegative-factors"):
    floor: float = stored("floor")  # what factors of zero predict
    prior: Floats = stored("prior")
    penalty: float = stored("penalty")
    damping: float = stored("damping")
    n_steps: int = stored("n_steps", default=FOLD_IN_STEPS)

    def encode(self, batch: Batch, users: UserStates) -> Table:
        factors = padded(np.tile(self.prior, (len(batch), 1)))
        other = padded(self.factors(opposite(batch.side), users))
        self.updater(batch.ratings, factors, other)(self.n_steps)
        return self.unpadded(factors)

    def unpadded(self, factors: Floats) -> Table:
        return Table(factors=factors[:, : len(self.prior)].copy())

    def updater(self, ratings: Rows, factors: Floats, other: Floats) -> Callable[[int], object]:
        """A function that takes some multiplicative steps on `factors`, in place."""
        values = np.maximum(ratings.values - np.float32(self.floor), 0)
        penalties = as_floats(self.damping + self.penalty * ratings.sums())
        prior = padded(self.prior[None])[0]
        ranges = costed_ranges(ratings.counts + ROW_COST, RATINGS_PER_TASK)

        def update(part: slice, n_steps: int) -> None:
            entries = ratings.span(part), ratings.indices, values, ratings.weights
            nonnegative.update_rows(*entries, other, prior, penalties[part], n_steps, factors[part])

        return lambda n_steps: run(lambda part: update(part, n_steps), ranges)

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        return super().predict(users, pairs) + np.float32(self.floor)

    def predict_block(self, users: UserStates, rows: Codes, n_items: int) -> Floats:
        return super().predict_block(users, rows, n_items) + np.float32(self.floor)


@estimator
class NMF(IterativeModel, saved_as="NMF"):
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

    def learn(self, context: FitContext) -> NonnegativeFactors:
        rng, data = context.rng(self.random_state), context.data
        floor = min(context.scale.bounds[0], -LEAST_ROOM)
        prior = np.full(self.rank, (-floor / self.rank) ** 0.5, np.float32)  # floor + m @ m = 0
        part = NonnegativeFactors(floor, prior, self.penalty, self.damping)
        users, items = (padded(prior * rng.uniform(0.5, 1.5, (n, self.rank))) for n in data.shape)
        update_items = part.updater(data.ratings(ITEM), items, users)
        update_users = part.updater(data.ratings(USER), users, items)
        monitor = Monitor(context)
        for _ in range(self.n_epochs):
            update_items(1)
            update_users(1)
            monitor.record(floor + monitor.scores(users, items))
        part = replace(part, items=part.unpadded(items), history=monitor.history())
        context.users[part] = part.unpadded(users)
        return part
