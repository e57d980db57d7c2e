"""What neighbours and Slope One share: each row keeps a short list of links to similar rows."""

from dataclasses import replace

import numpy as np

from ..._kernels import corating
from ...core.arrays import Array, Doubles, Floats
from ...core.contract import Pairs
from ...core.rows import Rows, opposite
from ...core.runtime.threads import costed_ranges, run
from ...core.tables import Table
from .corating import CORATINGS_PER_TASK

# These keep memory and time linear in the ratings, however wide the data.
FREE_LINKS, LINKS_PER_RATING = 2_000_000, 2
FREE_CORATINGS, CORATINGS_PER_RATING = 2e9, 1000
CORATINGS_PER_CANDIDATE = 50  # more in each task, to pay for its scratch memory


def list_length(rows: Rows, wanted: int) -> int:
    """How many links each of `rows` may keep."""
    affordable = (FREE_LINKS + LINKS_PER_RATING * len(rows.indices)) // len(rows)
    return max(min(wanted, len(rows), affordable), 1)


def strongest_links(rows: Rows, columns: Rows, length: int, shrinkage: float | None) -> Table:
    """For each row, its `length` strongest links to the columns of `columns`, padded with zeros.

    Strength is the shrunk cosine. Without `shrinkage` it is the number of co-ratings, and a
    table of offsets holds the mean differences.
    """
    shape = (len(rows), length)
    tables: dict[str, Array] = {
        "links": np.zeros(shape, np.int32),
        "strengths": np.zeros(shape, np.float32),
    }
    if shrinkage is None:
        tables["offsets"] = np.zeros(shape, np.float32)
    costs = _coratings(rows, columns)
    budget = FREE_CORATINGS + CORATINGS_PER_RATING * len(columns.indices)
    if costs.sum() > budget:
        columns = _most_rated(columns, rows, budget)
        costs = _coratings(rows, columns)

    def link(part: slice) -> None:
        lists = {name: table[part] for name, table in tables.items()}
        corating.strongest_links(rows, part.start, columns, shrinkage or 0, **lists)

    per_task = CORATINGS_PER_TASK + CORATINGS_PER_CANDIDATE * columns.n_columns
    run(link, costed_ranges(costs + length, per_task))
    return Table(**tables)


def _coratings(rows: Rows, other: Rows) -> Doubles:
    """For each row, how many entries of `other` lie in the rows that its columns name."""
    counts = np.zeros(max(rows.n_columns, len(other)), np.float32)
    counts[: len(other)] = other.counts
    return replace(rows, weights=None).sums(counts.take(rows.indices))


def _most_rated(columns: Rows, rows: Rows, budget: float) -> Rows:
    """`columns` with only as many of the most rated candidates as `budget` co-ratings allow."""
    visits = np.bincount(rows.indices, minlength=len(columns))[: len(columns)]
    costs = np.bincount(columns.indices, np.repeat(visits, columns.counts), columns.n_columns)
    order = np.argsort(-columns.column_counts(), kind="stable")
    affordable = np.empty(len(order), bool)
    affordable[order] = np.cumsum(costs[order]) <= budget
    return columns.keep(affordable[columns.indices])


def linked_sums(
    links: Table, side: int, ratings: Rows, pairs: Pairs, limit: int
) -> tuple[Floats, Floats]:
    """For each pair, the weighted sum of its first `limit` linked ratings, and their weight.

    `links` belong to `side`, and `ratings` has a row for each of the other side.
    """
    order = np.argsort(pairs.codes(opposite(side)))
    raters, targets = pairs.codes(opposite(side))[order], pairs.codes(side)[order]
    found = np.empty((2, len(pairs)), np.float32)
    offsets = links["offsets"] if "offsets" in links.columns else None
    lists = links["links"], links["strengths"], offsets
    corating.linked_sums(ratings, raters, targets, *lists, limit, found[0], found[1])
    sums, totals = np.empty_like(found)
    sums[order], totals[order] = found
    return sums, totals
