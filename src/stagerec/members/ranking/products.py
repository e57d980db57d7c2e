"""The matrix products behind the ranking members."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..._kernels import links, listed, products, select
from ...core.arrays import Codes, Floats, as_codes, as_floats
from ...core.rows import Rows
from ...core.runtime.threads import costed_ranges, run

VIEWS_PER_PASS = 8  # as in the kernel
ENTRIES_PER_TASK = 30_000


def parts_of(rows: Rows) -> tuple[Codes, Codes, Floats]:
    return rows.indptr, rows.indices, rows.values


def packed(columns: Codes, values: Floats, n_columns: int) -> Rows:
    """Rows of equal length as sparse rows. A column of -1 or a value of 0 is no entry."""
    kept = (columns >= 0) & (values != 0)
    indptr = as_codes(np.concatenate([[0], kept.sum(axis=1).cumsum()]))
    # A column and its value's bits as one integer, since NumPy sorts those fastest.
    keys = np.where(kept, columns, n_columns).astype(np.int64) << 32 | values.view(np.uint32)
    keys.sort(axis=1)
    keys = keys[keys >> 32 < n_columns]
    return Rows(indptr, as_codes(keys >> 32), keys.astype(np.uint32).view(np.float32), n_columns)


def dense_product(left: Rows, right: Rows, lower: bool = False) -> Floats:
    """`left @ right`, or only its lower triangle."""
    out = np.zeros((len(left), right.n_columns), np.float32)

    def fill(rows: slice) -> None:
        factors = left.span(rows), left.indices, left.values, *parts_of(right)
        links.add_product(*factors, out[rows], rows.start if lower else None)

    run(fill, costed_ranges(left.counts + 1, ENTRIES_PER_TASK))
    return out


def unordered_product(left: Rows, right: Rows) -> Rows:
    """`left @ right`, with each row's columns in no order."""
    reach = right.counts[left.indices] * (left.values != 0)
    size = int(np.minimum(left.sums(reach), right.n_columns).sum())
    indptr = np.empty(len(left) + 1, np.int32)
    indices, values = np.empty(size, np.int32), np.empty(size, np.float32)
    links.product(*parts_of(left), *parts_of(right), right.n_columns, indptr, indices, values)
    return Rows(indptr, indices[: indptr[-1]], values[: indptr[-1]], right.n_columns)


def strongest_products(left: Rows, right: Rows, n: int, skipped: Codes | None = None) -> Rows:
    """The `n` largest positive entries in each row of `left @ right`.

    Column `skipped[row]` is left out; by default the diagonal.
    """
    own = np.arange(len(left), dtype=np.int32) if skipped is None else skipped

    def strongest(part: slice) -> Rows:
        columns = np.empty((part.stop - part.start, min(n, right.n_columns)), np.int32)
        values = np.empty(columns.shape, np.float32)
        factors = left.span(part), left.indices, left.values, *parts_of(right)
        links.strongest_products(*factors, right.n_columns, own[part], columns, values)
        return packed(columns, values, right.n_columns)

    # A row costs its products and a choice of n, and a task must pay for a dense scratch row.
    costs = left.sums(right.counts[left.indices]) + 10 * n
    pieces = run(strongest, costed_ranges(costs, max(4e6, 20 * right.n_columns)))
    blocks = [piece.matrix() for piece in pieces or [Rows.empty(0, right.n_columns)]]
    return Rows.from_matrix(sparse.vstack(blocks, format="csr"))


def best_entries(rows: Rows, n: int) -> Codes:
    """The numbers of each row's `n` largest entries, in no order, and then -1."""
    entries = np.empty((len(rows), n), np.int32)
    select.best_entries(rows.indptr, rows.values, entries)
    return entries


def strongest_entries(rows: Rows, n: int) -> Rows:
    """The `n` largest of each row's entries."""
    kept = np.zeros(len(rows.indices) + 1, bool)
    kept[best_entries(rows, min(n, rows.counts.max(initial=0)))] = True
    return rows.keep(kept[:-1])


def linked_scores(
    rows: Rows, views: Floats, table: Rows, lists: Codes, powers: Sequence[int] | None = None
) -> Floats:
    """`rows @ table` at the listed columns, with each column of `views` for the rows' values.

    The result is (views, rows, places in a list). Each view may raise the links to a power.
    """
    out = np.empty((views.shape[1], *lists.shape), np.float32)
    linked = table.indptr, table.indices, table.values, table.n_columns, lists
    exponents = as_codes(np.ones(len(out)) if powers is None else powers)
    for start in range(0, len(out), VIEWS_PER_PASS):
        some = slice(start, start + VIEWS_PER_PASS)
        weights, raised = as_floats(views[:, some]), exponents[some]
        listed.linked_scores(rows.indptr, rows.indices, weights, raised, *linked, out[some])
    return out


def profile_scores(rows: Rows, views: Floats, tags: Rows, lists: Codes) -> Floats:
    """`linked_scores` for the table `tags @ tags.T`, and at most `VIEWS_PER_PASS` views."""
    out = np.empty((views.shape[1], *lists.shape), np.float32)
    tagged = *parts_of(tags), tags.n_columns
    listed.profile_scores(rows.indptr, rows.indices, views, *tagged, lists, out)
    return out


def list_products(states: list[Floats], table: Floats, lists: Codes) -> Floats:
    """`states[v][u] @ table[lists[u, s]]`, as (v, u, s)."""
    out = np.empty((len(states), *lists.shape), np.float32)
    products.list_products(as_floats(states), table, lists, out)
    return out


def lengths(table: Floats) -> Floats:
    """The Euclidean length of each row, and never 0."""
    return as_floats(np.sqrt(np.einsum("ij,ij->i", table, table)) + 1e-15)
