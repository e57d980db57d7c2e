"""Sparse tables and their products, at a list of columns for each row."""

import numpy as np

from libc.string cimport memset

from stagerec._kernels.sparse_row cimport Row, prefetch_row, read_row

cdef enum:
    VIEWS = 8  # weightings of one history that a pass over the links serves
    BATCH = 256  # links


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


cdef inline void add_quadratic(const float *weights, float link, float *sums) noexcept nogil:
    """For each view, `sums += weights[0] + weights[1] * link + weights[2] * link ** 2`."""
    cdef float[VIEWS] new  # writing only after all reads lets the compiler use one vector
    cdef int v
    for v in range(VIEWS):
        new[v] = weights[v] + link * (weights[VIEWS + v] + link * weights[2 * VIEWS + v])
        new[v] += sums[v]
    for v in range(VIEWS):
        sums[v] = new[v]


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
