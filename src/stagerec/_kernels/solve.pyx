"""The per-row ridge solve shared by ALS, Gibbs sampling and fold-in."""

import numpy as np

from libc.math cimport sqrtf
from libc.string cimport memcpy, memset

from stagerec._kernels.gram cimport Ratings, add_gram, gram_place
from stagerec._kernels.lanes cimport from_lanes, to_lanes
from stagerec._kernels.special cimport normal_quantile
from stagerec._kernels.vector cimport (
    LANES, WIDEST, aligned, load, maximum, padded, prefetch, splat, square_root, vec,
)

cdef enum:
    GATHERED = 64  # ratings gathered at a time; they stay in the first-level cache
    AHEAD = 32  # ratings whose columns are on their way from memory
    CACHED = 1_000_000  # floats; a smaller table stays in the caches
    ROWS = 4  # of a Cholesky factor that are worked on at a time


cdef inline Py_ssize_t tri(Py_ssize_t row) noexcept nogil:
    """Where a row of a packed lower triangle starts."""
    return row * (row + 1) >> 1


def solve_rows(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const float[::1] weights,
    const float[:, ::1] table,
    const float[::1] column_scale,
    const float[::1] row_weight,
    const float[:, ::1] precision,
    const float[:, ::1] prior_mean,
    const unsigned short[:, ::1] noise,
    float[:, ::1] mean,
    float[:, ::1] sample,
    float[::1] errors,
    const float[:, ::1] previous=None,
    float relaxation=0,
):
    """For each row, the Gaussian posterior of x in `values - shift = design @ x + error`.

    `table` holds `[design, -shift]`, padded with zeros to whole vectors.
    Rating j in column c weighs `row_weight * weights[j] * column_scale[c] ** 2`; `weights` may
    be None. Writes the posterior mean, a sample, and the sample's weighted squared error without
    `row_weight`. `noise` holds random bits, a column for each row; if None, the sample is the mean.
    Given the `previous` sample, `relaxation` of its gap to the mean is kept (Adler 1981).
    """
    cdef Py_ssize_t n = indptr.shape[0] - 1, d = precision.shape[0]
    cdef Py_ssize_t width = padded(d + 1), size = (d + 1) * width
    if not (d == precision.shape[1] == prior_mean.shape[1] == mean.shape[1] == sample.shape[1] > 0
            and table.shape[1] >= width and table.shape[0] == column_scale.shape[0]
            and (previous is None or previous.shape[1] == d)):
        raise ValueError("the prior does not match the design")
    cdef Py_ssize_t stride = size + LANES  # a power of two would crowd a few sets of the cache
    cdef float[::1] scratch = np.zeros(
        (GATHERED + 1) * width + (stride + size + tri(d + 1) + 3 * (d + 1) + 1) * LANES + WIDEST,
        np.float32,
    )
    cdef float *gathered = aligned(&scratch[0])
    cdef float *last = gathered + GATHERED * width
    cdef float *row_grams = last + width
    last[d] = 1
    # LANES rows are factorized at once, one in each lane of these arrays.
    cdef vec *grams = <vec *>(row_grams + LANES * stride)
    cdef vec *factor = grams + size
    cdef vec *x = factor + tri(d + 1)
    cdef vec *z = x + d + 1
    cdef vec *prior = z + d + 1
    cdef vec *scale = prior + d + 1
    cdef int[::1] layout = np.zeros(tri(d + 1) + size // LANES, np.int32)
    cdef int *places = &layout[0]  # of a packed triangle's entries in a Gram matrix
    cdef int *in_use = places + tri(d + 1)  # whether any lies in each of its vectors
    cdef Py_ssize_t batch, first, lane, lanes, start, stop, count, j, r, c
    cdef float[GATHERED] roots
    cdef Ratings some
    some.roots, some.last, some.design = &roots[0], last, gathered
    some.stride, some.n, some.width = table.shape[1], d + 1, width
    some.table = &table[0, 0] if table.shape[0] else <const float *>NULL
    cdef bint is_large = table.shape[0] * width > CACHED
    cdef float fresh = sqrtf(1 - relaxation * relaxation)

    with nogil:
        for r in range(d + 1):
            for c in range(r + 1):
                places[tri(r) + c] = gram_place(r, c, d + 1, width)
                in_use[places[tri(r) + c] // LANES] = True
        for batch in range((n + LANES - 1) // LANES):
            first = batch * LANES
            lanes = min(LANES, n - first)
            for lane in range(lanes):
                start, stop = indptr[first + lane], indptr[first + lane + 1]
                if start >= stop:
                    memset(row_grams + lane * stride, 0, size * sizeof(float))
                # The Gram matrix of [design, target] holds X'X, X'y and y'y.
                while start < stop:
                    count = min(<Py_ssize_t>GATHERED, stop - start)
                    some.depth, some.columns = count, &indices[start + count - 1] - (count - 1)
                    some.values = &values[start + count - 1] - (count - 1)
                    for j in range(count):  # this checks the columns too
                        roots[j] = column_scale[some.columns[j]]
                    if is_large:
                        for j in range(start + AHEAD, min(start + AHEAD + count, len(indices))):
                            prefetch(&table[indices[j], 0], width)
                            prefetch(&column_scale[indices[j]], 1)
                    if weights is not None:
                        for j in range(count):
                            roots[j] *= sqrtf(weights[start + j])
                    add_gram(some, row_grams + lane * stride, start > indptr[first + lane])
                    start += count
                (<float *>scale)[lane] = row_weight[first + lane]
            for j in range(size // LANES):
                if in_use[j]:
                    to_lanes(row_grams + j * LANES, stride, lanes, LANES, grams + j * LANES)
            to_lanes(&prior_mean[first + lanes - 1, 0] - (lanes - 1) * d, d, lanes, d, prior)

            factorize(grams, places, scale[0], &precision[0, 0], prior, factor, d)
            for c in range(d):
                x[c] = z[c] = factor[tri(d) + c]
            back_substitute(factor, x, d)
            if noise is not None:
                for c in range(d):
                    z[c] = z[c] + splat(fresh) * normals(&noise[c, first + lanes - 1], lanes)
            back_substitute(factor, z, d)
            if previous is not None:
                to_lanes(&previous[first + lanes - 1, 0] - (lanes - 1) * d, d, lanes, d, prior)
                for c in range(d):
                    z[c] = z[c] + splat(relaxation) * (prior[c] - x[c])
            scale[0] = squared_error(grams, places, z, d)
            for lane in range(lanes):
                errors[first + lane] = max((<float *>scale)[lane], 0)
            from_lanes(x, lanes, d, &mean[first + lanes - 1, 0] - (lanes - 1) * d)
            from_lanes(z, lanes, d, &sample[first + lanes - 1, 0] - (lanes - 1) * d)


cdef inline vec normals(const unsigned short *last, Py_ssize_t n) noexcept nogil:
    """Standard normal draws from the n random numbers that end at `last`."""
    cdef unsigned short[WIDEST] bits
    cdef float[WIDEST] draws
    cdef float half = 0.5, step = 2.0 ** -16
    cdef Py_ssize_t lane
    if n == LANES:
        memcpy(bits, last - (LANES - 1), LANES * sizeof(short))
    else:
        memset(bits, 0, sizeof(bits))
        memcpy(bits, last - (n - 1), n * sizeof(short))
    for lane in range(LANES):
        draws[lane] = bits[lane]
    for lane in range(LANES):
        draws[lane] = normal_quantile((draws[lane] + half) * step)
    return load(draws)


cdef void factorize(const vec *gram, const int *places, vec scale, const float *precision,
                    const vec *prior, vec *factor, Py_ssize_t d) noexcept nogil:
    """Cholesky factor L of `scale * X'X + precision`, with its diagonal inverted.

    Row d receives the solution of `L y = scale * X'y + precision @ prior`.
    """
    cdef Py_ssize_t i, j, k, r
    cdef vec a, pivot
    cdef vec[ROWS] sums
    cdef vec *top
    cdef vec *rows[ROWS]
    for i in range(d):
        a = scale * gram[places[tri(d) + i]]
        for j in range(d):
            a = a + splat(precision[i * d + j]) * prior[j]
        factor[tri(d) + i] = a
        for j in range(i + 1):
            factor[tri(i) + j] = scale * gram[places[tri(i) + j]] + splat(precision[i * d + j])
    for j in range(d):
        top = factor + tri(j)
        a = top[j]
        for k in range(j):
            a = a - top[k] * top[k]
        # The floor keeps a pivot that rounding has pushed to zero or below finite.
        pivot = splat(1) / square_root(maximum(a, splat(1e-6) * top[j] + splat(1e-20)))
        top[j] = pivot
        i = j + 1
        while i <= d:  # the last row may be done more than once
            for r in range(ROWS):
                rows[r] = factor + tri(min(i + r, d))
                sums[r] = rows[r][j]
            for k in range(j):
                for r in range(ROWS):
                    sums[r] = sums[r] - rows[r][k] * top[k]
            for r in range(ROWS):
                rows[r][j] = sums[r] * pivot
            i += ROWS


cdef void back_substitute(const vec *factor, vec *x, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef vec solved
    for i in range(d - 1, -1, -1):
        solved = x[i] * factor[tri(i) + i]
        x[i] = solved
        for k in range(i):
            x[k] = x[k] - solved * factor[tri(i) + k]


cdef vec squared_error(const vec *gram, const int *places, vec *x, Py_ssize_t d) noexcept nogil:
    """|X x - y|^2, the quadratic form of the Gram matrix at [x, -1]."""
    cdef Py_ssize_t i, k
    cdef vec inner, total = splat(0)
    x[d] = splat(-1)
    for i in range(d + 1):
        inner = splat(0.5) * gram[places[tri(i) + i]] * x[i]
        for k in range(i):
            inner = inner + gram[places[tri(i) + k]] * x[k]
        total = total + inner * x[i]
    return total + total
