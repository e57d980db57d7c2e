"""The per-row ridge solve shared by ALS, Gibbs sampling and fold-in."""

import numpy as np

from libc.math cimport sqrtf
from libc.string cimport memset

from stagerec._kernels.vector cimport (
    LANES, aligned, inverse_root, load, lower_tile, padded, splat, store, vec,
)

cdef enum:
    GATHERED = 64  # ratings gathered at a time; they stay in the first-level cache


cdef inline Py_ssize_t tri(Py_ssize_t row) noexcept nogil:
    """Where a row of a packed lower triangle starts."""
    return row * (row + 1) // 2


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
    const float[:, ::1] noise,
    float[:, ::1] mean,
    float[:, ::1] sample,
    float[::1] errors,
    const float[:, ::1] previous=None,
    float relaxation=0,
):
    """For each row, the Gaussian posterior of x in `values - shift = design @ x + error`.

    `table` holds `[design, -shift]`, padded with zeros to whole vectors.
    Rating j in column c weighs `row_weight * weights[j] * column_scale[c] ** 2`; `weights` may
    be None. Writes the posterior mean, a sample made from standard normal `noise`, and the
    sample's weighted squared error without `row_weight`. Without `noise` the sample is the mean.
    Given the `previous` sample, `relaxation` of its gap to the mean is kept (Adler 1981).
    """
    cdef Py_ssize_t n = indptr.shape[0] - 1, d = precision.shape[0]
    cdef Py_ssize_t width = padded(d + 1), size = tri(d + 1), last = width - LANES
    if not (d == precision.shape[1] > 0 and table.shape[1] >= width):
        raise ValueError("the prior does not match the design")
    cdef float[::1] scratch = np.zeros(
        (GATHERED + d + 1) * width + (2 * size + 3 * (d + 1) + 1) * LANES + 16, np.float32
    )
    cdef float *gathered = aligned(&scratch[0])
    cdef float *gram = gathered + GATHERED * width
    # LANES rows are factorized at once, one in each lane of these arrays.
    cdef vec *grams = <vec *>(gram + (d + 1) * width)
    cdef vec *factor = grams + size
    cdef vec *x = factor + size
    cdef vec *z = x + d + 1
    cdef vec *prior = z + d + 1
    cdef vec *scale = prior + d + 1
    cdef Py_ssize_t batch, lane, lanes, row, start, stop, count, j, r, c, column
    cdef float root, fresh = sqrtf(1 - relaxation * relaxation)
    cdef const float *source
    cdef float *target
    cdef vec at_target = splat(0)
    (<float *>&at_target)[d - last] = 1

    with nogil:
        for batch in range((n + LANES - 1) // LANES):
            lanes = min(LANES, n - batch * LANES)
            for lane in range(lanes):
                row = batch * LANES + lane
                start, stop = indptr[row], indptr[row + 1]
                if start >= stop:
                    memset(gram, 0, (d + 1) * width * sizeof(float))
                # The Gram matrix of [design, target] holds X'X, X'y and y'y.
                while start < stop:
                    count = min(<Py_ssize_t>GATHERED, stop - start)
                    for j in range(count):
                        column = indices[start + j]
                        root = column_scale[column]
                        if weights is not None:
                            root *= sqrtf(weights[start + j])
                        source, target = &table[column, 0], gathered + j * width
                        for c in range(last // LANES):
                            store(target + c * LANES, splat(root) * load(source + c * LANES))
                        store(target + last, splat(root) * (
                            load(source + last) + splat(values[start + j]) * at_target))
                    for j in range(width // LANES):
                        c = j * LANES
                        lower_tile(d + 1 - c, gathered + c, width, count,
                                   gram + c * width + c, width, start > indptr[row])
                    start += count

                target = <float *>grams + lane
                for r in range(d + 1):
                    for c in range(r + 1):
                        target[c * LANES] = gram[r * width + c]
                    target += (r + 1) * LANES
                (<float *>scale)[lane] = row_weight[row]
                for c in range(d):
                    (<float *>prior)[c * LANES + lane] = prior_mean[row, c]
                    (<float *>z)[c * LANES + lane] = 0 if noise is None else noise[row, c]

            factorize(grams, scale[0], &precision[0, 0], prior, factor, d)
            for c in range(d):
                x[c] = factor[tri(d) + c]
                z[c] = splat(fresh) * z[c] + x[c]
            back_substitute(factor, x, d)
            back_substitute(factor, z, d)
            if previous is not None:
                for lane in range(lanes):
                    source = &previous[batch * LANES + lane, d - 1] - (d - 1)
                    for c in range(d):
                        (<float *>prior)[c * LANES + lane] = source[c]
                for c in range(d):
                    z[c] = z[c] + splat(relaxation) * (prior[c] - x[c])
            scale[0] = squared_error(grams, z, d)
            for lane in range(lanes):
                row = batch * LANES + lane
                errors[row] = max((<float *>scale)[lane], 0)
                for c in range(d):
                    mean[row, c] = (<float *>x)[c * LANES + lane]
                    sample[row, c] = (<float *>z)[c * LANES + lane]


cdef void factorize(const vec *gram, vec scale, const float *precision, const vec *prior,
                    vec *factor, Py_ssize_t d) noexcept nogil:
    """Cholesky factor L of `scale * X'X + precision`, with its diagonal inverted.

    Row d receives the solution of `L y = scale * X'y + precision @ prior`.
    """
    cdef Py_ssize_t i, j, k
    cdef vec a, b, pivot
    cdef vec *top
    cdef vec *first
    cdef vec *second
    for i in range(d):
        a = scale * gram[tri(d) + i]
        for j in range(d):
            a = a + splat(precision[i * d + j]) * prior[j]
        factor[tri(d) + i] = a
        for j in range(i + 1):
            factor[tri(i) + j] = scale * gram[tri(i) + j] + splat(precision[i * d + j])
    for j in range(d):
        top = factor + tri(j)
        a = top[j]
        for k in range(j):
            a = a - top[k] * top[k]
        # The floor keeps a pivot that rounding has pushed to zero or below finite.
        pivot = inverse_root(a, splat(1e-6) * top[j] + splat(1e-20))
        top[j] = pivot
        i = j + 1
        while i <= d:  # two rows at a time; the last may be done twice
            first, second = factor + tri(i), factor + tri(min(i + 1, d))
            a, b = first[j], second[j]
            for k in range(j):
                a = a - first[k] * top[k]
                b = b - second[k] * top[k]
            first[j], second[j] = a * pivot, b * pivot
            i += 2


cdef void back_substitute(const vec *factor, vec *x, Py_ssize_t d) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef vec solved
    for i in range(d - 1, -1, -1):
        solved = x[i] * factor[tri(i) + i]
        x[i] = solved
        for k in range(i):
            x[k] = x[k] - solved * factor[tri(i) + k]


cdef vec squared_error(const vec *gram, vec *x, Py_ssize_t d) noexcept nogil:
    """|X x - y|^2, the quadratic form of the Gram matrix at [x, -1]."""
    cdef Py_ssize_t i, k
    cdef vec inner, total = splat(0)
    x[d] = splat(-1)
    for i in range(d + 1):
        inner = splat(0.5) * gram[tri(i) + i] * x[i]
        for k in range(i):
            inner = inner + gram[tri(i) + k] * x[k]
        total = total + inner * x[i]
    return total + total
