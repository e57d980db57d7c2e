"""Products of dense tables, taken only where ratings or pairs say."""

import numpy as np

from libc.math cimport sqrtf
from libc.string cimport memcpy, memset

from stagerec._kernels.linear cimport add_four, add_multiple, dot, four_dots
from stagerec._kernels.vector cimport WIDEST, aligned, prefetch

cdef enum:
    FIRST = 128  # floats of a row that are asked for
    CACHED = 1 << 17  # floats that stay near the core from one pass to the next
    AHEAD = 8  # entries between the row that is multiplied and the one that is asked of memory


cdef inline int four_rows(const float[:, :] table, const int *indices, Py_ssize_t n,
                          const float **rows) except -1 nogil:
    """The rows at the first four of `n` indices. With fewer, the last is repeated."""
    cdef Py_ssize_t r
    for r in range(4):
        rows[r] = &table[indices[min(r, n - 1)], 0]
    return 0


cdef inline int prefetch_rows(const float[:, :] table, const int *indices,
                              Py_ssize_t n) except -1 nogil:
    """Ask for the start of four later rows. The processor follows on within a row by itself."""
    cdef Py_ssize_t r
    for r in range(AHEAD, min(AHEAD + 4, n)):
        prefetch(&table[indices[r], 0], min(table.shape[1], FIRST))
    return 0


def pair_products(
    const float[:, ::1] left,
    const float[:, ::1] right,
    const int[::1] rows,
    const int[::1] columns,
    float[::1] out,
):
    """`out[j] = left[rows[j]] @ right[columns[j]]`."""
    cdef Py_ssize_t j, d = left.shape[1]
    if right.shape[1] != d:
        raise ValueError("the factors differ in rank")
    with nogil:
        for j in range(out.shape[0]):
            out[j] = dot(&left[rows[j], 0], &right[columns[j], 0], d)


def sparse_product(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const float[:, ::1] table,
    float[:, ::1] out,
):
    """Add `matrix @ table` to `out`, for a sparse matrix whose `values` are ones if None."""
    cdef Py_ssize_t row, j, r, stop, d = table.shape[1]
    cdef const float *rows[4]
    cdef float[4] factors
    if out.shape[1] != d:
        raise ValueError("the tables differ in width")
    with nogil:
        for row in range(indptr.shape[0] - 1 if d else 0):
            stop = min(indptr[row + 1], indices.shape[0])
            for j in range(indptr[row], stop, 4):
                prefetch_rows(table, &indices[j], indices.shape[0] - j)
                four_rows(table, &indices[j], stop - j, rows)
                for r in range(4):
                    factors[r] = 0 if j + r >= stop else 1 if values is None else values[j + r]
                add_four(factors, rows, d, &out[row, 0])


def list_products(
    const float[:, :, ::1] states,
    const float[:, :] table,
    const int[:, ::1] lists,
    float[:, :, :] out,
):
    """`out[v, u, s] = states[v, u] @ table[lists[u, s]]`. The table may be a wider one's left."""
    cdef Py_ssize_t row, s, v, r, d = table.shape[1], width = lists.shape[1]
    cdef const float *rows[4]
    cdef float[4] found
    if states.shape[2] != d or (d > 1 and table.strides[1] != sizeof(float)):
        raise ValueError("the factors differ in rank or in layout")
    with nogil:
        for row in range(lists.shape[0]):
            for s in range(0, width, 4):
                prefetch_rows(table, &lists[row, s], width - s)
                four_rows(table, &lists[row, s], width - s, rows)
                for v in range(states.shape[0]):
                    four_dots(&states[v, row, 0], rows, d, found)
                    for r in range(min(4, width - s)):
                        out[v, row, s + r] = found[r]


def conjugate_gradients(
    const int[::1] indptr,
    const int[::1] indices,
    float confidence,
    const float[:, ::1] table,
    int n_steps,
    float[:, ::1] out,
):
    """For each row, steps from zero towards x in `(I + c sum y y') x = (1 + c) sum y`.

    The sums run over the row's entries, with y from `table`; c is the `confidence`.
    """
    cdef Py_ssize_t row, j, r, c, _, start, stop, d = table.shape[1]
    if out.shape[1] != d:
        raise ValueError("the tables differ in width")
    cdef float[::1] scratch = np.empty(3 * d + WIDEST, np.float32)
    cdef float *residual = aligned(&scratch[0])
    cdef float *direction = residual + d
    cdef float *image = direction + d
    cdef float *x
    cdef const float *rows[4]
    cdef float[4] factors
    cdef float error, previous, step
    with nogil:
        for row in range(indptr.shape[0] - 1):
            x, start, stop = &out[row, 0], indptr[row], min(indptr[row + 1], indices.shape[0])
            for c in range(d):
                x[c] = residual[c] = 0
            for j in range(start, stop, 4):
                prefetch_rows(table, &indices[j], indices.shape[0] - j)
                four_rows(table, &indices[j], stop - j, rows)
                for r in range(4):
                    factors[r] = 1 + confidence if j + r < stop else 0
                add_four(factors, rows, d, residual)
            memcpy(direction, residual, d * sizeof(float))
            error = dot(residual, residual, d)
            for _ in range(n_steps):
                if error < 1e-20:
                    break
                memcpy(image, direction, d * sizeof(float))
                for j in range(start, stop, 4):
                    if (stop - start) * d > CACHED:
                        prefetch_rows(table, &indices[j], stop - j)
                    four_rows(table, &indices[j], stop - j, rows)
                    four_dots(direction, rows, d, factors)
                    for r in range(4):
                        factors[r] *= confidence if j + r < stop else 0
                    add_four(factors, rows, d, image)
                step = error / dot(direction, image, d)
                add_multiple(step, direction, x, d)
                add_multiple(-step, image, residual, d)
                previous, error = error, dot(residual, residual, d)
                for c in range(d):
                    direction[c] = residual[c] + error / previous * direction[c]


def add_transposed_product(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const float[:, ::1] table,
    float[:, ::1] out,
):
    """Add `matrix.T @ table` to `out`, for a sparse matrix."""
    cdef Py_ssize_t row, j, d = table.shape[1]
    if out.shape[1] != d:
        raise ValueError("the tables differ in width")
    with nogil:
        for row in range(indptr.shape[0] - 1):
            for j in range(indptr[row], indptr[row + 1]):
                add_multiple(values[j], &table[row, 0], &out[indices[j], 0], d)


def adagrad_rows(
    const int[::1] rows,
    float rate,
    float[:, ::1] gradients,
    float[::1] squares,
    float[:, ::1] table,
):
    """For each of `rows`, step down its gradient by `rate / sqrt(squares)`, and clear the gradient.

    `squares` first gains the gradient's mean square. A row that comes again is passed over.
    """
    cdef Py_ssize_t j, row, d = table.shape[1]
    cdef float *gradient
    cdef unsigned char[::1] done = np.zeros(table.shape[0], np.uint8)
    if gradients.shape[1] != d:
        raise ValueError("the tables differ in width")
    with nogil:
        for j in range(rows.shape[0]):
            row = rows[j]
            if done[row]:
                continue
            done[row], gradient = True, &gradients[row, 0]
            squares[row] += dot(gradient, gradient, d) / d
            add_multiple(-rate / sqrtf(squares[row]), gradient, &table[row, 0], d)
            memset(gradient, 0, d * sizeof(float))
