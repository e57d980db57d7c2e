"""The leading singular vectors of a sparse matrix."""

import numpy as np

from ...core.arrays import Doubles, Floats, as_floats
from ...core.context import FitContext
from ...core.rows import Rows
from ...core.threads import even_ranges, run
from ..shared.linalg import sparse_product
from .base import training_picks
from .history import power, scaled

USER_DAMPING, ITEM_DAMPING = 0.5, 0.35
SKETCH_RANK, QUICK_RANK = 64, 128  # the least rank that is computed; up to here, a step less
ROWS_PER_TASK = 4096


def normalized(picks: Rows) -> Rows:
    """`Du^-0.5 X Di^-0.35`, where Du and Di are the counts of the users and of the items."""
    counts = picks.column_counts()
    return scaled(picks, power(picks.counts, -USER_DAMPING), power(counts, -ITEM_DAMPING))


def sketch(context: FitContext, rank: int) -> tuple[Floats, Floats]:
    """The `leading_axes` of the normalized picks. Members that want few of them share one set."""
    width = max(rank, SKETCH_RANK)

    def find() -> tuple[Floats, Floats]:
        matrix, n_steps = normalized(training_picks(context).rows), 2 if width <= QUICK_RANK else 3
        return leading_axes(matrix, width, context.rng(), n_steps)

    axes, squares = context.once(("sketch", width), find)
    return axes[:, :rank], squares[:rank]


def leading_axes(
    matrix: Rows, rank: int, rng: np.random.Generator, n_steps: int
) -> tuple[Floats, Floats]:
    """Right singular vectors and squared singular values, largest first; zeros beyond the rank.

    They come from a power iteration on a random subspace. Each step subtracts half of the
    smallest eigenvalue so far, which speeds up a flat spectrum (Feng and others, 2024).
    """
    columns = matrix.transposed()
    noise = rng.random((len(matrix), rank), np.float32) - np.float32(0.5)
    basis = sparse_product(columns, noise, columns.values)
    for _ in range(n_steps):
        basis = times(basis, whitening(basis))
        image = sparse_product(
            columns, sparse_product(matrix, basis, matrix.values), columns.values
        )
        basis *= np.einsum("ij,ij->j", basis, image).min() / -2
        basis += image
    to_orthonormal = whitening(basis).astype(np.float64)
    moments = to_orthonormal.T @ gram(sparse_product(matrix, basis, matrix.values)) @ to_orthonormal
    squares, rotation = np.linalg.eigh(moments)
    present = squares > 1e-5 * squares[-1]
    axes = times(basis, as_floats((to_orthonormal @ (rotation * present))[:, ::-1]))
    return axes, as_floats((squares * present)[::-1])


def whitening(table: Floats, penalty: float = 0.0) -> Floats:
    """A matrix W for which `W' (table' table + penalty) W` is the identity."""
    squares, axes = np.linalg.eigh(gram(table))
    floor = 1e-6 * squares[-1] + 1e-12  # below it, a direction is mere rounding
    return as_floats(axes / np.sqrt(np.maximum(squares, floor) + penalty))


def gram(table: Floats) -> Doubles:
    """`table.T @ table` in double precision, on all threads."""
    parts = run(
        lambda rows: table[rows].T @ table[rows], even_ranges(len(table), 4 * ROWS_PER_TASK)
    )
    return np.asarray(np.sum(parts, axis=0, dtype=np.float64))


def times(table: Floats, matrix: Floats) -> Floats:
    """`table @ matrix` on all threads."""
    out = np.empty((len(table), matrix.shape[1]), np.float32)
    run(
        lambda rows: np.matmul(table[rows], matrix, out=out[rows]),
        even_ranges(len(table), ROWS_PER_TASK),
    )
    return out
