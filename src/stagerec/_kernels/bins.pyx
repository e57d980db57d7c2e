"""Triangular features over two spaces that are each cut into 16 bins."""

import numpy as np

from libc.stdint cimport uint8_t

from stagerec._kernels.linear cimport dot
from stagerec._kernels.vector cimport (
    LANES, absolute, load, maximum, padded, prefetch, splat, store, vec,
)

cdef enum:
    BINS = 16
    MOST_PAIRS = 8
    AHEAD = 1024  # floats between those that are summed and those that are asked of memory


ctypedef fused bin_number:
    uint8_t
    float


cdef inline void count_below(const float *values, const float *edges, Py_ssize_t n,
                             bin_number *out) noexcept nogil:
    cdef float[BINS - 1] limits
    cdef Py_ssize_t j, k
    cdef int below
    for k in range(BINS - 1):
        limits[k] = edges[k]
    for j in range(n):
        below = 0
        for k in range(BINS - 1):
            below += limits[k] < values[j]
        out[j] = <bin_number>below


def find_bins(const float[::1] values, const float[::1] edges, uint8_t[::1] out):
    """The number of the 15 `edges` that lie below each value."""
    if edges.shape[0] != BINS - 1 or out.shape[0] != values.shape[0]:
        raise ValueError("the arrays do not match")
    with nogil:
        if out.shape[0]:
            count_below(&values[0], &edges[0], out.shape[0], &out[0])


def look_up(const uint8_t[::1] first, const uint8_t[::1] second, const float[:, ::1] table,
            float[::1] out):
    """`out = table[first, second]`."""
    cdef Py_ssize_t j, n = out.shape[0]
    if not (table.shape[0] == table.shape[1] == BINS and first.shape[0] == second.shape[0] == n):
        raise ValueError("the arrays do not match")
    if n == 0:
        return
    cdef const float *cells = &table[0, 0]
    cdef const uint8_t *a = &first[0]
    cdef const uint8_t *b = &second[0]
    cdef float *target = &out[0]
    with nogil:
        for j in range(n):
            target[j] = cells[<uint8_t>(a[j] * BINS + b[j])]


def histograms(
    const uint8_t[:, ::1] bins,
    const int[:, ::1] pairs,
    Py_ssize_t first_row,
    const float[:, ::1] basis,
    const float[::1] gradients,
    const float[::1] curvatures,
    float[:, :, :, ::1] out,
):
    """Add `gradient * basis` and `curvature * basis^2` to the two rows of `out[pair, 16 a + b]`.

    a and b are the row's bins in the pair's two spaces, whose columns start at `first_row`. The
    basis, which is padded to whole vectors, is read once for all pairs.
    """
    cdef Py_ssize_t j, k, c, pair, n = basis.shape[0], width = basis.shape[1]
    cdef Py_ssize_t n_pairs = pairs.shape[0]
    cdef const uint8_t *spaces[MOST_PAIRS][2]
    cdef float *sums[MOST_PAIRS]
    cdef vec g, slope, bend
    if not (n_pairs <= min(MOST_PAIRS, out.shape[0]) and width % LANES == 0
            and (out.shape[1], out.shape[2], out.shape[3]) == (BINS * BINS, 2, width)
            and 0 < n <= bins.shape[1] - first_row):
        raise ValueError("the arrays do not match")
    for pair in range(n_pairs):
        for k in range(2):
            spaces[pair][k] = &bins[pairs[pair, k], first_row]
    cdef float *cells = &out[0, 0, 0, 0]
    with nogil:
        for j in range(n):
            for pair in range(n_pairs):
                k = <uint8_t>(spaces[pair][0][j] * BINS + spaces[pair][1][j])
                sums[pair] = cells + (pair * BINS * BINS + k) * 2 * width
            for k in range(width // LANES):
                c = k * LANES
                g = load(&basis[j, c])
                prefetch(&basis[j, c] + AHEAD, LANES)
                slope, bend = splat(gradients[j]) * g, splat(curvatures[j]) * g * g
                for pair in range(n_pairs):
                    store(sums[pair] + c, load(sums[pair] + c) + slope)
                    store(sums[pair] + width + c, load(sums[pair] + width + c) + bend)


def add_stages(
    const float[:, :, ::1] inputs,
    const float[:, ::1] start,
    const float[:, ::1] chances,
    const float[:, ::1] log_chances,
    int n_terms,
    const float[:, ::1] edges,
    const int[:, ::1] spaces,
    const float[:, ::1] modes,
    const float[:, ::1] slopes,
    const int[::1] columns,
    const float[::1] steps,
    float[:, ::1] out,
):
    """For each list and stage k, add `steps[k] * h * (g - the mean of g under chances)` to `out`.

    h is the product over i = 0, 1 of `max(0, 1 - slopes[k, i] |bin - modes[k, i]|)`, with the bin
    in `spaces[k, i]`. The spaces are the inputs and then `log_chances`. g is `columns[k]` among
    the first `n_terms` inputs and then `start`. One past those, the bracket is 1.
    """
    cdef Py_ssize_t n_inputs = inputs.shape[0], n = out.shape[1], row, k, j, column
    if not (inputs.shape[2] == start.shape[1] == chances.shape[1] == log_chances.shape[1] == n
            and edges.shape[1] == BINS - 1):
        raise ValueError("the arrays do not match")
    cdef const int[::1] used_spaces = np.unique(spaces), used_columns = np.unique(columns)
    cdef float[:, ::1] bins = np.zeros((n_inputs + 1, padded(n)), np.float32)
    cdef float[:, ::1] basis = np.ones((n_terms + 2, padded(n)), np.float32)
    cdef float[::1] sums = np.empty(padded(n), np.float32)
    cdef const float *source
    cdef float *target
    cdef float mean
    with nogil:
        for row in range(out.shape[0] if n else 0):
            for j in range(used_spaces.shape[0]):
                k = used_spaces[j]
                source = &inputs[k, row, 0] if k < n_inputs else &log_chances[row, 0]
                count_below(source, &edges[k, 0], n, &bins[k, 0])
            for k in range(used_columns.shape[0]):
                column = used_columns[k]
                if column > n_terms:
                    continue
                source = &inputs[column, row, 0] if column < n_terms else &start[row, 0]
                mean, target = dot(source, &chances[row, 0], n), &basis[column, 0]
                for j in range(n):
                    target[j] = source[j] - mean
            for j in range(sums.shape[0]):
                sums[j] = 0
            for k in range(steps.shape[0]):
                add_stage(&bins[spaces[k, 0], 0], modes[k, 0], slopes[k, 0],
                          &bins[spaces[k, 1], 0], modes[k, 1], slopes[k, 1],
                          &basis[columns[k], 0], steps[k], sums.shape[0], &sums[0])
            for j in range(n):
                out[row, j] += sums[j]


cdef inline vec triangle(vec v, float mode, float slope) noexcept nogil:
    return maximum(splat(1) - splat(slope) * absolute(v - splat(mode)), splat(0))


cdef inline void add_stage(const float *first, float mode_a, float slope_a, const float *second,
                           float mode_b, float slope_b, const float *term, float step,
                           Py_ssize_t n, float *target) noexcept nogil:
    cdef Py_ssize_t k, j
    cdef vec h
    for k in range(n // LANES):
        j = k * LANES
        h = triangle(load(first + j), mode_a, slope_a) * triangle(load(second + j), mode_b, slope_b)
        store(target + j, load(target + j) + h * (splat(step) * load(term + j)))
