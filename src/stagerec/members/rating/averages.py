"""The paper's three baselines."""

from typing import ClassVar

import numpy as np

from ...core.arrays import Floats, as_floats
from ...core.context import FitContext
from ...core.contract import Pairs, Predictor, UserStates
from ...core.dataset import Batch
from ...core.parameters import estimator, real
from ...core.records import stored
from ...core.rows import ITEM, USER
from ...core.tables import Table
from .base import Model


class GlobalMean(Predictor, saved_as="global-mean"):
    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        return np.zeros(len(pairs), np.float32)


class RowMeans(Predictor, saved_as="row-means"):
    side: int = stored("side")
    damping: float = stored("damping")

    def encode(self, batch: Batch, users: UserStates) -> Table:
        if batch.side != self.side:
            return Table()
        ratings = batch.ratings
        totals = np.maximum(ratings.sums() + self.damping, 1e-30)
        return Table(mean=as_floats(ratings.sums(ratings.values) / totals))

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        return self.table(self.side, users)["mean"][pairs.codes(self.side)]


class Constant(Model, saved_as="Constant"):
    """Predicts the mean of all ratings."""

    def learn(self, context: FitContext) -> Predictor:
        return GlobalMean()


@estimator
class _Average(Model):
    side: ClassVar[int]
    damping: float = real(0.0)

    def learn(self, context: FitContext) -> RowMeans:
        return context.encode_items(RowMeans(self.side, self.damping))


class UserAverage(_Average, saved_as="UserAverage"):
    """Predicts the user's mean rating.

    Parameters
    ----------
    damping : float, default 0
        Ratings at the global mean that are added to every user.
    """

    side = USER


class ItemAverage(_Average, saved_as="ItemAverage"):
    """Predicts the item's mean rating.

    Parameters
    ----------
    damping : float, default 0
        Ratings at the global mean that are added to every item.
    """

    side = ITEM
