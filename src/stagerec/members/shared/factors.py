"""What every factorization shares: the per-row solve, and scoring by inner products."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..._kernels import solve
from ...core.arrays import Array, Codes, Floats, as_floats
from ...core.contract import Pairs, Predictor, UserStates
from ...core.padding import padded
from ...core.rows import ITEM, USER, Rows
from ...core.runtime.threads import run
from .linalg import pair_products, row_ranges

# Users' rows are `[factors, bias, 1]` and items' `[factors, 1, bias]`, so one product adds all up.
FACTOR_COLUMNS = slice(0, -2)
BIAS_COLUMN = {USER: -2, ITEM: -1}
ROW_COST, LEAST_TASK = 25, 150_000  # in ratings


class Factors(Predictor):
    """Predicts the inner product of a user's and an item's row of the column "factors"."""

    def factors(self, side: int, users: UserStates) -> Floats:
        return self.table(side, users)["factors"]

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        left, right = self.factors(USER, users), self.factors(ITEM, users)
        return pair_products(left, right, pairs.users, pairs.items)

    def predict_block(self, users: UserStates, rows: Codes, n_items: int) -> Floats:
        return self.factors(USER, users)[rows] @ self.factors(ITEM, users).T


def with_biases(side: int, factors: Floats, biases: Floats) -> Floats:
    table = np.ones((len(factors), factors.shape[1] + 2), np.float32)
    table[:, FACTOR_COLUMNS] = factors
    table[:, BIAS_COLUMN[side]] = biases
    return table


@dataclass(frozen=True)
class Posterior:
    """For each row, the solution, a draw around it, and that draw's weighted squared error."""

    mean: Floats
    sample: Floats
    errors: Floats


def random_bits(rng: np.random.Generator, n: int) -> NDArray[np.uint16]:
    """Kernels turn these into draws, which is many times as fast as NumPy's own."""
    n_words = math.ceil(n / 4)  # of 64 bits
    return np.asarray(rng.bit_generator.random_raw(n_words)).view(np.uint16)[:n]


def task_ranges(rows: Rows) -> list[slice]:
    """The tasks of the solver and of the sampler."""
    return row_ranges(rows, ROW_COST, LEAST_TASK)


def solve_rows(
    rows: Rows,
    design: Floats,
    precision: Array,
    *,
    shift: Floats | None = None,
    prior_mean: Floats | None = None,
    row_weight: Array | None = None,
    column_weight: Floats | None = None,
    rng: np.random.Generator | None = None,
    previous: Floats | None = None,
    relaxation: float = 0.0,
    ranges: list[slice] | None = None,
) -> Posterior:
    """For each row r, minimize over x, with j running over its ratings and c their columns:

        row_weight[r] * sum_j weights[j] column_weight[c] (values[j] - shift[c] - design[c] @ x)^2
            + (x - prior_mean[r]) @ precision @ (x - prior_mean[r])

    With `rng`, also draw x from the Gaussian whose log density is minus half of that. The
    draw's gap to the mean has a correlation of `relaxation` with that of the `previous` draw.
    A caller that solves the same rows again and again may keep their `task_ranges`.
    """
    (n_columns, d), n = design.shape, len(rows)
    table, precision = padded(design, spare=1), as_floats(precision)
    if shift is not None:
        table[:, d] = -shift
    scale = np.ones(n_columns, np.float32) if column_weight is None else np.sqrt(column_weight)
    weight = np.ones(n, np.float32) if row_weight is None else as_floats(row_weight)
    prior = np.zeros((n, d), np.float32) if prior_mean is None else as_floats(prior_mean)
    out = Posterior(*(np.empty(shape, np.float32) for shape in ((n, d), (n, d), n)))
    bits = None if rng is None else random_bits(rng, n * d)

    def solve_range(part: slice) -> None:
        noise = None if bits is None else bits[part.start * d : part.stop * d].reshape(d, -1)
        solve.solve_rows(
            rows.span(part),
            rows.indices,
            rows.values,
            rows.weights,
            table,
            scale,
            weight[part],
            precision,
            prior[part],
            noise,
            out.mean[part],
            out.sample[part],
            out.errors[part],
            None if previous is None else previous[part],
            relaxation,
        )

    run(solve_range, ranges or task_ranges(rows))
    return out
