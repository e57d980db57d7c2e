"""Entries grouped by user or by item, in the layout that kernels read."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from .arrays import Array, Codes, Doubles, Floats, Mask, Positions, as_codes, as_floats
from .records import Record, stored

USER, ITEM = 0, 1  # the two sides
SIDES = (USER, ITEM)
SIDE_NAMES = ("user", "item")


def opposite(side: int) -> int:
    return ITEM if side == USER else USER


class Rows(Record, saved_as="rows"):
    """A compressed sparse row matrix whose entries may carry a weight and a time.

    Columns ascend within a row. Arrays are shared freely and never written to.
    """

    indptr: Codes = stored("indptr")
    indices: Codes = stored("indices")
    values: Floats = stored("values")
    n_columns: int = stored("n_columns")
    weights: Floats | None = stored("weights", default=None)
    times: Doubles | None = stored("times", default=None)

    # The fields with a cell for each entry, and what an entry has where the field is None.
    ENTRY_FIELDS: ClassVar[dict[str, np.generic]] = {
        "values": np.float32("nan"),
        "weights": np.float32(1),
        "times": np.float64("nan"),
    }

    @classmethod
    def from_entries(
        cls,
        rows: Positions,
        columns: Positions,
        shape: tuple[int, int],
        values: Array,
        weights: Array | None = None,
        times: Doubles | None = None,
    ) -> Self:
        """Sort entries, none of which repeats a cell, into rows."""
        order, indptr, indices = sorted_entries(rows, columns, shape)
        return cls(
            indptr,
            indices,
            as_floats(values)[order],
            int(shape[1]),
            None if weights is None else as_floats(weights)[order],
            None if times is None else times[order],
        )

    @classmethod
    def from_matrix(cls, matrix: sparse.csr_array) -> Self:
        """The entries of a SciPy matrix, which is sorted in place and may share its arrays."""
        matrix.sum_duplicates()
        indptr, indices = as_codes(matrix.indptr), as_codes(matrix.indices)
        return cls(indptr, indices, as_floats(matrix.data), int(matrix.shape[1]))

    @classmethod
    def empty(cls, n_rows: int, n_columns: int) -> Self:
        return cls.from_matrix(sparse.csr_array((n_rows, n_columns)))

    @classmethod
    def identity(cls, n: int) -> Self:
        numbers = np.arange(n + 1, dtype=np.int32)
        return cls(numbers, numbers[:-1], np.ones(n, np.float32), n)

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def counts(self) -> Codes:
        """Entries in each row."""
        return np.diff(self.indptr)

    def column_counts(self) -> Codes:
        """Entries in each column."""
        counts = np.zeros(self.n_columns, np.int32)
        np.add.at(counts, self.indices, np.int32(1))  # bincount would copy the indices to 64 bits
        return counts

    def owners(self) -> Codes:
        """The row of each entry."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.counts)

    def owners_of(self, entries: Positions) -> Codes:
        """The rows of some entries."""
        return np.searchsorted(self.indptr, entries, side="right").astype(np.int32) - 1

    def cells(self) -> Positions:
        """A number for each entry's row and column. They ascend."""
        cells = np.repeat(np.arange(len(self), dtype=np.int64) * self.n_columns, self.counts)
        cells += self.indices
        return cells

    def span(self, rows: slice) -> Codes:
        """The part of `indptr` that a kernel needs for a range of rows."""
        return self.indptr[rows.start : rows.stop + 1]

    def sums(self, values: Array | None = None) -> Doubles:
        """Weighted sum in each row of one value per entry; without values, the total weight."""
        if self.weights is not None:
            values = self.weights if values is None else values * self.weights
        if values is None:
            return self.counts.astype(np.float64)
        filled = self.counts > 0
        sums = np.zeros(len(self))
        sums[filled] = np.add.reduceat(values, self.indptr[:-1][filled], dtype=np.float64)
        return sums

    def time_range(self) -> tuple[Doubles, Doubles]:
        """The first and the last time in each row; NaN where none is known."""
        first, last = np.full((2, len(self)), np.nan)
        if self.times is not None:
            filled = self.counts > 0
            first[filled] = np.fmin.reduceat(self.times, self.indptr[:-1][filled])
            last[filled] = np.fmax.reduceat(self.times, self.indptr[:-1][filled])
        return first, last

    def matrix(self, values: Array | None = None) -> sparse.csr_array:
        """A SciPy view of the values, or of others in their places."""
        data = self.values if values is None else values
        return sparse.csr_array((data, self.indices, self.indptr), (len(self), self.n_columns))

    def with_values(self, values: Array) -> Self:
        return replace(self, values=as_floats(values))

    def transposed(self) -> Self:
        if list(self.carried()) == ["values"]:  # which SciPy can move itself
            moved = self.matrix().T.tocsr()
            return type(self)(
                as_codes(moved.indptr), as_codes(moved.indices), moved.data, len(self)
            )
        order = self.matrix(np.arange(len(self.indices), dtype=np.int32)).T.tocsr()
        return self.rearranged(order.data, order.indptr, order.indices, len(self))

    def take(self, rows: Positions) -> Self:
        """The given rows, in the given order."""
        starts = self.indptr[rows]
        counts = self.indptr[rows + 1] - starts
        indptr = np.zeros(len(counts) + 1, np.int32)
        counts.cumsum(out=indptr[1:])
        entries = np.repeat(starts - indptr[:-1], counts)
        entries += np.arange(indptr[-1], dtype=np.int32)
        return self.rearranged(entries, indptr, self.indices[entries], self.n_columns)

    def keep(self, entries: Mask) -> Self:
        """The same rows with only the marked entries."""
        if entries.all():
            return replace(self)
        if 2 * np.count_nonzero(entries) < len(entries):  # list whichever entries are fewer
            indptr = np.searchsorted(np.flatnonzero(entries), self.indptr)
        else:
            indptr = self.indptr - np.searchsorted(np.flatnonzero(~entries), self.indptr)
        return self.rearranged(entries, indptr, self.indices[entries], self.n_columns)

    def spliced(self, rows: Positions, fresh: Self) -> Self:
        """With the rows of `fresh` in the place of a few distinct `rows`, in one copy."""
        order = np.argsort(rows)
        rows, fresh = rows[order], fresh.take(order)
        counts = self.counts.copy()
        counts[rows] = fresh.counts
        starts, ends = [0, *self.indptr[rows + 1]], [*self.indptr[rows], len(self.indices)]

        def splice(old: Array, new: Array) -> Array:
            added = [*np.split(new, fresh.indptr[1:-1]), new[:0]]
            pairs = zip(map(slice, starts, ends), added, strict=False)
            return np.concatenate([run for kept, cells in pairs for run in (old[kept], cells)])

        names = self.carried() | fresh.carried()
        return type(self)(
            as_codes(np.append(0, np.cumsum(counts))),
            splice(self.indices, fresh.indices),
            n_columns=max(self.n_columns, fresh.n_columns),
            **{name: splice(self.filled(name), fresh.filled(name)) for name in names},
        )

    def within(self, n_columns: int) -> Self:
        """Without the entries in columns from `n_columns` on."""
        if self.n_columns <= n_columns:
            return self
        return replace(self.keep(self.indices < n_columns), n_columns=n_columns)

    def rearranged(self, entries: Array, indptr: Array, indices: Array, n_columns: int) -> Self:
        """These entries, with all that they carry, in new rows and columns."""
        carried = {name: cells[entries] for name, cells in self.carried().items()}
        return type(self)(as_codes(indptr), as_codes(indices), n_columns=n_columns, **carried)

    def carried(self) -> dict[str, Array]:
        """Those of `ENTRY_FIELDS` that are not None."""
        given = {name: getattr(self, name) for name in self.ENTRY_FIELDS}
        return {name: cells for name, cells in given.items() if cells is not None}

    def filled(self, name: str) -> Array:
        """One of `ENTRY_FIELDS`, also if it is None."""
        cells: Array | None = getattr(self, name)
        return np.full(len(self.indices), self.ENTRY_FIELDS[name]) if cells is None else cells

    def stacked(self, below: Self) -> Self:
        """These rows, then those of `below`."""
        carried = {
            name: np.concatenate([self.filled(name), below.filled(name)])
            for name in self.carried() | below.carried()
        }
        return type(self)(
            np.concatenate([self.indptr, below.indptr[1:] + self.indptr[-1]]),
            np.concatenate([self.indices, below.indices]),
            n_columns=max(self.n_columns, below.n_columns),
            **carried,
        )

    def check(self) -> None:
        # SciPy trusts these arrays, so a file must not be able to lie about them.
        n = len(self.indices)
        carried = [self.indices, *(getattr(self, name) for name in self.ENTRY_FIELDS)]
        if not (
            self.indptr.dtype == self.indices.dtype == np.int32
            and self.indptr.ndim == 1
            and (self.indptr[0], self.indptr[-1]) == (0, n)
            and 0 <= self.indptr.min() <= self.indptr.max() <= n
            and (np.diff(self.indptr) >= 0).all()
            and (n == 0 or 0 <= self.indices.min() <= self.indices.max() < self.n_columns)
            and all(cells is None or cells.shape == (n,) for cells in carried)
        ):
            raise ValueError("a sparse table is inconsistent")


def sorted_entries(
    rows: Positions, columns: Positions, shape: tuple[int, int]
) -> tuple[Codes, Codes, Codes]:
    """Which entry goes where, the `indptr` and the `indices`. A cell's entries keep their order."""
    if 16 * len(rows) < shape[1] or len(rows) < 1000:  # counting would cost a step for each column
        order = as_codes(np.lexsort((columns, rows)))
        indptr = as_codes(np.searchsorted(rows[order], np.arange(shape[0] + 1)))
        return order, indptr, as_codes(columns[order])
    entries = np.arange(len(rows), dtype=np.int32)
    cells = sparse.coo_array((entries, (rows, columns)), shape=shape)
    cells.has_canonical_format = True  # skips summing and a comparison sort; counting sorts follow
    matrix = cells.tocsc().tocsr()
    return matrix.data, as_codes(matrix.indptr), as_codes(matrix.indices)
