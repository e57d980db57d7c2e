"""Groups of features whose steps can be scored together."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._kernels import scoring
from ..core.arrays import Codes, Floats
from ..core.padding import padded
from ..core.runtime.threads import run
from .losses import Loss


class Candidates(Protocol):
    """Features that can be scored together."""

    def sums(self, loss: Loss) -> tuple[Floats, Floats]:
        """N = sum h g gradient and D = sum h^2 g^2 curvature, each (features, basis functions)."""

    def feature(self, k: int) -> Floats:
        """The value of feature k on every row."""


@dataclass
class OneSided:
    """Features of one entity of each row, such as its user: `values[k, entities]`.

    Summing per entity first is exact, and costs rows + features x entities, not their product.
    """

    values: Floats
    entities: Codes

    def sums(self, loss: Loss) -> tuple[Floats, Floats]:
        numerators, denominators = loss.entity_sums(self.entities, self.values.shape[1])
        return self.values @ numerators, self.values**2 @ denominators

    def feature(self, k: int) -> Floats:
        feature: Floats = self.values[k].take(self.entities)
        return feature


def constant_feature(n_rows: int) -> OneSided:
    return OneSided(np.ones((1, 1), np.float32), np.zeros(n_rows, np.int32))


@dataclass
class Product:
    """Feature k of `left` times feature k of `right`, scored by the literal loop over rows."""

    left: OneSided
    right: OneSided

    def sums(self, loss: Loss) -> tuple[Floats, Floats]:
        n = len(self.left.values)
        left, right = (padded(side.values.T) for side in (self.left, self.right))

        def part(rows: slice) -> Floats:
            out = np.zeros((2, loss.n_basis, left.shape[1]), np.float32)
            scoring.product_sums(
                left,
                right,
                self.left.entities[rows],
                self.right.entities[rows],
                loss.basis[rows],
                loss.squares[rows],
                loss.gradients[rows],
                out,
            )
            return out

        numerators, denominators = np.asarray(sum(run(part, loss.tasks)))
        return numerators.T[:n], denominators.T[:n]

    def feature(self, k: int) -> Floats:
        return self.left.feature(k) * self.right.feature(k)
