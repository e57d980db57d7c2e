"""Solve and evaluate one Gaussian process per row."""

from dataclasses import replace

import numpy as np

from ..._kernels import process
from ...core.arrays import Codes, Doubles, Floats
from ...core.records import Record, stored
from ...core.rows import Rows
from ...core.runtime.threads import costed_ranges, run

TOLERANCE = 0.01  # of the solve, in standard deviations of the noise
NOISE_FLOOR = 1e-3  # keeps a huge weight solvable in single precision
ROW_COST = 30  # in entries
SOLVED_PER_TASK, PREDICTED_PER_TASK = 1e7, 4e6  # cells of kernel matrices


class Covariance(Record, saved_as="covariance"):
    """`height * exp(-d) + constant`, with d squared if `smooth`, plus drifts.

    Here d = |x - x'|, so length scales belong in the vectors. Each row (a, rate) of `drifts`
    adds `a * exp(-rate * seconds apart)` between two ratings whose times are known.
    """

    height: float = stored("height")
    constant: float = stored("constant")
    smooth: bool = stored("smooth", default=False)
    drifts: Floats | None = stored("drifts", default=None)

    def arguments(self) -> tuple[Floats, Floats]:
        amplitudes = np.array([self.height, self.constant, self.smooth], np.float32)
        return amplitudes, np.zeros((0, 2), np.float32) if self.drifts is None else self.drifts


def solve_processes(
    rows: Rows, vectors: Floats, covariance: Covariance, noise: Floats | float
) -> Rows:
    """Rows of `(K + noise / weights)^-1 values`. Time and memory are quadratic in a row's length.

    `vectors` has one row per column; `noise` is one variance, or one per entry.
    """
    variances = np.full(len(rows.values), noise, np.float32)
    if rows.weights is not None:
        variances /= np.maximum(rows.weights, 1e-12)
    np.maximum(variances, NOISE_FLOOR, out=variances)
    solution = np.empty_like(rows.values)

    def solve(part: slice) -> None:
        process.solve_rows(
            rows.span(part),
            rows.indices,
            rows.values,
            variances,
            rows.times,
            vectors,
            *covariance.arguments(),
            TOLERANCE,
            solution,
        )

    run(solve, costed_ranges((rows.counts + float(ROW_COST)) ** 2, SOLVED_PER_TASK))
    return replace(rows, values=solution, weights=None)


def predict_processes(
    solved: Rows,
    vectors: Floats,
    covariance: Covariance,
    rows: Codes,
    columns: Codes,
    times: Doubles | None = None,
    query_vectors: Floats | None = None,
) -> Floats:
    """Posterior means at pairs. `columns` index `query_vectors`, which default to `vectors`."""
    order = np.argsort(rows, kind="stable")
    rows, columns = rows[order], columns[order]
    times = None if times is None else times[order]
    means = np.empty(len(rows), np.float32)

    def predict(part: slice) -> None:
        out = np.empty(part.stop - part.start, np.float32)
        process.predict_pairs(
            solved.indptr,
            solved.indices,
            solved.values,
            solved.times,
            vectors,
            *covariance.arguments(),
            rows[part],
            columns[part],
            None if times is None else times[part],
            vectors if query_vectors is None else query_vectors,
            out,
        )
        means[order[part]] = out

    run(predict, costed_ranges(solved.counts[rows] + ROW_COST, PREDICTED_PER_TASK))
    return means
