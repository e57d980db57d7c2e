"""Products with a sparse table of links between items."""

import numpy as np

from libc.float cimport FLT_MIN
from libc.stdint cimport uint64_t
from libc.string cimport memset

from stagerec._kernels.keys cimport (
    column_of, key_of, keys_reaching, move_largest_first, safe_floor,
)
from stagerec._kernels.vector cimport add_quadratic, prefetch

cdef enum:
    VIEWS = 8  # weightings of one history that a pass over the links serves
    SCANNED = 16  # columns that a scan passes in the time that listing one as touched takes
    BATCH = 256  # links


cdef struct Row:
    const int *columns
    const float *values
    Py_ssize_t size


cdef inline int read_row(const int[::1] indptr, const int[::1] indices, const float[::1] values,
                         Py_ssize_t index, Py_ssize_t n_columns, Row *row) except -1 nogil:
    """Check a sparse row in one vectorized pass, so that the loops over it need no checks."""
    cdef Py_ssize_t start = indptr[index], stop = indptr[index + 1], k
    cdef unsigned int last = 0
    row.columns, row.values, row.size = NULL, NULL, max(stop - start, 0)
    if not row.size:
        return 0
    row.columns, row.values = &indices[start], &values[start]
    if stop <= min(indices.shape[0], values.shape[0]):
        for k in range(row.size):
            last = max(last, <unsigned int>row.columns[k])
        if last < n_columns:
            return 0
    with gil:
        raise IndexError("a sparse row reaches past its table")


cdef inline int prefetch_row(const int[::1] indptr, const int[::1] indices, const float[::1] values,
                             Py_ssize_t index) except -1 nogil:
    cdef Py_ssize_t start = indptr[index], size = min(indptr[index + 1] - start, 128)
    if size > 0:
        prefetch(<const float *>&indices[start], size)
        prefetch(&values[start], size)
    return 0


def add_product(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    float[:, ::1] out,
    diagonal=None,
):
    """Add the product of two sparse matrices to `out`.

    With `diagonal`, only up to column `row + diagonal`; the columns on the right must then ascend.
    """
    cdef Py_ssize_t row, n_columns = out.shape[1]
    cdef Py_ssize_t last = n_columns if diagonal is None else diagonal
    with nogil:
        for row in range(indptr.shape[0] - 1 if n_columns else 0):
            add_row(indptr[row], indptr[row + 1], indices, values, right_indptr, right_indices,
                    right_values, &out[row, 0], n_columns, min(row + last, n_columns))


cdef inline int add_row(
    Py_ssize_t start,
    Py_ssize_t stop,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    float *sums,
    Py_ssize_t n_columns,
    int last_column,
) except -1 nogil:
    cdef Py_ssize_t j, k
    cdef int size
    cdef float value
    cdef Row right
    for j in range(start, stop):
        value = values[j]
        if value == 0:
            continue
        if j + 2 < stop:
            prefetch_row(right_indptr, right_indices, right_values, indices[j + 2])
        read_row(right_indptr, right_indices, right_values, indices[j], n_columns, &right)
        size = right.size
        if last_column < n_columns:
            for k in range(right.size):
                size -= right.columns[k] > last_column
        for k in range(size):
            sums[right.columns[k]] += value * right.values[k]
    return 0


def product(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    int n_columns,
    int[::1] out_indptr,
    int[::1] out_indices,
    float[::1] out_values,
):
    """The product of two sparse matrices, with each row's columns in no order."""
    cdef float[::1] sums = np.zeros(n_columns, np.float32)
    cdef int[::1] touched = np.empty(n_columns + 1, np.int32)
    cdef Py_ssize_t row, j, n_touched, n = 0
    with nogil:
        out_indptr[0] = 0
        for row in range(indptr.shape[0] - 1):
            n_touched = multiply_row(indptr[row], indptr[row + 1], indices, values, right_indptr,
                                     right_indices, right_values, sums, &touched[0])
            for j in range(n_touched):
                out_indices[n + j], out_values[n + j] = touched[j], sums[touched[j]]
                sums[touched[j]] = 0
            n += n_touched
            out_indptr[row + 1] = n


cdef inline Py_ssize_t multiply_row(
    Py_ssize_t start,
    Py_ssize_t stop,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    float[::1] out,
    int *touched,
) except -1 nogil:
    """Write one row of a product to `out`, which was zero, and list its columns in `touched`."""
    cdef Py_ssize_t j, k, n_touched = 0
    cdef int column
    cdef float value, before, after
    cdef float *sums = &out[0]
    cdef Row right
    for j in range(start, stop):
        value = values[j]
        if value == 0:
            continue
        if j + 1 < stop:
            prefetch_row(right_indptr, right_indices, right_values, indices[j + 1])
        read_row(right_indptr, right_indices, right_values, indices[j], out.shape[0], &right)
        for k in range(right.size):
            column = right.columns[k]
            before = sums[column]
            after = before + value * right.values[k]
            sums[column] = after if after != 0 else FLT_MIN  # zero means "not yet listed"
            touched[n_touched] = column
            n_touched += before == 0
    return n_touched


def strongest_products(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    int n_columns,
    const int[::1] skipped,
    int[:, ::1] columns,
    float[:, ::1] strengths,
):
    """Each row's largest positive entries, but for column `skipped`, in a sparse product.

    They come in no order, followed by -1 in `columns`. Ties go to the lower column.
    """
    cdef float[::1] sums = np.zeros(n_columns, np.float32)
    cdef int[::1] touched = np.empty(n_columns + 1, np.int32)
    cdef uint64_t[::1] keys = np.empty(n_columns + 1, np.uint64)
    cdef Py_ssize_t row, j, start, stop, reach, n_touched = 0, n, wanted = columns.shape[1]
    cdef int own
    cdef float bar
    cdef bint is_dense
    with nogil:
        for row in range(indptr.shape[0] - 1):
            start, stop, own, reach = indptr[row], indptr[row + 1], skipped[row], 0
            for j in range(start, stop):
                reach += right_indptr[indices[j] + 1] - right_indptr[indices[j]]
            is_dense = reach * SCANNED > n_columns
            if is_dense:
                add_row(start, stop, indices, values, right_indptr, right_indices, right_values,
                        &sums[0], n_columns, n_columns)
                if own >= 0:
                    sums[own] = 0
                bar = max(safe_floor(&sums[0], n_columns, wanted), <float>1e-37)
                n = keys_reaching(&sums[0], n_columns, bar, &keys[0])
            else:
                n, n_touched = 0, multiply_row(start, stop, indices, values, right_indptr,
                                               right_indices, right_values, sums, &touched[0])
                for j in range(n_touched):
                    keys[n] = key_of(sums[touched[j]], touched[j])
                    n += (touched[j] != own) & (sums[touched[j]] > FLT_MIN)
            move_largest_first(&keys[0], n, wanted)
            for j in range(wanted):
                columns[row, j] = column_of(keys[j]) if j < n else -1
                strengths[row, j] = sums[column_of(keys[j])] if j < n else 0
            if is_dense:
                memset(&sums[0], 0, n_columns * sizeof(float))
            else:
                for j in range(n_touched):
                    sums[touched[j]] = 0


def find_entries(
    const int[::1] indptr,
    const int[::1] indices,
    int n_columns,
    const int[:, ::1] lists,
    int[:, ::1] out,
):
    """For each row and each column in its list, the number of that entry, or -1 if it has none."""
    cdef int[::1] entries = np.zeros(n_columns, np.int32)  # from 1
    cdef Py_ssize_t row, j, s
    with nogil:
        for row in range(lists.shape[0]):
            for j in range(indptr[row], indptr[row + 1]):
                entries[indices[j]] = j + 1
            for s in range(lists.shape[1]):
                out[row, s] = entries[lists[row, s]] - 1
            for j in range(indptr[row], indptr[row + 1]):
                entries[indices[j]] = 0


def linked_scores(
    const int[::1] indptr,
    const int[::1] indices,
    const float[:, ::1] views,
    const int[::1] powers,
    const int[::1] link_indptr,
    const int[::1] link_indices,
    const float[::1] link_values,
    int n_items,
    const int[:, ::1] lists,
    float[:, :, :] out,
):
    """For each view v, row u and place s, sum `views[j, v] * link ** powers[v]` over u's entries j.

    The link leads from `indices[j]` to `lists[u, s]`, and a missing one adds nothing. There are at
    most 8 views, powers are 0, 1 or 2, and a list names no linked item twice.
    """
    cdef Py_ssize_t width = lists.shape[1], n_views = views.shape[1], row, j, s, v
    if n_views > VIEWS or not all([0 <= powers[v] <= 2 for v in range(n_views)]):
        raise ValueError("too many views, or a power that is not 0, 1 or 2")
    cdef int[::1] places = np.zeros(n_items, np.int32)  # from 1
    cdef float[:, ::1] sums = np.empty((1 + width, VIEWS), np.float32)
    cdef float[3][VIEWS] weights  # by power
    cdef float heaviest
    cdef Row links
    memset(weights, 0, sizeof(weights))
    with nogil:
        for row in range(lists.shape[0]):
            memset(&sums[0, 0], 0, (1 + width) * VIEWS * sizeof(float))
            for s in range(width):
                places[lists[row, s]] = 1 + s
            for j in range(indptr[row], indptr[row + 1]):
                heaviest = 0
                for v in range(n_views):
                    weights[powers[v]][v] = views[j, v]
                    heaviest = max(heaviest, abs(views[j, v]))
                if heaviest == 0:
                    continue
                if j + 1 < indptr[row + 1]:
                    prefetch_row(link_indptr, link_indices, link_values, indices[j + 1])
                read_row(link_indptr, link_indices, link_values, indices[j], n_items, &links)
                add_listed(links, &places[0], &weights[0][0], &sums[0, 0])
            for s in range(width):
                places[lists[row, s]] = 0
                for v in range(n_views):
                    out[v, row, s] = sums[1 + s, v]


cdef inline void add_listed(Row links, const int *places, const float *weights,
                            float *sums) noexcept nogil:
    """Most links lead outside the list, so those that do not are picked out first."""
    cdef int[BATCH] hits
    cdef Py_ssize_t start = 0, k, h, n_hits
    while start < links.size:
        n_hits = 0
        for k in range(start, min(start + BATCH, links.size)):
            hits[n_hits] = k
            n_hits += places[links.columns[k]] != 0
        for h in range(n_hits):
            k = hits[h]
            add_quadratic(weights, links.values[k], sums + VIEWS * places[links.columns[k]])
        start += BATCH


def profile_scores(
    const int[::1] indptr,
    const int[::1] indices,
    const float[:, ::1] views,
    const int[::1] tag_indptr,
    const int[::1] tag_indices,
    const float[::1] tag_values,
    int n_tags,
    const int[:, ::1] lists,
    float[:, :, :] out,
):
    """As `linked_scores` at the power 1, with `links = tags @ tags.T` never formed."""
    cdef Py_ssize_t n_views = views.shape[1], row, j, k, s, v
    if n_views > VIEWS:
        raise ValueError("too many views")
    cdef float[:, ::1] profile = np.zeros((n_tags, VIEWS), np.float32)
    cdef float[VIEWS] weights, sums
    cdef float *cell
    cdef float value
    memset(weights, 0, sizeof(weights))
    with nogil:
        for row in range(lists.shape[0]):
            for j in range(indptr[row], indptr[row + 1]):
                for v in range(n_views):
                    weights[v] = views[j, v]
                for k in range(tag_indptr[indices[j]], tag_indptr[indices[j] + 1]):
                    cell, value = &profile[tag_indices[k], 0], tag_values[k]
                    for v in range(VIEWS):
                        cell[v] += value * weights[v]
            for s in range(lists.shape[1]):
                memset(sums, 0, sizeof(sums))
                for k in range(tag_indptr[lists[row, s]], tag_indptr[lists[row, s] + 1]):
                    cell, value = &profile[tag_indices[k], 0], tag_values[k]
                    for v in range(VIEWS):
                        sums[v] += value * cell[v]
                for v in range(n_views):
                    out[v, row, s] = sums[v]
            for j in range(indptr[row], indptr[row + 1]):
                for k in range(tag_indptr[indices[j]], tag_indptr[indices[j] + 1]):
                    memset(&profile[tag_indices[k], 0], 0, sizeof(sums))
