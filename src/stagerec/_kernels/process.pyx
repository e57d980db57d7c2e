"""One Gaussian process per row, over vectors that describe the columns.

With d the distance between two columns' vectors and t the time between their ratings,

    k = height * exp(-d) + constant + sum over s of drift[s] * exp(-|t| * rate[s])

with d squared if `smooth`. `amplitudes` holds (height, constant, smooth), and `drifts` holds rows
of (drift, rate).
"""

import numpy as np

from libc.math cimport fabs, sqrtf
from libc.string cimport memset
from scipy.linalg.cython_blas cimport sgemm

from stagerec._kernels.linear cimport copy_row, dot
from stagerec._kernels.special cimport decay
from stagerec._kernels.vector cimport LANES, WIDEST, aligned, load, padded, splat, store, total, vec

cdef enum:
    PANEL = 48  # kernel rows made at a time; a multiple of 4 and of every LANES
    MAX_ITERATIONS = 200

cdef struct Kernel:
    float height, constant
    bint smooth
    const float *drifts
    Py_ssize_t n_drifts
    int width

cdef struct Points:
    float *vectors
    float *norms
    double *times


cdef class Gathered:
    """Room for the vectors and times of up to `capacity` columns."""

    cdef float[::1] floats
    cdef double[::1] times
    cdef Points points

    def __init__(self, Py_ssize_t capacity, Py_ssize_t width):
        self.floats = np.zeros(capacity * (width + 1) + WIDEST, np.float32)
        self.times = np.zeros(capacity)
        self.points.vectors = aligned(&self.floats[0])
        self.points.norms = self.points.vectors + capacity * width
        self.points.times = &self.times[0]


cdef int gather(Points out, const float[:, ::1] table, const int[::1] columns,
                const double[::1] times, Py_ssize_t start, Py_ssize_t n) except -1 nogil:
    cdef Py_ssize_t j, d = table.shape[1]
    cdef const float *source
    for j in range(n):
        source = &table[columns[start + j], 0]
        copy_row(source, out.vectors + j * d, d)
        out.norms[j] = dot(source, source, d)
        if times is not None:
            out.times[j] = times[start + j]
    return 0


cdef Kernel read_kernel(const float[::1] amplitudes, const float[:, ::1] drifts, bint timed,
                        int width) except *:
    cdef Kernel k = Kernel(amplitudes[0], amplitudes[1], amplitudes[2] != 0, NULL, 0, width)
    if timed and drifts.shape[0]:
        k.drifts, k.n_drifts = &drifts[0, 1] - 1, drifts.shape[0]
    return k


cdef void covariances(Kernel k, Points left, Py_ssize_t first, int n_left, Points right,
                      int n_right, float *out, int stride) noexcept nogil:
    """The kernel between `left[first : first + n_left]` and `right[:n_right]`, padded."""
    cdef float one = 1, zero = 0, norm, square, drift, rate
    cdef double time
    cdef Py_ssize_t i, j, s, n = padded(n_right)
    cdef float *row
    sgemm(b"T", b"N", &n_right, &n_left, &k.width, &one, right.vectors, &k.width,
          left.vectors + first * k.width, &k.width, &zero, out, &stride)
    for i in range(n_left):
        row, norm = out + i * stride, left.norms[first + i]
        for j in range(n_right, n):
            row[j] = 0
        if not k.smooth:
            for j in range(n):
                square = max(norm + right.norms[j] - row[j] - row[j], zero)
                row[j] = k.height * decay(-sqrtf(square)) + k.constant
        else:
            for j in range(n):
                square = max(norm + right.norms[j] - row[j] - row[j], zero)
                row[j] = k.height * decay(-square) + k.constant
        time = left.times[first + i]
        for s in range(k.n_drifts):
            drift, rate = k.drifts[2 * s], k.drifts[2 * s + 1]
            for j in range(n):  # decay(NaN) is 0, so an unknown time correlates with none
                row[j] += drift * decay(-rate * <float>fabs(time - right.times[j]))


def solve_rows(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const float[::1] noise,
    const double[::1] times,
    const float[:, ::1] vectors,
    const float[::1] amplitudes,
    const float[:, ::1] drifts,
    float tolerance,
    float[::1] out,
):
    """For each row solve `(K + diag(noise)) out = values` by conjugate gradients.

    That is quadratic in a row's length, where a Cholesky factor would be cubic. It stops when
    the mean of residual^2 / noise falls below `tolerance` squared.
    """
    cdef Kernel k = read_kernel(amplitudes, drifts, times is not None, vectors.shape[1])
    cdef Py_ssize_t room = (np.diff(indptr).max(initial=0) // PANEL + 1) * PANEL
    cdef Gathered gathered = Gathered(room, k.width)
    cdef Points points = gathered.points
    cdef float[::1] scratch = np.empty(room * (room + PANEL) // 2 + 5 * room + WIDEST, np.float32)
    cdef float *x = aligned(&scratch[0])
    cdef float *residual = x + room
    cdef float *direction = residual + room
    cdef float *image = direction + room
    cdef float *variance = image + room
    cdef float *matrix = variance + room
    cdef float *panel
    cdef float *line
    cdef float size, previous, step
    cdef Py_ssize_t row, start, n, p, top, bottom, stride, i, j, _
    with nogil:
        for row in range(indptr.shape[0] - 1):
            start = indptr[row]
            n = indptr[row + 1] - start
            gather(points, vectors, indices, times, start, n)
            # Keep T with K = T + T': the lower triangle with half the diagonal, in panels.
            panel = matrix
            for p in range((n + PANEL - 1) // PANEL):
                top = p * PANEL
                bottom = min(top + PANEL, n)
                stride = padded(bottom)
                covariances(k, points, top, bottom - top, points, bottom, panel, stride)
                for i in range(top, bottom):
                    line = panel + (i - top) * stride
                    line[i] *= 0.5
                    memset(line + i + 1, 0, (stride - i - 1) * sizeof(float))
                panel += (bottom - top) * stride
                # The product reads rows in fours, so zeros fill up the last four.
                memset(panel, 0, ((top - bottom) & 3) * stride * sizeof(float))

            for j in range(n, min(n + PANEL, room)):
                direction[j] = 0
            size = 0
            for j in range(n):
                x[j], direction[j] = 0, 0
                residual[j], variance[j] = values[start + j], noise[start + j]
            for _ in range(MAX_ITERATIONS):
                for j in range(n):
                    image[j] = residual[j] / variance[j]
                previous, size = size, dot(residual, image, n)
                if size <= tolerance * tolerance * n:
                    break
                step = size / previous if previous > 0 else 0
                for j in range(n):
                    direction[j] = image[j] + step * direction[j]
                    image[j] = variance[j] * direction[j]
                add_symmetric_product(matrix, direction, image, n)
                step = size / dot(direction, image, n)
                for j in range(n):
                    x[j] += step * direction[j]
                    residual[j] -= step * image[j]
            for j in range(n):
                out[start + j] = x[j]


cdef void add_symmetric_product(const float *panel, const float *x, float *y,
                                Py_ssize_t n) noexcept nogil:
    """`y += (T + T') x`, reading T once, four rows at a time."""
    cdef Py_ssize_t p, top, stride, i, j, c
    cdef vec a, b, g, h, v, sum_a, sum_b, sum_g, sum_h, x_a, x_b, x_g, x_h
    for p in range((n + PANEL - 1) // PANEL):
        top = p * PANEL
        stride = padded(min(top + PANEL, n))
        for i in range(top, min(top + PANEL, n), 4):
            sum_a = sum_b = sum_g = sum_h = splat(0)
            x_a, x_b, x_g, x_h = splat(x[i]), splat(x[i + 1]), splat(x[i + 2]), splat(x[i + 3])
            for c in range(min(padded(i + 4), stride) // LANES):
                j = c * LANES
                a, b = load(panel + j), load(panel + stride + j)
                g, h = load(panel + 2 * stride + j), load(panel + 3 * stride + j)
                v = load(x + j)
                sum_a, sum_b = sum_a + a * v, sum_b + b * v
                sum_g, sum_h = sum_g + g * v, sum_h + h * v
                store(y + j, load(y + j) + a * x_a + b * x_b + g * x_g + h * x_h)
            y[i] += total(sum_a)
            y[i + 1] += total(sum_b)
            y[i + 2] += total(sum_g)
            y[i + 3] += total(sum_h)
            panel += 4 * stride


def predict_pairs(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] solution,
    const double[::1] times,
    const float[:, ::1] vectors,
    const float[::1] amplitudes,
    const float[:, ::1] drifts,
    const int[::1] rows,
    const int[::1] columns,
    const double[::1] query_times,
    const float[:, ::1] query_vectors,
    float[::1] out,
):
    """The posterior mean of each pair. Fastest when equal `rows` are adjacent."""
    cdef bint timed = times is not None and query_times is not None
    cdef Kernel k = read_kernel(amplitudes, drifts, timed, vectors.shape[1])
    if query_vectors.shape[1] != k.width:
        raise ValueError("the vectors differ in width")
    cdef Py_ssize_t block = 4 * PANEL, n_pairs = out.shape[0]
    cdef Gathered gathered = Gathered(block, k.width), asked = Gathered(block, k.width)
    cdef Points support = gathered.points, queries = asked.points
    cdef float[::1] scratch = np.empty(block * block + WIDEST, np.float32)
    cdef float *matrix = aligned(&scratch[0])
    cdef const float *weights
    cdef Py_ssize_t first = 0, last, row, start, stop, n, i
    with nogil:
        while first < n_pairs:
            row, last = rows[first], first
            while last < min(n_pairs, first + block) and rows[last] == row:
                out[last] = 0
                last += 1
            gather(queries, query_vectors, columns, query_times, first, last - first)
            start, stop = indptr[row], indptr[row + 1]
            while start < stop:
                n = min(block, stop - start)
                gather(support, vectors, indices, times, start, n)
                weights = &solution[start + n - 1] - (n - 1)
                covariances(k, queries, 0, last - first, support, n, matrix, padded(n))
                for i in range(last - first):
                    out[first + i] += dot(matrix + i * padded(n), weights, n)
                start += n
            first = last
