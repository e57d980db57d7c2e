"""Products and decompositions of tall single-precision tables."""

import numpy as np

from ..._kernels import products
from ...core.arrays import Array, Codes, Doubles, Floats, as_floats
from ...core.padding import aligned_zeros
from ...core.rows import Rows
from ...core.runtime.threads import costed_ranges, even_ranges, run

GRAM_BLOCK = 8192  # rows
ROW_COST, LEAST_TASK, MOST_TASKS = 40, 40_000, 64  # the first two in entries


def pair_products(left: Floats, right: Floats, rows: Codes, columns: Codes) -> Floats:
    """`left[rows[j]] @ right[columns[j]]` for every j."""
    out = np.empty(len(rows), np.float32)
    products.pair_products(left, right, rows, columns, out)
    return out


def sparse_product(rows: Rows, table: Array, values: Floats | None = None) -> Floats:
    """`rows @ table`, with `values`, or else ones, in the places of the ratings."""
    table = as_floats(table)
    out = aligned_zeros(len(rows), table.shape[1])

    def fill(part: slice) -> None:
        products.sparse_product(rows.span(part), rows.indices, values, table, out[part])

    run(fill, row_ranges(rows))
    return out


def row_ranges(rows: Rows, row_cost: int = ROW_COST, least_task: int = LEAST_TASK) -> list[slice]:
    """Tasks long enough to pay for taking turns with the interpreter's lock."""
    if len(rows.indices) + row_cost * len(rows) < least_task:  # as for a visitor
        return [slice(0, len(rows))]
    return costed_ranges(rows.counts + row_cost, max(least_task, len(rows.indices) / MOST_TASKS))


def gram(left: Floats, right: Floats | None = None) -> Doubles:
    """`left.T @ right` in double precision, summed over blocks that single precision can hold."""
    right = left if right is None else right
    parts = run(lambda rows: left[rows].T @ right[rows], even_ranges(len(left), GRAM_BLOCK))
    return np.asarray(sum(parts, np.zeros((left.shape[1], right.shape[1]))))


def principal_axes(table: Floats) -> tuple[Doubles, Doubles]:
    """Singular values, largest first, and right singular vectors of a tall table."""
    squares, axes = np.linalg.eigh(gram(table))
    return np.sqrt(np.maximum(squares[::-1], 0)), axes[:, ::-1]


def orthonormal(table: Floats) -> Floats:
    """An orthonormal basis of the columns, with zeros for directions that they lack."""
    lengths, axes = principal_axes(table)
    present = lengths > 1e-3 * lengths[0]  # squares below 1e-6 are lost in single precision
    scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=present)
    return np.asarray(table @ (axes * scales).astype(np.float32))
