"""Products of dense tables, taken only where ratings or pairs say."""

import numpy as np

from libc.math cimport sqrtf
from libc.string cimport memcpy, memset

from stagerec._kernels.vector cimport LANES, dot, load, prefetch, splat, store, vec

cdef enum:
    AHEAD = 3  # rows that are on their way from memory while one is multiplied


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
    cdef Py_ssize_t row, j, k, c, stop, d = table.shape[1], whole = d // LANES
    cdef const float *sources[4]
    cdef float[4] factors
    cdef float *target
    cdef vec a, b, g, h
    if out.shape[1] != d:
        raise ValueError("the tables differ in width")
    with nogil:
        for row in range(indptr.shape[0] - 1 if d else 0):
            target, j, stop = &out[row, 0], indptr[row], indptr[row + 1]
            while j < stop:  # four entries for each pass over the target
                for k in range(4):
                    sources[k] = &table[indices[min(j + k, stop - 1)], 0]
                    factors[k] = 0 if j + k >= stop else 1 if values is None else values[j + k]
                a, b = splat(factors[0]), splat(factors[1])
                g, h = splat(factors[2]), splat(factors[3])
                for k in range(whole):
                    c = k * LANES
                    store(target + c, load(target + c)
                          + (a * load(sources[0] + c) + b * load(sources[1] + c))
                          + (g * load(sources[2] + c) + h * load(sources[3] + c)))
                for c in range(whole * LANES, d):
                    target[c] += (factors[0] * sources[0][c] + factors[1] * sources[1][c]
                                  + factors[2] * sources[2][c] + factors[3] * sources[3][c])
                j += 4


def list_products(
    const float[:, :, ::1] states,
    const float[:, ::1] table,
    const int[:, ::1] lists,
    float[:, :, :] out,
):
    """`out[v, u, s] = states[v, u] @ table[lists[u, s]]`."""
    cdef Py_ssize_t row, s, v, d = table.shape[1]
    cdef const float *item
    if states.shape[2] != d:
        raise ValueError("the factors differ in rank")
    with nogil:
        for row in range(lists.shape[0]):
            for s in range(lists.shape[1]):
                item = &table[lists[row, s], 0]
                if s + AHEAD < lists.shape[1]:
                    prefetch(&table[lists[row, s + AHEAD], 0], d)
                for v in range(states.shape[0]):
                    out[v, row, s] = dot(&states[v, row, 0], item, d)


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
    cdef Py_ssize_t row, j, c, _, d = table.shape[1]
    if out.shape[1] != d:
        raise ValueError("the tables differ in width")
    cdef float[:, ::1] scratch = np.empty((3, d), np.float32)
    cdef float *residual = &scratch[0, 0]
    cdef float *direction = &scratch[1, 0]
    cdef float *image = &scratch[2, 0]
    cdef float *x
    cdef const float *y
    cdef float error, previous, step
    with nogil:
        for row in range(indptr.shape[0] - 1):
            x = &out[row, 0]
            for c in range(d):
                x[c] = residual[c] = 0
            for j in range(indptr[row], indptr[row + 1]):
                add_multiple(1 + confidence, &table[indices[j], 0], residual, d)
            memcpy(direction, residual, d * sizeof(float))
            error = dot(residual, residual, d)
            for _ in range(n_steps):
                if error < 1e-20:
                    break
                memcpy(image, direction, d * sizeof(float))
                for j in range(indptr[row], indptr[row + 1]):
                    y = &table[indices[j], 0]
                    add_multiple(confidence * dot(y, direction, d), y, image, d)
                step = error / dot(direction, image, d)
                add_multiple(step, direction, x, d)
                add_multiple(-step, image, residual, d)
                previous, error = error, dot(residual, residual, d)
                for c in range(d):
                    direction[c] = residual[c] + error / previous * direction[c]


cdef inline void add_multiple(float factor, const float *source, float *target,
                              Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k, c
    for k in range(n // LANES):
        c = k * LANES
        store(target + c, load(target + c) + splat(factor) * load(source + c))
    for c in range(n // LANES * LANES, n):
        target[c] += factor * source[c]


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
