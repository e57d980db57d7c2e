"""Rows with only some of their entries, or of their columns."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Codes, as_codes
from ...core.rows import Rows


def capped(rows: Rows, limit: int) -> Rows:
    """At most `limit` entries of each row, spread evenly along it."""
    if rows.counts.max(initial=0) <= limit:
        return rows
    keep = np.ones(len(rows.indices), bool)
    for row in np.flatnonzero(rows.counts > limit):
        entries = keep[rows.indptr[row] : rows.indptr[row + 1]]
        entries[:] = False
        entries[np.arange(limit) * len(entries) // limit] = True
    return rows.keep(keep)


def without_empty_columns(rows: Rows) -> tuple[Rows, Codes]:
    """The rows with their columns numbered afresh, and the old number of each that is left."""
    used, places = np.unique(rows.indices, return_inverse=True)
    return replace(rows, indices=as_codes(places), n_columns=len(used)), used


def without_muted(rows: Rows) -> Rows:
    """Without the entries of weight 0."""
    return rows if rows.weights is None else rows.keep(rows.weights > 0)
