"""Equally long lists of items, one for each row of a batch. Item 0 fills the unused places."""

import numpy as np

from .._kernels import listed
from .arrays import Array, Codes, Floats, Mask
from .rows import Rows


def as_lists(rows: Rows) -> Codes:
    """Each row's columns."""
    width = max(int(rows.counts.max(initial=0)), 1)
    lists = np.zeros((len(rows), width), np.int32)
    lists[np.arange(width) < rows.counts[:, None]] = rows.indices
    return lists


def from_lists(lists: Codes, n_items: int) -> Rows:
    """Rows with an entry of 1 for every place, filled or not."""
    starts = np.arange(len(lists) + 1, dtype=np.int32) * lists.shape[1]
    return Rows(starts, lists.ravel(), np.ones(lists.size, np.float32), n_items)


def entries_at(rows: Rows, lists: Codes) -> Codes:
    """For each place in each row's list, the number of that entry of `rows`, or -1."""
    entries = np.empty(lists.shape, np.int32)
    listed.find_entries(rows.indptr, rows.indices, rows.n_columns, lists, entries)
    return entries


def holds(rows: Rows, lists: Codes) -> Mask:
    return entries_at(rows, lists) >= 0


def values_at(rows: Rows, values: Array, lists: Codes) -> Floats:
    """The listed cells of a matrix with these `values` in the places of `rows`, and else zeros."""
    return np.append(values, np.float32(0)).take(entries_at(rows, lists))
