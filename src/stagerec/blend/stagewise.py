"""Forward stagewise least squares over features that are drawn afresh at each stage (eq. 12)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .._kernels import scoring
from ..core.arrays import Codes, Doubles, Floats, Mask
from ..core.padding import padded
from ..core.threads import even_ranges, run
from .progress import progress

ROWS_PER_TASK = 1 << 17


class Problem:
    """Fit `residuals` by terms `beta * h * g`, with h a feature and g a column of `basis`.

    Rows marked `validation` have no say in any step; they only measure it.
    """

    def __init__(self, basis: Floats, residuals: Floats, weights: Floats, validation: Mask) -> None:
        self.weights, self.validation_weights = weights * ~validation, weights * validation
        self.residuals = residuals.astype(np.float32)
        self.weighted_residuals = self.weights * self.residuals
        self.tasks = even_ranges(len(basis), ROWS_PER_TASK)
        self._set_basis(basis)

    def _set_basis(self, basis: Floats) -> None:
        self.n_basis = basis.shape[1]
        self.columns = np.ascontiguousarray(basis.T)
        self.basis = np.ascontiguousarray(np.pad(basis, [(0, 0), (0, -self.n_basis % 4)]))
        self.squares = self.basis**2 * self.weights[:, None]
        self._square_sums: dict[int, tuple[Codes, Floats]] = {}

    def solve(self, numerators: Any, denominators: Any) -> tuple[Any, Any]:
        """The best steps, and how much each lowers the penalized squared error."""
        betas = numerators / denominators
        return betas, betas * numerators

    def step(self, feature: Floats, column: int, beta: float) -> None:
        self.residuals -= beta * feature * self.columns[column]
        self.weighted_residuals = self.weights * self.residuals

    def validation_error(self) -> float:
        total = float((self.validation_weights * self.residuals**2).sum(dtype=np.float64))
        return float(np.sqrt(total / max(float(self.validation_weights.sum()), 1e-30)))

    def entity_sums(self, entities: Codes, n: int) -> tuple[Floats, Floats]:
        """Sums of w g e and of w g^2 over the rows of each of `n` entities."""

        def summed(table: Floats, factors: Floats) -> Floats:
            def part(rows: slice) -> Floats:
                out = np.zeros((n, table.shape[1]), np.float32)
                scoring.entity_sums(entities[rows], table[rows], factors[rows], out)
                return out

            return np.asarray(sum(run(part, self.tasks)))[:, : self.n_basis]

        if id(entities) not in self._square_sums:  # they never change
            squares = summed(self.squares, np.ones_like(self.weights))
            self._square_sums[id(entities)] = entities, squares
        return summed(self.basis, self.weighted_residuals), self._square_sums[id(entities)][1]


class Candidates(Protocol):
    """Features that can be scored together."""

    def sums(self, problem: Problem) -> tuple[Floats, Floats]:
        """N = sum w h g e and D = sum w h^2 g^2, each (features, basis functions)."""

    def feature(self, k: int) -> Floats:
        """The value of feature k on every row."""


@dataclass
class OneSided:
    """Features of one entity of each row, such as its user: `values[k, entities]`.

    Summing per entity first is exact, and costs rows + features x entities, not their product.
    """

    values: Floats
    entities: Codes

    def sums(self, problem: Problem) -> tuple[Floats, Floats]:
        numerators, denominators = problem.entity_sums(self.entities, self.values.shape[1])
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

    def sums(self, problem: Problem) -> tuple[Floats, Floats]:
        n = len(self.left.values)
        left, right = (padded(side.values.T) for side in (self.left, self.right))

        def part(rows: slice) -> Floats:
            out = np.zeros((2, problem.n_basis, left.shape[1]), np.float32)
            scoring.product_sums(
                left,
                right,
                self.left.entities[rows],
                self.right.entities[rows],
                problem.basis[rows],
                problem.squares[rows],
                problem.weighted_residuals[rows],
                out,
            )
            return out

        numerators, denominators = np.asarray(sum(run(part, problem.tasks)))
        return numerators.T[:n], denominators.T[:n]

    def feature(self, k: int) -> Floats:
        return self.left.feature(k) * self.right.feature(k)


@dataclass(frozen=True)
class Stage:
    """The term `beta * h * basis[:, column]`, and the validation RMSE once it is added."""

    feature: Any  # whatever the draw uses to name h
    column: int
    beta: float
    error: float


# Candidates, with a function that names the k-th of them. A stage draws several groups.
Group = tuple[Candidates, Callable[[int], Any]]
Groups = Sequence[Group]


class Search:
    """Adds the best term again and again, and keeps the stages up to the best validation error.

    The best step is `beta = N / (D + penalty)`, which gains `N^2 / (D + penalty)`; `shrinkage`
    of it is taken, if it gains more than `least_gain`.
    """

    def __init__(
        self,
        problem: Problem,
        penalty: float | Doubles,
        shrinkage: float = 1.0,
        least_gain: float = 0.0,
    ) -> None:
        self.problem, self.penalty = problem, penalty
        self.shrinkage, self.least_gain = shrinkage, least_gain
        self.tried: list[Stage] = []
        self.kept: list[Stage] = []
        self.error = problem.validation_error()  # of the kept stages
        self.failures = 0

    def advance(self, groups: Groups) -> None:
        steps = run(lambda group: self._best_step(group[0]), groups)
        winner = max(range(len(groups)), key=lambda g: steps[g][0])
        (gain, k, column, beta), (candidates, name) = steps[winner], groups[winner]
        self.failures += 1
        if gain > self.least_gain:
            self.problem.step(candidates.feature(k), column, self.shrinkage * beta)
            error = self.problem.validation_error()
            self.tried.append(Stage(name(k), column, self.shrinkage * beta, error))
            if error < self.error:
                self.error, self.kept, self.failures = error, list(self.tried), 0

    def _best_step(self, candidates: Candidates) -> tuple[float, int, int, float]:
        numerators, denominators = candidates.sums(self.problem)
        betas, gains = self.problem.solve(numerators, denominators + self.penalty + 1e-30)
        k, column = np.unravel_index(gains.argmax(), gains.shape)
        return float(gains[k, column]), int(k), int(column), float(betas[k, column])


def best_search(
    searches: Sequence[Search], draw: Callable[[], Groups], max_stages: int, patience: int
) -> Search:
    """Run searches on the same draws, each until `patience` trials in a row bring no new best."""
    for _ in progress(range(max_stages), "Choosing stages", max_stages):
        active = [search for search in searches if search.failures < patience]
        if not active:
            break
        groups = draw()
        for search in active:
            search.advance(groups)
    return min(searches, key=lambda search: search.error)
