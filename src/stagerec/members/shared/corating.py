"""Compare rows over the columns that both have rated."""

from dataclasses import replace

import numpy as np

from ..._kernels import corating
from ...core.arrays import Floats
from ...core.rows import Rows
from ...core.runtime.threads import costed_ranges, even_ranges, run

MODES_PER_BLOCK = 768  # their sums stay in the first-level cache
CORATINGS_PER_TASK = 2e6
COLUMN_COST = 10  # of starting on a column, in co-ratings
LOPSIDED = 16  # modes to a row, beyond which the two swap roles


def angular_distances(rows: Rows, modes: Rows) -> Floats:
    """The angle between every row and every mode (eq. 9), as a `(rows, modes)` array.

    Both norms run over co-rated columns only. No overlap, or a norm of zero, gives pi / 2.
    Values are taken as given, and weights are ignored.
    """
    if len(rows) * LOPSIDED < len(modes):  # the modes get transposed, so let them be the few
        return np.ascontiguousarray(angular_distances(modes, rows).T)
    symmetric = rows is modes
    rows, modes = (replace(r, weights=None, times=None) for r in (rows, modes))
    out = np.empty((len(rows), len(modes)), np.float32)
    for block in even_ranges(len(modes), MODES_PER_BLOCK):
        _fill_block(rows, modes, block, symmetric, out)
    return out


def mean_count(rows: Rows) -> float:
    """The entries in a row that has any, on average."""
    return len(rows.indices) / max(int(np.count_nonzero(rows.counts)), 1)


def _fill_block(rows: Rows, modes: Rows, block: slice, symmetric: bool, out: Floats) -> None:
    """Fill `out[:, block]`; if symmetric, only down to the diagonal, and its mirror image."""
    columns = modes.take(np.arange(block.start, block.stop)).transposed()
    per_rating = COLUMN_COST + mean_count(columns)
    counts = rows.counts[: block.stop] if symmetric else rows.counts

    def fill(part: slice) -> None:
        corating.angles(rows, part.start, columns, out[part, block])
        if symmetric:
            above = slice(part.start, min(part.stop, block.start))
            out[block, above] = out[above, block].T

    run(fill, costed_ranges(counts * per_rating + columns.n_columns, CORATINGS_PER_TASK))
