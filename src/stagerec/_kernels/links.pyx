"""Products with a sparse table of links between items."""

import numpy as np

from libc.float cimport FLT_MIN
from libc.math cimport sqrtf
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    VIEWS = 8  # weightings of one history that a pass over the links serves
    SPARE = 16  # slots that take, in turn, what falls outside a list; this saves a branch


def add_product(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    float[:, ::1] out,
):
    """Add the product of two sparse matrices to `out`."""
    cdef Py_ssize_t row, j, k
    cdef float value
    with nogil:
        for row in range(indptr.shape[0] - 1):
            for j in range(indptr[row], indptr[row + 1]):
                value = values[j]
                if value == 0:
                    continue
                for k in range(right_indptr[indices[j]], right_indptr[indices[j] + 1]):
                    out[row, right_indices[k]] += value * right_values[k]


def add_unit_product(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    float length,
    float[:, ::1] out,
):
    """As `add_product`, with each row of the product scaled to `length`."""
    cdef float[::1] sums = np.zeros(out.shape[1], np.float32)
    cdef int[::1] touched = np.empty(out.shape[1] + 1, np.int32)
    cdef Py_ssize_t row, j, n_touched
    cdef float squares, scale
    with nogil:
        for row in range(indptr.shape[0] - 1):
            n_touched = multiply_row(indptr[row], indptr[row + 1], indices, values, right_indptr,
                                     right_indices, right_values, sums, touched)
            squares = 1e-30
            for j in range(n_touched):
                squares += sums[touched[j]] * sums[touched[j]]
            scale = length / sqrtf(squares)
            for j in range(n_touched):
                out[row, touched[j]] += scale * sums[touched[j]]
                sums[touched[j]] = 0


cdef inline Py_ssize_t multiply_row(
    Py_ssize_t start,
    Py_ssize_t stop,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    float[::1] sums,
    int[::1] touched,
) except -1 nogil:
    """Write one row of a product to `sums`, which were zero, and list its columns in `touched`."""
    cdef Py_ssize_t j, k, n_touched = 0
    cdef int column
    cdef float value, before, after
    for j in range(start, stop):
        value = values[j]
        if value == 0:
            continue
        for k in range(right_indptr[indices[j]], right_indptr[indices[j] + 1]):
            column = right_indices[k]
            before = sums[column]
            after = before + value * right_values[k]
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
    """Each row's largest entries, but for column `skipped`, in a product of positive matrices.

    They come in no order, followed by -1 in `columns`. Ties go to the lower column.
    """
    cdef float[::1] sums = np.zeros(n_columns, np.float32)
    cdef int[::1] touched = np.empty(n_columns + 1, np.int32)
    cdef uint64_t[::1] keys = np.empty(n_columns + 1, np.uint64)
    cdef Py_ssize_t row, j, n_touched, n, wanted = columns.shape[1]
    cdef int column
    cdef uint32_t bits
    with nogil:
        for row in range(indptr.shape[0] - 1):
            n_touched = multiply_row(indptr[row], indptr[row + 1], indices, values, right_indptr,
                                     right_indices, right_values, sums, touched)
            # Positive floats order as their bits do, so one integer holds strength and tie-break.
            n = 0
            for j in range(n_touched):
                column = touched[j]
                memcpy(&bits, &sums[column], 4)
                keys[n] = <uint64_t>bits << 32 | <uint32_t>~column
                n += column != skipped[row]
                sums[column] = 0
            if n > wanted:
                move_largest_first(&keys[0], n, wanted)
            for j in range(wanted):
                bits = <uint32_t>(keys[j] >> 32) if j < n else 0
                columns[row, j] = ~<int><uint32_t>keys[j] if j < n else -1
                memcpy(&strengths[row, j], &bits, 4)


cdef void move_largest_first(uint64_t *keys, Py_ssize_t n, Py_ssize_t wanted) noexcept nogil:
    """Quickselect on distinct keys, with a partition that does not branch."""
    cdef Py_ssize_t low = 0, high = n - 1, middle, j
    cdef uint64_t pivot, key, draw = 1
    while low < high:
        draw = draw * 6364136223846793005ULL + 1442695040888963407ULL
        middle = low + <Py_ssize_t>((draw >> 32) * <uint64_t>(high - low) >> 32)
        pivot, keys[middle] = keys[middle], keys[high]
        middle = low
        for j in range(low, high):
            key = keys[j]
            keys[j] = keys[middle]
            keys[middle] = key
            middle += key > pivot
        keys[high] = keys[middle]
        keys[middle] = pivot
        if middle < wanted:
            low = middle + 1
        else:
            high = middle - 1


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
    cdef Py_ssize_t width = lists.shape[1], n_views = views.shape[1], row, j, k, s, v
    if n_views > VIEWS or not all([0 <= powers[v] <= 2 for v in range(n_views)]):
        raise ValueError("too many views, or a power that is not 0, 1 or 2")
    cdef int[::1] slots = np.zeros(n_items, np.int32)
    cdef float[:, ::1] sums = np.empty((SPARE + width, VIEWS), np.float32)
    cdef float[3][VIEWS] weights  # by power
    cdef float[VIEWS] updated
    cdef float *target
    cdef float value, heaviest
    cdef int slot
    memset(weights, 0, sizeof(weights))
    with nogil:
        for row in range(lists.shape[0]):
            memset(&sums[0, 0], 0, (SPARE + width) * VIEWS * sizeof(float))
            for s in range(width):
                slots[lists[row, s]] = SPARE + s
            for j in range(indptr[row], indptr[row + 1]):
                heaviest = 0
                for v in range(n_views):
                    weights[powers[v]][v] = views[j, v]
                    heaviest = max(heaviest, abs(views[j, v]))
                if heaviest == 0:
                    continue
                for k in range(link_indptr[indices[j]], link_indptr[indices[j] + 1]):
                    slot, value = slots[link_indices[k]], link_values[k]
                    target = &sums[0, 0] + VIEWS * max(slot, <int>(k & (SPARE - 1)))
                    for v in range(VIEWS):
                        updated[v] = target[v] + weights[0][v] + value * (
                            weights[1][v] + value * weights[2][v])
                    for v in range(VIEWS):
                        target[v] = updated[v]
            for s in range(width):
                slots[lists[row, s]] = 0
                for v in range(n_views):
                    out[v, row, s] = sums[SPARE + s, v]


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
