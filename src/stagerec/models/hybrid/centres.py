"""The point that each row's penalty pulls towards, learned from features and the rating graph."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from ..._kernels.arrays import Floats, Mask
from ...data.rows import Rows
from ...data.storable import Storable
from ...data.training import Batch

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


def graph_links(rows: Rows) -> Any:
    """The sparse matrix S that says who rated what, each row over the root of its count."""
    links = np.repeat(np.maximum(rows.sums(), 1).astype(np.float32) ** -0.5, rows.counts)
    return rows.matrix(links if rows.weights is None else links * rows.weights)


def fit_graph(rows: Rows, factors: Floats, weights: Floats, start: Floats) -> Floats:
    """Step from `start` towards the A that minimizes `sum weights |factors - S A|^2 + |A|^2`."""
    links, weights = graph_links(rows), weights[:, None]

    def normal(flat: Any) -> Any:
        graph = flat.reshape(start.shape)
        return (links.T @ (weights * (links @ graph)) + graph).ravel()

    operator = LinearOperator(shape=(start.size, start.size), matvec=normal, dtype=np.float32)
    target = (links.T @ (weights * factors)).ravel()
    graph, _ = cg(operator, target, start.ravel(), maxiter=GRAPH_STEPS)
    return np.asarray(graph, np.float32).reshape(start.shape)
