"""The point that each row's penalty pulls towards, learned from features and the rating graph."""

from typing import Self

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from ....core.arrays import Floats, Mask
from ....core.dataset import Batch, Dataset
from ....core.records import Record, stored
from ....core.rows import ITEM, USER, Rows
from ...shared.linalg import sparse_product
from .constants import FEATURE_DAMPING, GRAPH_STEPS


class FeatureMap(Record, saved_as="feature-map"):
    """A linear map from one side's features to its learned columns."""

    used: Mask = stored("used")
    slopes: Floats = stored("slopes")

    @classmethod
    def fit(cls, features: Floats, used: Mask, targets: Floats, weights: Floats) -> Self:
        """The ridge regression of `targets` on the `used` columns of `features`."""
        design = features[:, used].astype(np.float64)
        weighted = design.T * (weights / weights[weights > 0].mean())
        normal = weighted @ design + FEATURE_DAMPING * np.eye(len(weighted))
        return cls(used, linalg.solve(normal, weighted @ targets).astype(np.float32))

    def __call__(self, batch: Batch) -> Floats:
        return batch.features[:, self.used] @ self.slopes


def graph_factors(users: Rows, graph: Floats) -> Floats:
    """S A, where S says who rated what, each row over the root of its count."""
    return _row_scales(users) * sparse_product(users, graph, users.weights)


def fit_graph(data: Dataset, factors: Floats, weights: Floats, start: Floats) -> Floats:
    """Step from `start` towards the A that minimizes `sum weights |factors - S A|^2 + |A|^2`."""
    by_user, by_item = data.ratings(USER), data.ratings(ITEM)
    scales = weights[:, None] * _row_scales(by_user)

    def to_items(table: Floats) -> Floats:
        return sparse_product(by_item, scales * table, by_item.weights).ravel()

    def normal(flat: Floats) -> Floats:
        return to_items(graph_factors(by_user, flat.reshape(start.shape))) + flat

    operator = LinearOperator(shape=(start.size, start.size), matvec=normal, dtype=np.float32)
    graph, _ = cg(operator, to_items(factors), start.ravel(), maxiter=GRAPH_STEPS)
    return np.asarray(graph, np.float32).reshape(start.shape)


def _row_scales(users: Rows) -> Floats:
    return np.asarray(np.maximum(users.sums(), 1)[:, None] ** -0.5, np.float32)
