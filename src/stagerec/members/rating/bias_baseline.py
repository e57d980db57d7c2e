"""A mean plus a user and an item offset."""

import numpy as np

from ...core.arrays import Floats, as_floats
from ...core.context import FitContext
from ...core.contract import Pairs, Predictor, UserStates
from ...core.dataset import Batch
from ...core.parameters import estimator, positive, whole
from ...core.records import stored
from ...core.rows import USER, Rows, opposite
from ...core.tables import Table
from .base import Model


class Biases(Predictor, saved_as="biases"):
    damping: float = stored("damping")

    def encode(self, batch: Batch, users: UserStates) -> Table:
        ratings, others = batch.ratings, self.table(opposite(batch.side), users)["bias"]
        residuals = ratings.values - others.take(ratings.indices)
        return Table(bias=as_floats(ratings.sums(residuals) / (ratings.sums() + self.damping)))

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        return as_floats(users[self]["bias"][pairs.users] + self.items["bias"][pairs.items])

    def residuals(self, batch: Batch, users: UserStates) -> Rows:
        """The batch's ratings minus their predictions."""
        ratings = batch.ratings
        own = np.repeat(self.table(batch.side, users)["bias"][batch.codes], ratings.counts)
        others = self.table(opposite(batch.side), users)["bias"].take(ratings.indices)
        return ratings.with_values(ratings.values - own - others)


@estimator
class BiasBaseline(Model, saved_as="BiasBaseline"):
    """Predicts `mean + a[u] + b[i]`, fitted by alternating ridge regressions.

    Minimizes `sum (r - mean - a[u] - b[i])^2 + damping * (|a|^2 + |b|^2)`.

    Parameters
    ----------
    damping : float, default 4
    n_rounds : int, default 4
    """

    damping: float = positive(4.0)
    n_rounds: int = whole(4)

    def learn(self, context: FitContext) -> Biases:
        biases = Biases(self.damping)
        context.users[biases] = Table(bias=np.zeros(context.data.shape[USER], np.float32))
        for _ in range(self.n_rounds):
            biases = context.encode_items(biases)
            context.encode_users(biases)
        return biases
