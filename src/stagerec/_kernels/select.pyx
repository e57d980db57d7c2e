"""Choosing the best few columns in each row of scores."""

import numpy as np

from libc.float cimport FLT_MAX
from libc.stdint cimport uint64_t

from stagerec._kernels.keys cimport (
    column_of, key_of, keys_reaching, move_largest_first, safe_floor,
)

cdef enum:
    CHUNK = 32


cdef inline bint worse(const float *scores, const int *priority, int a, int b) noexcept nogil:
    if scores[a] != scores[b]:
        return scores[a] < scores[b]
    return priority[a] < priority[b] if priority[a] != priority[b] else a > b


cdef inline void sink(const float *scores, const int *priority, int *heap, Py_ssize_t size,
                      Py_ssize_t place, int column) noexcept nogil:
    """Put `column` at `place`, or below it, in a heap that has its worst column on top."""
    cdef Py_ssize_t child = 2 * place + 1
    while child < size:
        if child + 1 < size:
            child += worse(scores, priority, heap[child + 1], heap[child])
        if worse(scores, priority, column, heap[child]):
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = column


cdef inline void make_heap(const float *scores, const int *priority, int *heap,
                           Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t place
    for place in range(size // 2 - 1, -1, -1):
        sink(scores, priority, heap, size, place, heap[place])


cdef Py_ssize_t select(const float *scores, const int *priority, int n, int *heap,
                       Py_ssize_t wanted) noexcept nogil:
    """Write the best columns to `heap`, best first, and return how many there are."""
    cdef Py_ssize_t size = 0, place
    cdef int start = 0, stop, column, hits
    cdef float bar = safe_floor(scores, n, wanted) if wanted > CHUNK else -FLT_MAX
    while start < n:
        # Most chunks hold nothing that reaches the bar, and this count is vectorized.
        hits, stop = 0, start + min(CHUNK, n - start)
        for column in range(start, stop):
            hits += scores[column] >= bar
        for column in range(start, stop if hits else start):
            if not scores[column] >= bar:
                continue
            if size < wanted:
                heap[size] = column
                size += 1
                if size == wanted:
                    make_heap(scores, priority, heap, size)
            elif worse(scores, priority, heap[0], column):
                sink(scores, priority, heap, size, 0, column)
                bar = scores[heap[0]]
        start = stop
    if size < wanted:
        make_heap(scores, priority, heap, size)
    for place in range(size - 1, 0, -1):
        column, heap[place] = heap[place], heap[0]
        sink(scores, priority, heap, place, 0, column)
    return size


def best_columns(const float[:, ::1] scores, const int[::1] priority, int[:, ::1] out):
    """Fill each row of `out` with that row's best columns, best first, and then with -1.

    Ties go to the higher `priority`, then to the lower column. Minus infinity is never chosen.
    """
    cdef Py_ssize_t row, place, size, wanted = out.shape[1]
    if priority.shape[0] != scores.shape[1]:
        raise ValueError("expected one priority for each column")
    with nogil:
        for row in range(out.shape[0] if wanted else 0):
            size = select(&scores[row, 0], &priority[0], scores.shape[1], &out[row, 0], wanted)
            for place in range(size, wanted):
                out[row, place] = -1


def best_places(const float[:, ::1] scores, const int[:, ::1] priority, int[:, ::1] out):
    """As `best_columns`, with a priority for each score."""
    cdef Py_ssize_t row, place, size, n = scores.shape[1], wanted = out.shape[1]
    if priority.shape[1] != n:
        raise ValueError("expected one priority for each score")
    with nogil:
        for row in range(out.shape[0] if wanted else 0):
            size = select(&scores[row, 0], &priority[row, 0], n, &out[row, 0], wanted) if n else 0
            for place in range(size, wanted):
                out[row, place] = -1


def unordered_best(const float[:, ::1] scores, int[:, ::1] out):
    """As `best_columns` without priorities, and faster, as the columns come in no order."""
    cdef Py_ssize_t row, place, size = 0, n = scores.shape[1], wanted = out.shape[1]
    cdef uint64_t[::1] room = np.empty(n + 1, np.uint64)
    cdef uint64_t *keys = &room[0]
    cdef float bar
    with nogil:
        for row in range(out.shape[0]):
            if n:
                bar = safe_floor(&scores[row, 0], n, wanted)
                size = keys_reaching(&scores[row, 0], n, bar, keys)
            move_largest_first(keys, size, wanted)
            for place in range(wanted):
                out[row, place] = column_of(keys[place]) if place < size else -1


def best_entries(const int[::1] indptr, const float[::1] values, int[:, ::1] out):
    """As `unordered_best`, for the entries of sparse rows. Ties go to the earlier entry."""
    cdef Py_ssize_t row, j, size, wanted = out.shape[1]
    cdef uint64_t[::1] keys = np.empty(np.diff(indptr).max(initial=0) + 1, np.uint64)
    with nogil:
        for row in range(out.shape[0]):
            size = indptr[row + 1] - indptr[row]
            for j in range(size):
                keys[j] = key_of(values[indptr[row] + j], indptr[row] + j)
            move_largest_first(&keys[0], size, wanted)
            for j in range(wanted):
                out[row, j] = column_of(keys[j]) if j < size else -1
