"""Ratings grouped by user or by item, in the layout that kernels read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .arrays import Codes, Doubles, Floats, Mask
from .storable import Storable

USER, ITEM = 0, 1  # the two sides; `1 - side` is the other one


@dataclass(eq=False, repr=False)
class Rows(Storable):
    """A compressed sparse row matrix whose entries may carry a weight and a time.

    Columns ascend within a row. Arrays are shared freely and never written to.
    """

    indptr: Codes
    indices: Codes
    values: Floats
    n_columns: int
    weights: Floats | None = None
    times: Doubles | None = None

    @classmethod
    def from_entries(
        cls,
        rows: Codes,
        columns: Codes,
        shape: tuple[int, int],
        values: NDArray[Any],
        weights: NDArray[Any] | None = None,
        times: Doubles | None = None,
    ) -> Self:
        """Sort entries, none of which repeats a cell, into rows."""
        entries = np.arange(len(rows), dtype=np.int32)
        cells = sparse.coo_array((entries, (rows, columns)), shape=shape)
        cells.has_canonical_format = True  # skips a comparison sort; two counting sorts follow
        order = cells.tocsc().tocsr()
        return cls._ordered(order, values, weights, times)

    @classmethod
    def _ordered(
        cls, order: Any, values: NDArray[Any], weights: NDArray[Any] | None, times: Doubles | None
    ) -> Self:
        """Rows shaped like the sparse matrix `order`, whose data say which entry goes where."""
        return cls(
            order.indptr.astype(np.int32, copy=False),
            order.indices.astype(np.int32, copy=False),
            values.astype(np.float32, copy=False)[order.data],
            int(order.shape[1]),
            None if weights is None else weights.astype(np.float32, copy=False)[order.data],
            None if times is None else times[order.data],
        )

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def counts(self) -> Codes:
        """Entries in each row."""
        return np.diff(self.indptr)

    def column_counts(self) -> Codes:
        """Entries in each column."""
        return np.bincount(self.indices, minlength=self.n_columns).astype(np.int32)

    def owners(self) -> Codes:
        """The row of each entry."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.counts)

    def owners_of(self, entries: NDArray[Any]) -> Codes:
        """The rows of some entries."""
        return np.searchsorted(self.indptr, entries, side="right").astype(np.int32) - 1

    def span(self, rows: slice) -> Codes:
        """The part of `indptr` that a kernel needs for a range of rows."""
        return self.indptr[rows.start : rows.stop + 1]

    def sums(self, values: NDArray[Any] | None = None) -> Doubles:
        """Weighted sum in each row of one value per entry; without values, the total weight."""
        if self.weights is not None:
            values = self.weights if values is None else values * self.weights
        if values is None:
            return self.counts.astype(np.float64)
        filled = self.counts > 0
        sums = np.zeros(len(self))
        sums[filled] = np.add.reduceat(values, self.indptr[:-1][filled], dtype=np.float64)
        return sums

    def matrix(self, values: NDArray[Any] | None = None) -> Any:
        """A SciPy view of the ratings, or of other values in their places."""
        data = self.values if values is None else values
        return sparse.csr_array((data, self.indices, self.indptr), (len(self), self.n_columns))

    def with_values(self, values: NDArray[Any]) -> Self:
        return replace(self, values=values.astype(np.float32, copy=False))

    def transposed(self) -> Self:
        order = self.matrix(np.arange(len(self.indices), dtype=np.int32)).T.tocsr()
        return self._ordered(order, self.values, self.weights, self.times)

    def take(self, rows: NDArray[Any]) -> Self:
        """The given rows, in the given order."""
        starts = self.indptr[rows]
        counts = self.indptr[rows + 1] - starts
        indptr = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
        entries = np.repeat(starts - indptr[:-1], counts) + np.arange(indptr[-1], dtype=np.int32)
        return self._entries(entries, indptr)

    def keep(self, entries: Mask) -> Self:
        """The same rows with only the marked entries."""
        before = np.zeros(len(entries) + 1, np.int32)
        np.cumsum(entries, out=before[1:])
        return self._entries(entries, before[self.indptr])

    def within(self, n_columns: int) -> Self:
        """Without the entries in columns from `n_columns` on."""
        if self.n_columns <= n_columns:
            return self
        return replace(self.keep(self.indices < n_columns), n_columns=n_columns)

    def _entries(self, entries: NDArray[Any], indptr: Codes) -> Self:
        return type(self)(
            indptr,
            self.indices[entries],
            self.values[entries],
            self.n_columns,
            None if self.weights is None else self.weights[entries],
            None if self.times is None else self.times[entries],
        )

    def stacked(self, below: Self) -> Self:
        """These rows, then those of `below`. An absent weight is 1 and an absent time is NaN."""

        def joined(name: str, absent: np.floating) -> Any:
            parts = [(getattr(rows, name), len(rows.indices)) for rows in (self, below)]
            if all(part is None for part, _ in parts):
                return None
            return np.concatenate([np.full(n, absent) if p is None else p for p, n in parts])

        return type(self)(
            np.concatenate([self.indptr, below.indptr[1:] + self.indptr[-1]]),
            np.concatenate([self.indices, below.indices]),
            np.concatenate([self.values, below.values]),
            max(self.n_columns, below.n_columns),
            joined("weights", np.float32(1)),
            joined("times", np.float64("nan")),
        )

    def overlaid(self, newer: Self) -> Self:
        """The entries of both, row by row. Where both hold a cell, `newer` wins."""
        both = self.stacked(newer)
        rows = both.owners() % len(self)
        cells = rows.astype(np.int64) * both.n_columns + both.indices
        _, from_end = np.unique(cells[::-1], return_index=True)
        entries = len(cells) - 1 - from_end
        indptr = np.searchsorted(rows[entries], np.arange(len(self) + 1))
        return both._entries(entries, indptr.astype(np.int32))

    def _check_state(self) -> None:
        # SciPy trusts these arrays, so a file must not be able to lie about them.
        n = len(self.indices)
        if not (
            self.indptr.dtype == self.indices.dtype == np.int32
            and self.indptr.ndim == 1
            and (self.indptr[0], self.indptr[-1]) == (0, n)
            and 0 <= self.indptr.min() <= self.indptr.max() <= n
            and (self.counts >= 0).all()
            and (n == 0 or 0 <= self.indices.min() <= self.indices.max() < self.n_columns)
            and all(
                entries is None or entries.shape == (n,)
                for entries in (self.indices, self.values, self.weights, self.times)
            )
        ):
            raise ValueError("a sparse table is inconsistent")


Table = NDArray[Any] | Rows  # anything with one row per user or per item


def placed(table: Any, size: int, codes: Codes, fresh: Any) -> Any:
    """A copy of a table with `fresh` in rows `codes`, grown to `size` with copies of row 0."""
    source = np.arange(size)
    source[len(table) :] = 0
    source[codes] = len(table) + np.arange(len(codes))
    is_sparse = isinstance(table, Rows)
    if len(codes):
        table = table.stacked(fresh) if is_sparse else np.concatenate([table, fresh])
    if np.array_equal(source, np.arange(len(table))):
        return table
    return table.take(source) if is_sparse else table[source]
