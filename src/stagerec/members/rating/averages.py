"""The paper's three baselines."""

from typing import ClassVar

import numpy as np

from ...core.arrays import Floats
from ...core.parameters import estimator, real
from ...core.part import Tables
from ...core.rows import ITEM, USER
from ...core.training import Batch, Pairs
from ...model import Model


class Constant(Model):
    """Predicts the mean of all ratings."""

    def _predict(self, pairs: Pairs) -> Floats:
        return np.zeros(len(pairs), np.float32)


@estimator
class _Average(Model):
    side: ClassVar[int]
    damping: float = real(0.0)

    def _fit_rows(self, batch: Batch) -> Tables:
        if batch.side != self.side:
            return {}
        rows = batch.rows
        mean = rows.sums(rows.values) / np.maximum(rows.sums() + self.damping, 1e-30)
        return {"mean": mean.astype(np.float32)}

    def _predict(self, pairs: Pairs) -> Floats:
        mean: Floats = self.tables_[self.side]["mean"]
        return mean[pairs.codes(self.side)]


class UserAverage(_Average):
    """Predicts the user's mean rating.

    Parameters
    ----------
    damping : float, default 0
        Ratings at the global mean that are added to every user.
    """

    side = USER


class ItemAverage(_Average):
    """Predicts the item's mean rating.

    Parameters
    ----------
    damping : float, default 0
        Ratings at the global mean that are added to every item.
    """

    side = ITEM
