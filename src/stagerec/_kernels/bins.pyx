"""Triangular features over two spaces that are each cut into 16 bins."""

from libc.math cimport fabsf
from libc.stdint cimport uint8_t

from stagerec._kernels.vector cimport LANES, load, splat, store

cdef enum:
    BINS = 16


def find_bins(const float[::1] values, const float[::1] edges, uint8_t[::1] out):
    """The number of the 15 `edges` that lie below each value."""
    cdef Py_ssize_t j, k, n = values.shape[0]
    if edges.shape[0] != BINS - 1 or out.shape[0] != n:
        raise ValueError("the arrays do not match")
    if n == 0:
        return
    cdef const float *source = &values[0]
    cdef uint8_t *target = &out[0]
    cdef float[BINS - 1] limits
    cdef int below
    for k in range(BINS - 1):
        limits[k] = edges[k]
    with nogil:
        for j in range(n):
            below = 0
            for k in range(BINS - 1):
                below += limits[k] < source[j]
            target[j] = below


def histogram(
    const uint8_t[::1] first,
    const uint8_t[::1] second,
    const float[:, ::1] basis,
    const float[::1] gradients,
    const float[::1] curvatures,
    float[:, :, :, ::1] out,
):
    """Add `gradient * basis` and `curvature * basis^2` to the two rows of `out[first, second]`."""
    cdef Py_ssize_t j, k, c, width = basis.shape[1]
    cdef const float *g
    cdef float *sums
    cdef float gradient, curvature
    if out.shape[2] != 2 or out.shape[3] != width:
        raise ValueError("the arrays do not match")
    with nogil:
        for j in range(first.shape[0]):
            g, sums = &basis[j, 0], &out[first[j], second[j], 0, 0]
            gradient, curvature = gradients[j], curvatures[j]
            for k in range(width // LANES):
                c = k * LANES
                store(sums + c, load(sums + c) + splat(gradient) * load(g + c))
                store(sums + width + c,
                      load(sums + width + c) + splat(curvature) * load(g + c) * load(g + c))
            for c in range(width // LANES * LANES, width):
                sums[c] += gradient * g[c]
                sums[width + c] += curvature * g[c] * g[c]


def add_stages(
    const uint8_t[:, ::1] bins,
    const float[:, ::1] terms,
    const int[:, ::1] spaces,
    const float[:, ::1] modes,
    const float[:, ::1] slopes,
    const int[::1] columns,
    const float[::1] steps,
    float[::1] out,
):
    """For each stage k, add `steps[k] * h * terms[columns[k]]` to `out`.

    h is the product over i = 0, 1 of `max(0, 1 - slopes[k, i] |bins[spaces[k, i]] - modes[k, i]|)`.
    """
    cdef Py_ssize_t n = out.shape[0], block, start, count, k, j
    cdef const uint8_t *first
    cdef const uint8_t *second
    cdef const float *term
    cdef float *target
    cdef float a, b, step, mode_a, mode_b, slope_a, slope_b
    if not bins.shape[1] == terms.shape[1] == n:
        raise ValueError("the arrays do not match")
    with nogil:
        for block in range((n + 1023) // 1024):  # a block's rows stay in the cache
            start = block * 1024
            count, target = min(<Py_ssize_t>1024, n - start), &out[start]
            for k in range(steps.shape[0]):
                first, second = &bins[spaces[k, 0], start], &bins[spaces[k, 1], start]
                term, step = &terms[columns[k], start], steps[k]
                mode_a, mode_b = modes[k, 0], modes[k, 1]
                slope_a, slope_b = slopes[k, 0], slopes[k, 1]
                for j in range(count):
                    a = 1 - slope_a * fabsf(first[j] - mode_a)
                    b = 1 - slope_b * fabsf(second[j] - mode_b)
                    target[j] += step * max(a, <float>0) * max(b, <float>0) * term[j]
