"""What every factorization shares: the per-row solve, and scoring by inner products."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._kernels import solve
from ...core.arrays import Codes, Floats
from ...core.padding import padded
from ...core.rows import ITEM, USER, Rows
from ...core.threads import run
from ...core.training import Pairs
from ...model import Model
from .linalg import as_floats, pair_products, row_ranges


class FactorModel(Model):
    """A model that predicts the inner product of the rows of two tables named "factors".

    Biases are columns that face a column of ones; see `with_biases`.
    """

    def _predict(self, pairs: Pairs) -> Floats:
        users, items = self.tables_[USER]["factors"], self.tables_[ITEM]["factors"]
        return pair_products(users, items, pairs.users, pairs.items)

    def _predict_block(self, users: Codes) -> Floats:
        scores: Floats = self.tables_[USER]["factors"][users] @ self.tables_[ITEM]["factors"].T
        return scores


def with_biases(side: int, factors: Floats, biases: Floats) -> Floats:
    """`[factors, bias, 1]` for users and `[factors, 1, bias]` for items."""
    table = np.ones((len(factors), factors.shape[1] + 2), np.float32)
    table[:, :-2] = factors
    table[:, side - 2] = biases
    return table


@dataclass(frozen=True)
class Posterior:
    """For each row, the solution, a draw around it, and that draw's weighted squared error."""

    mean: Floats
    sample: Floats
    errors: Floats


def solve_rows(
    rows: Rows,
    design: Floats,
    precision: Any,
    *,
    shift: Floats | None = None,
    prior_mean: Floats | None = None,
    row_weight: Any = None,
    column_weight: Floats | None = None,
    rng: np.random.Generator | None = None,
) -> Posterior:
    """For each row r, minimize over x, with j running over its ratings and c their columns:

        row_weight[r] * sum_j weights[j] column_weight[c] (values[j] - shift[c] - design[c] @ x)^2
            + (x - prior_mean[r]) @ precision @ (x - prior_mean[r])

    With `rng`, also draw x from the Gaussian whose log density is minus half of that.
    """
    (n_columns, d), n = design.shape, len(rows)
    table, precision = padded(design, spare=1), as_floats(precision)
    if shift is not None:
        table[:, d] = -shift
    scale = np.ones(n_columns, np.float32) if column_weight is None else np.sqrt(column_weight)
    weight = np.ones(n, np.float32) if row_weight is None else as_floats(row_weight)
    prior = np.zeros((n, d), np.float32) if prior_mean is None else as_floats(prior_mean)
    out = Posterior(*(np.empty(shape, np.float32) for shape in ((n, d), (n, d), n)))
    ranges = row_ranges(rows)
    seeds = None if rng is None else rng.integers(1 << 62, size=len(ranges))

    def solve_range(k: int) -> None:
        part, noise = ranges[k], None
        if seeds is not None:
            generator = np.random.Generator(np.random.SFC64(seeds[k]))
            noise = generator.standard_normal(prior[part].shape, np.float32)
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
        )

    run(solve_range, range(len(ranges)))
    return out
