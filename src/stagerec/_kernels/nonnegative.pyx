"""Multiplicative updates of non-negative factors, on the observed ratings only."""

import numpy as np

from stagerec._kernels.vector cimport LANES, WIDEST, aligned, load, splat, store, total, vec

cdef enum:
    CHUNK = 64  # ratings predicted at a time


def update_rows(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const float[::1] weights,
    const float[:, ::1] other,
    const float[::1] prior,
    const float[::1] penalties,
    int n_steps,
    float[:, ::1] factors,
):
    """Take `n_steps` on each row p, none of which raises its loss

        sum_j weights[j] (values[j] - other[indices[j]] @ p)^2 + penalty * |p - prior|^2

    All inputs are non-negative, `weights` may be None, and widths are a multiple of 16.
    """
    cdef Py_ssize_t width = factors.shape[1]
    if width % WIDEST or not (width == other.shape[1] == prior.shape[0]):
        raise ValueError("the factors must be padded to the same multiple of 16")
    cdef float[::1] scratch = np.empty(2 * width + WIDEST, np.float32)
    cdef float *wanted = aligned(&scratch[0])
    cdef float *reached = wanted + width
    cdef const float *columns[CHUNK]
    cdef float[CHUNK] ratings, guesses
    cdef Py_ssize_t row, start, n, j, c, _
    cdef float *p
    cdef float weight, penalty
    cdef vec q, a, b
    with nogil:
        for row in range(indptr.shape[0] - 1):
            p, penalty = &factors[row, 0], penalties[row]
            for _ in range(n_steps):
                for c in range(width):
                    wanted[c], reached[c] = penalty * (&prior[0])[c], penalty * p[c]
                start = indptr[row]
                while start < indptr[row + 1]:
                    n = min(<Py_ssize_t>CHUNK, indptr[row + 1] - start)
                    for j in range(n):
                        columns[j] = &other[indices[start + j], 0]
                        a = load(p) * load(columns[j])
                        for c in range(1, width // LANES):
                            a = a + load(p + c * LANES) * load(columns[j] + c * LANES)
                        weight = 1 if weights is None else weights[start + j]
                        ratings[j] = weight * values[start + j]
                        guesses[j] = weight * total(a)
                    for c in range(width // LANES):
                        a, b = load(wanted + c * LANES), load(reached + c * LANES)
                        for j in range(n):
                            q = load(columns[j] + c * LANES)
                            a, b = a + splat(ratings[j]) * q, b + splat(guesses[j]) * q
                        store(wanted + c * LANES, a)
                        store(reached + c * LANES, b)
                    start += n
                for c in range(width):  # the floor keeps the padding at 0 instead of 0 / 0
                    p[c] *= wanted[c] / max(reached[c], <float>1e-30)
