"""The training error after each step of an iterative member, to judge its convergence by."""

import numpy as np
import pandas as pd

from ...core.arrays import Doubles, Floats, as_codes
from ...core.context import FitContext
from ...core.contract import Pairs, Predictor
from ...core.parameters import estimator
from ...core.records import stored
from ..shared.linalg import pair_products
from ..shared.subsets import capped, without_muted
from .base import Model

N_USERS, N_RATINGS = 128, 16  # watched, and of each of them


class Monitor:
    """Watches a fixed sample of the training ratings, which costs next to nothing."""

    def __init__(self, context: FitContext) -> None:
        ratings, self.scale = context.data.ratings(), context.scale
        rated = np.flatnonzero(ratings.sums())
        self.users = as_codes(rated[:: len(rated) // N_USERS + 1])
        self.rows = capped(without_muted(ratings.take(self.users)), N_RATINGS)
        self.pairs = Pairs(self.users[self.rows.owners()], self.rows.indices)
        self.errors: list[float] = []

    def scores(self, user_factors: Floats, item_factors: Floats) -> Floats:
        return pair_products(user_factors, item_factors, self.pairs.users, self.pairs.items)

    def record(self, predictions: Floats) -> None:
        errors = np.clip(predictions, *self.scale.bounds) - self.rows.values
        mean_square = np.average(errors**2, weights=self.rows.weights)
        self.errors.append(float(np.sqrt(mean_square)) * self.scale.spread)

    def record_order(self, scores: Floats) -> None:
        """For scores on no scale: record a linear fit to the ratings, with each user's mean."""
        rows = self.rows
        centred = scores - np.repeat(rows.sums(scores) / rows.sums(), rows.counts)
        means = np.repeat(rows.sums(rows.values) / rows.sums(), rows.counts)
        slope = rows.sums(centred * rows.values).sum() / (rows.sums(centred**2).sum() + 1e-30)
        self.record(means + slope * centred)

    def history(self) -> Doubles:
        return np.array(self.errors)


class IterativePredictor(Predictor):
    history: Doubles | None = stored("history", default=None, kw_only=True)


@estimator
class IterativeModel(Model):
    """A member that is fitted in epochs, rounds or sweeps."""

    @property
    def history_(self) -> pd.DataFrame:
        """The column train_rmse after each step, on a fixed sample of about 2,000 ratings."""
        predictor = self.fitted_predictor()
        assert isinstance(predictor, IterativePredictor)
        errors = np.zeros(0) if predictor.history is None else predictor.history
        return pd.DataFrame({"train_rmse": errors}, pd.RangeIndex(1, len(errors) + 1, name="step"))
