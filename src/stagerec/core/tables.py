"""Named columns with one row for each user, or for each item."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from .arrays import Array, Positions
from .rows import Rows

AnyColumn = TypeVar("AnyColumn", bound=Array | Rows)
_ENTRIES_PER_SPLICE = 1000  # moving this many one by one costs about as much as a slice


class Table:
    """What a part knows of each user, or of each item: `Table(bias=..., factors=...)`.

    A column is an array or sparse `Rows`. Row 0 stands for every unknown id.
    """

    def __init__(self, **columns: Array | Rows) -> None:
        self.columns = columns

    def __bool__(self) -> bool:
        return bool(self.columns)

    def __getitem__(self, name: str) -> Array:
        """A dense column."""
        column = self.columns[name]
        assert not isinstance(column, Rows), f"{name} is sparse; use rows()"
        return column

    def rows(self, name: str) -> Rows:
        """A sparse column."""
        column = self.columns[name]
        assert isinstance(column, Rows), f"{name} is dense"
        return column

    def has_rows(self, n: int) -> bool:
        return all(len(column) == n for column in self.columns.values())

    def map(self, change: Callable[[Array | Rows], Array | Rows]) -> "Table":
        return Table(**{name: change(column) for name, column in self.columns.items()})

    def take(self, rows: Positions) -> "Table":
        return self.map(lambda column: take_rows(column, rows))

    def grown(self, size: int) -> "Table":
        return self.map(lambda column: grown(column, size))

    def placed(self, codes: Positions, fresh: "Table") -> "Table":
        """A copy with the rows of `fresh` at `codes`."""
        return Table(**{k: placed(old, codes, fresh.columns[k]) for k, old in self.columns.items()})


def take_rows(column: AnyColumn, rows: Positions) -> AnyColumn:
    taken: AnyColumn = column.take(rows) if isinstance(column, Rows) else column[rows]  # type: ignore[assignment]
    return taken


def grown(column: AnyColumn, size: int) -> AnyColumn:
    """A column of `size` rows, in which the added ones are copies of row 0."""
    if len(column) == size:
        return column
    if isinstance(column, Rows) and not column.counts[0]:  # empty rows need no copy of the entries
        return replace(column, indptr=column.indptr.take(np.arange(size + 1), mode="clip"))
    source = np.arange(size)
    source[len(column) :] = 0
    return take_rows(column, source)


def placed(column: AnyColumn, codes: Positions, fresh: AnyColumn) -> AnyColumn:
    """A copy of a column with `fresh` in the rows `codes`."""
    if len(codes) == len(column) and (codes[1:] > codes[:-1]).all():  # all rows, in order
        return fresh
    if isinstance(column, Rows):
        if len(codes) * _ENTRIES_PER_SPLICE < len(column.indices):
            return column.spliced(codes, fresh)  # type: ignore[arg-type]
        source = np.arange(len(column))
        source[codes] = len(column) + np.arange(len(codes))
        return column.stacked(fresh).take(source)  # type: ignore[arg-type]
    copy = column.copy()
    copy[codes] = fresh
    return copy


def blanked(column: AnyColumn, codes: Positions) -> AnyColumn:
    """A copy of a column in which the rows `codes` are copies of row 0."""
    codes = np.unique(codes)
    return placed(column, codes, take_rows(column, np.zeros_like(codes)))
