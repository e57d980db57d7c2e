"""The point that each row's penalty pulls towards, learned from features and the rating graph."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from ....core.arrays import Floats, Mask
from ....core.rows import Rows
from ....core.storable import Storable
from ....core.training import Batch, TrainingSet
from ...shared.linalg import sparse_product

GRAPH_STEPS = 6
FEATURE_DAMPING = 20.0  # in rows of average weight


@dataclass(eq=False, repr=False)
class FeatureMap(Storable):
    """A linear map from one side's features to its learned columns."""

    used: Mask
    slopes: Floats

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


def fit_graph(data: TrainingSet, factors: Floats, weights: Floats, start: Floats) -> Floats:
    """Step from `start` towards the A that minimizes `sum weights |factors - S A|^2 + |A|^2`."""
    scales = weights[:, None] * _row_scales(data.by_user)

    def to_items(table: Floats) -> Floats:
        return sparse_product(data.by_item, scales * table, data.by_item.weights).ravel()

    def normal(flat: Any) -> Any:
        return to_items(graph_factors(data.by_user, flat.reshape(start.shape))) + flat

    operator = LinearOperator(shape=(start.size, start.size), matvec=normal, dtype=np.float32)
    graph, _ = cg(operator, to_items(factors), start.ravel(), maxiter=GRAPH_STEPS)
    return np.asarray(graph, np.float32).reshape(start.shape)


def _row_scales(users: Rows) -> Floats:
    return np.asarray(np.maximum(users.sums(), 1)[:, None] ** -0.5, np.float32)
