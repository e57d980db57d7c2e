"""A sample of a log's rows that is the same for any partitioning and any row order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.parsing.cells import as_cells
from ..core.parsing.numbers import find_gaps, is_blank

PROBE_ROWS = 20_000
Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Probe:
    """The rows with the least hashes and, of a column that is blank in those, one that fills it.

    Attributes
    ----------
    rows : data frame
        Indexed by the rows' numbers in the whole log.
    lengths : tuple of int
        Of the partitions that have been probed.
    """

    rows: pd.DataFrame
    hashes: Hashes
    lengths: tuple[int, ...]

    @staticmethod
    def of(partition: pd.DataFrame) -> "Probe":
        rows = partition.reset_index(drop=True)
        return Probe(rows, row_hashes(rows), (len(rows),)).thinned()

    def __add__(self, later: "Probe") -> "Probe":
        renumbered = later.rows.set_axis(later.rows.index + sum(self.lengths))
        filled = [rows for rows in (self.rows, renumbered) if len(rows)]
        rows = pd.concat(filled) if filled else self.rows
        hashes = np.concatenate([self.hashes, later.hashes])
        return Probe(rows, hashes, self.lengths + later.lengths).thinned()

    def thinned(self) -> "Probe":
        order = np.argsort(self.hashes)
        kept = np.arange(len(order)) < PROBE_ROWS
        for _, column in self.rows.items():
            if _is_flat(column) and is_blank(column.iloc[order[:PROBE_ROWS]]):
                kept[find_gaps(as_cells(column, "cell"))[order].argmin()] = True
        return Probe(self.rows.iloc[order[kept]], self.hashes[order[kept]], self.lengths)


def row_hashes(rows: pd.DataFrame) -> Hashes:
    columns = [column if _is_flat(column) else column.astype(str) for _, column in rows.items()]
    hashes = pd.util.hash_pandas_object(pd.concat(columns, axis="columns"), index=False)
    return np.asarray(hashes, np.uint64)


def _is_flat(column: pd.Series) -> bool:
    """Whether the cells are single values, unlike the lists and structures of Parquet."""
    if column.dtype.kind != "O":
        return True
    first = column.dropna().iloc[:1]
    return all(map(pd.api.types.is_scalar, first))
