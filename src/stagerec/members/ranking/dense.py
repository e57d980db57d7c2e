"""Dense linear algebra on all threads, in pieces that do not depend on their number."""

from collections.abc import Callable

import numpy as np
import scipy.linalg

from ...core.arrays import Doubles, Floats, as_floats
from ...core.padding import aligned_zeros
from ...core.runtime.threads import even_ranges, run

ROWS_PER_TASK = 4096
PIVOT_ROWS = 256


def times(table: Floats, matrix: Floats) -> Floats:
    """`table @ matrix`."""
    out = aligned_zeros(len(table), matrix.shape[1])
    run(
        lambda rows: np.matmul(table[rows], matrix, out=out[rows]),
        even_ranges(len(table), ROWS_PER_TASK),
    )
    return out


def whitening(moments: Doubles, penalty: float = 0.0) -> Floats:
    """A matrix W for which `W' (moments + penalty) W` is the identity."""
    squares, axes = np.linalg.eigh(moments)
    floor = 1e-6 * squares[-1] + 1e-12  # below it, a direction is mere rounding
    return as_floats(axes / np.sqrt(np.maximum(squares, floor) + penalty))


def invert(matrix: Floats) -> None:
    """Replace a positive definite matrix, of which only the lower triangle is read, by its inverse.

    This is the sweep operator on blocks of rows. Unlike LAPACK's inverse, nearly
    all its work is in matrix products, which are faster and which threads can share.
    """
    blocks = even_ranges(len(matrix), PIVOT_ROWS)
    for pivot in blocks:
        _sweep(matrix, pivot, blocks)
    for rows in blocks:  # sweeping every block leaves minus the inverse
        matrix[rows, : rows.stop] *= -1
        matrix[: rows.start, rows] = matrix[rows, : rows.start].T


def _sweep(matrix: Floats, pivot: slice, blocks: list[slice]) -> None:
    """With P the pivot's block and C its columns: `matrix -= C P^-1 C'`, and C becomes C P^-1."""
    block = np.tril(matrix[pivot, pivot])
    inverse = scipy.linalg.inv(block + np.tril(block, -1).T, check_finite=False)
    columns = np.vstack([matrix[pivot, : pivot.start].T, matrix[pivot.start :, pivot]])
    scaled = np.empty_like(columns)

    def update(rows: slice) -> None:
        np.matmul(columns[rows], inverse, out=scaled[rows])
        matrix[rows, : rows.stop] -= scaled[rows] @ columns[: rows.stop].T

    run(update, [rows for rows in reversed(blocks) if rows != pivot])
    matrix[pivot, : pivot.start] = scaled[: pivot.start].T
    matrix[pivot.stop :, pivot] = scaled[pivot.stop :]
    matrix[pivot, pivot] = -inverse


def conjugate_gradients(
    multiply: Callable[[Floats], Floats], targets: Floats, n_steps: int, diagonal: Floats | float
) -> Floats:
    """Steps from zero towards x in `multiply(x) = targets`, for each row by itself.

    The `diagonal` of the equations is their preconditioner.
    """
    solution, residuals, direction = np.zeros_like(targets), targets.copy(), targets / diagonal
    errors = _row_products(residuals, direction)
    for _ in range(n_steps):
        image = multiply(direction)
        steps = errors / (_row_products(direction, image) + 1e-30)
        solution += steps * direction
        residuals -= steps * image
        conditioned = residuals / diagonal
        previous, errors = errors, _row_products(residuals, conditioned)
        direction = conditioned + errors / (previous + 1e-30) * direction
    return solution


def _row_products(left: Floats, right: Floats) -> Floats:
    return as_floats(np.einsum("ij,ij->i", left, right)[:, None])
