"""Sums over the columns that two rows have both rated: angles, correlations and differences.

One row meets all others at once. Each of its ratings x walks down its column, and each rating y
found there adds one vector of four terms to the sums of y's row. The work is thus the number of
co-ratings, however sparse the data. Sums are doubles, since small angles drown in float32.
"""

import numpy as np

from libc.math cimport M_PI, fabs, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from stagerec._kernels.keys cimport column_of, key_of, positive_score_of, sort_largest
from stagerec._kernels.special cimport arc_cosine_below_one
from stagerec._kernels.vector cimport add_quadratics


cdef class Sparse:
    """The arrays of a `Rows`, whose own checks keep every index below `n_columns`."""

    cdef const int[::1] indptr, indices
    cdef const float[::1] values, weights
    cdef Py_ssize_t n_rows, n_columns

    def __cinit__(self, rows):
        self.indptr, self.indices = rows.indptr, rows.indices
        self.values, self.weights = rows.values, rows.weights
        self.n_rows, self.n_columns = len(rows), rows.n_columns


cdef Py_ssize_t add_row(Sparse rows, Py_ssize_t row, Sparse columns, bint differences,
                        double *sums) except -1 nogil:
    """Add (xy, xx, yy, 1), or (x - y, xx, yy, 1), for every co-rating; return their number.

    Each weighs the product of the weights of its two ratings.
    """
    cdef Py_ssize_t j, column, start, n, total = 0
    cdef double x, w = 1
    cdef double[12] terms
    for j in range(rows.indptr[row], rows.indptr[row + 1]):
        column = rows.indices[j]
        if column >= columns.n_rows:
            break
        start = columns.indptr[column]
        n = columns.indptr[column + 1] - start
        if n == 0:
            continue
        x = rows.values[j]
        if rows.weights is not None:
            w = rows.weights[j]
        terms[:] = [  # the factors of y^2, y and 1 in each sum
            0, 0, w, 0,
            -w if differences else w * x, 0, 0, 0,
            w * x if differences else 0, w * x * x, 0, w,
        ]
        if columns.weights is None:
            add_column(sums, &columns.indices[start], &columns.values[start], NULL, n, terms)
        else:
            add_column(sums, &columns.indices[start], &columns.values[start],
                       &columns.weights[start], n, terms)
        total += n
    return total


cdef inline void add_column(double *sums, const int *rows, const float *values,
                            const float *weights, Py_ssize_t n, const double *terms) noexcept nogil:
    """Add the `terms` of each of one column's n values to its row's sums. `weights` may be null."""
    cdef double[12] own  # a copy stays in registers, as no write to `sums` can change it
    cdef Py_ssize_t j
    memcpy(own, terms, sizeof(own))
    for j in range(n):
        add_quadratics(sums + 4 * <Py_ssize_t>rows[j], own, values[j], weights[j] if weights else 1)


cdef inline void write_angles(const double *sums, float *out, Py_ssize_t n) noexcept nogil:
    """The angles of n rows' sums (xy, xx, yy, any); a right angle where a norm is zero."""
    cdef double xy, norms, gap
    cdef float angle, pi = M_PI
    cdef Py_ssize_t j
    for j in range(n):
        xy, norms = sums[4 * j], sums[4 * j + 1] * sums[4 * j + 2]
        gap = 1 - fabs(xy) / sqrt(norms if norms > 0 else 1)
        angle = arc_cosine_below_one(<float>(gap if gap > 1e-14 else 0))  # less is only rounding
        out[j] = pi - angle if <float>xy < 0 else angle


cdef double *aligned_sums(double[::1] scratch):
    """The first address in `scratch` that a vector of four doubles may have."""
    return <double *>((<size_t>&scratch[0] + 31) & ~<size_t>31)


def angles(rows, Py_ssize_t first, columns, float[:, :] out):
    """`out[r, m]` is the angle between row `first + r` and column m of `columns`."""
    cdef Sparse left = Sparse(rows), right = Sparse(columns)
    cdef Py_ssize_t r, n = right.n_columns
    if out.shape[1] != n or (n > 1 and out.strides[1] != sizeof(float)):
        raise ValueError("the output does not match the modes")
    scratch = np.zeros(4 * n + 4)
    cdef double *sums = aligned_sums(scratch)
    with nogil:
        for r in range(out.shape[0]):
            add_row(left, first + r, right, False, sums)
            write_angles(sums, &out[r, 0], n)
            memset(sums, 0, 4 * n * sizeof(double))


def strongest_links(
    rows,
    Py_ssize_t first,
    columns,
    double shrinkage,
    int[:, ::1] links,
    float[:, ::1] strengths,
    float[:, ::1] offsets=None,
):
    """For rows from `first` on, the most strongly linked columns of `columns`, strongest first.

    Without `offsets`, strength is the cosine times `n / (n + shrinkage)` for n co-ratings. With
    them it is n, and the offset is the mean difference. Only positive links are written.
    """
    cdef Sparse left = Sparse(rows), right = Sparse(columns)
    cdef Py_ssize_t r, j, k, column, found, n = right.n_columns
    cdef bint differences = offsets is not None
    scratch = np.zeros(4 * n + 4)
    cdef double *sums = aligned_sums(scratch)
    cdef uint64_t[::1] keys = np.empty(n + 1, np.uint64)
    cdef float[::1] means = np.empty(n, np.float32)
    cdef uint64_t draw = 1
    cdef int other
    with nogil:
        for r in range(links.shape[0]):
            found = 0
            if 2 * add_row(left, first + r, right, differences, sums) > n:
                for other in range(n):
                    found += take_link(sums, other, differences, shrinkage, &keys[found], &means[0])
            else:  # walking the co-ratings again is cheaper than looking at every row
                for j in range(left.indptr[first + r], left.indptr[first + r + 1]):
                    column = left.indices[j]
                    if column >= right.n_rows:
                        break
                    for k in range(right.indptr[column], right.indptr[column + 1]):
                        other = right.indices[k]
                        if sums[4 * <Py_ssize_t>other + 3] > 0:
                            found += take_link(sums, other, differences, shrinkage,
                                               &keys[found], &means[0])
            sort_largest(&keys[0], found, links.shape[1], &draw)
            for k in range(min(found, links.shape[1])):
                links[r, k] = other = column_of(keys[k])
                strengths[r, k] = positive_score_of(keys[k])
                if differences:
                    offsets[r, k] = means[other]


cdef inline bint take_link(double *sums, int other, bint differences, double shrinkage,
                           uint64_t *key, float *means) noexcept nogil:
    """Turn a row's sums into a key that sorts by strength, and clear them. Is the link positive?"""
    cdef double *quad = sums + 4 * <Py_ssize_t>other
    cdef float strength
    if differences:
        strength = <float>quad[3]
        means[other] = <float>(quad[0] / (quad[3] + 1e-300))
    else:
        strength = <float>(
            quad[0] * quad[3] / (sqrt(quad[1] * quad[2]) * (quad[3] + shrinkage) + 1e-300)
        )
    memset(quad, 0, 4 * sizeof(double))
    key[0] = key_of(strength, other)
    return strength > 0


def linked_sums(
    ratings,
    const int[::1] raters,
    const int[::1] targets,
    const int[:, ::1] links,
    const float[:, ::1] strengths,
    const float[:, ::1] offsets,
    Py_ssize_t limit,
    float[::1] sums,
    float[::1] totals,
):
    """For each pair, sum over the first `limit` links of the target that the rater has rated.

    `totals` gets their strengths times the ratings' weights, and `sums` those times rating plus
    offset. `offsets` may be None. Pairs of one rater should be adjacent.
    """
    cdef Sparse rows = Sparse(ratings)
    cdef Py_ssize_t pair, j, k, hits, rater = -1, width = links.shape[1]
    if strengths.shape[1] != width or (offsets is not None and offsets.shape[1] != width):
        raise ValueError("the tables of links differ in width")
    cdef float[:, ::1] rated = np.zeros((rows.n_columns, 2), np.float32)  # weight, value
    cdef const int *link
    cdef const float *strength
    cdef const float *offset = NULL
    cdef float *cell
    cdef float weight, total, weighted
    with nogil:
        for pair in range(raters.shape[0]):
            if raters[pair] != rater:
                if rater >= 0:
                    for j in range(rows.indptr[rater], rows.indptr[rater + 1]):
                        rated[rows.indices[j], 0] = 0
                rater = raters[pair]
                for j in range(rows.indptr[rater], rows.indptr[rater + 1]):
                    cell = &rated[rows.indices[j], 0]
                    cell[0] = 1 if rows.weights is None else rows.weights[j]
                    cell[1] = rows.values[j]
            link, strength = &links[targets[pair], 0], &strengths[targets[pair], 0]
            if offsets is not None:
                offset = &offsets[targets[pair], 0]
            total = weighted = hits = 0
            for k in range(width):
                if hits == limit or strength[k] == 0:
                    break
                cell = &rated[link[k], 0]
                weight = strength[k] * cell[0]
                total += weight
                weighted += weight * (cell[1] + offset[k] if offset else cell[1])
                hits += weight > 0
            sums[pair], totals[pair] = weighted, total
