"""What a stagewise search lowers: a loss over held-out rows, seen through its derivatives."""

import numpy as np

from .._kernels import scoring
from ..core.arrays import Array, Codes, Floats, Mask
from ..core.runtime.threads import even_ranges, run

ROWS_PER_TASK = 1 << 17


class Loss:
    """A loss of one score per row, to which terms `beta * h * g` are added.

    The feature h comes from the search, and g is a column of `basis`. A subclass keeps the
    derivatives current, and makes them zero on its validation rows, which only measure a step.

    Attributes
    ----------
    gradients : ndarray
        Minus the first derivative in each row's score.
    basis, squares : ndarray
        g, and g^2 times the second derivative, each padded to a width that the kernels take.
    """

    gradients: Floats

    def set_basis(self, basis: Floats, curvatures: Floats) -> None:
        self.n_basis, self.tasks = basis.shape[1], even_ranges(len(basis), ROWS_PER_TASK)
        self.columns = np.ascontiguousarray(basis.T)
        self.basis = np.ascontiguousarray(np.pad(basis, [(0, 0), (0, -self.n_basis % 4)]))
        self.squares = self.basis**2 * curvatures[:, None]
        self._square_sums: dict[int, tuple[Codes, Floats]] = {}

    def step(self, feature: Floats, column: int, beta: float) -> None:
        """Add a term to the scores."""
        raise NotImplementedError

    def validation_error(self) -> float:
        raise NotImplementedError

    def solve(self, numerators: Array, denominators: Array) -> tuple[Array, Array]:
        """Newton's step for each term, and twice what it lowers the penalized loss by."""
        betas = numerators / denominators
        return betas, betas * numerators

    def entity_sums(self, entities: Codes, n: int) -> tuple[Floats, Floats]:
        """Sums of `g * gradient` and of `squares` over the rows of each of `n` entities."""

        def summed(table: Floats, factors: Floats) -> Floats:
            def part(rows: slice) -> Floats:
                out = np.zeros((n, table.shape[1]), np.float32)
                scoring.entity_sums(entities[rows], table[rows], factors[rows], out)
                return out

            return np.asarray(sum(run(part, self.tasks)))[:, : self.n_basis]

        if id(entities) not in self._square_sums:  # they hold until the basis is set again
            squares = summed(self.squares, np.ones_like(self.gradients))
            self._square_sums[id(entities)] = entities, squares
        return summed(self.basis, self.gradients), self._square_sums[id(entities)][1]


class SquaredLoss(Loss):
    """`sum weights * residuals^2 / 2`, for which Newton's step is exact (eq. 12)."""

    def __init__(self, basis: Floats, residuals: Floats, weights: Floats, validation: Mask) -> None:
        self.weights, self.validation_weights = weights * ~validation, weights * validation
        self.residuals = residuals.astype(np.float32)
        self.gradients = self.weights * self.residuals
        self.set_basis(basis, self.weights)

    def step(self, feature: Floats, column: int, beta: float) -> None:
        self.residuals -= beta * feature * self.columns[column]
        self.gradients = self.weights * self.residuals

    def validation_error(self) -> float:
        """The RMSE."""
        total = float((self.validation_weights * self.residuals**2).sum(dtype=np.float64))
        return float(np.sqrt(total / max(float(self.validation_weights.sum()), 1e-30)))
