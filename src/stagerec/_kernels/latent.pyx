"""The gradient of a Gaussian process's marginal likelihood with respect to its inputs."""

import numpy as np

from libc.string cimport memset

from stagerec._kernels.linear cimport dot, tile
from stagerec._kernels.special cimport decay
from stagerec._kernels.vector cimport LANES, WIDEST, aligned, load, padded, splat, store, vec


def likelihood_gradient(
    const int[::1] indptr,
    const float[:, ::1] points,
    const float[::1] values,
    const float[::1] noise,
    float height,
    float constant,
    float[:, ::1] out,
):
    """Each row's `values` are Gaussian, with `K = height * exp(-d^2) + constant + diag(noise)`.

    Here d is the distance between `points`, one per entry. Writes the gradient of the log
    likelihood by each point, and returns that by the logarithms of height, constant and noise.
    """
    cdef Py_ssize_t d = points.shape[1], room = padded(np.diff(indptr).max(initial=1))
    if out.shape[1] != d:
        raise ValueError("the output does not match the points")
    cdef float[::1] scratch = np.zeros(room * (2 * room + 2 * d + 3) + WIDEST, np.float32)
    cdef float *radial = aligned(&scratch[0])
    cdef float *inverse = radial + room * room
    cdef float *across = inverse + room * room  # the points, transposed
    cdef float *pulls = across + room * d
    cdef float *norms = pulls + room * d
    cdef float *alpha = norms + room
    cdef float *inside = alpha + room  # 1 for the row's entries, 0 in the padding
    cdef double by_height = 0, by_constant = 0, by_noise = 0
    cdef Py_ssize_t row, start, n, width, i, j, c
    cdef const float *x
    cdef const float *y
    cdef float *line
    cdef float *g
    cdef float own, pull
    with nogil:
        for row in range(indptr.shape[0] - 1):
            start = indptr[row]
            n = indptr[row + 1] - start
            if n == 0:
                continue
            width = padded(n)
            x, y = &points[start + n - 1, 0] - (n - 1) * d, &values[start + n - 1] - (n - 1)
            memset(across, 0, width * d * sizeof(float))
            for i in range(width):
                inside[i] = i < n
            for i in range(n):
                norms[i] = dot(x + i * d, x + i * d, d)
                for c in range(d):
                    across[c * width + i] = x[i * d + c]
            for j in range(width // LANES):
                tile(n, across, width, across + j * LANES, width, d, radial + j * LANES, width, 0)
            for i in range(n):
                line, g, own = radial + i * width, inverse + i * width, norms[i]
                for j in range(width):
                    pull = line[j] + line[j] - own - norms[j]
                    line[j] = inside[j] * height * decay(min(pull, <float>0))
                for j in range(width):
                    g[j] = line[j] + inside[j] * constant
                g[i] += noise[start + i]

            # With alpha = K^-1 y, the gradient by K is half of G = alpha alpha' - K^-1.
            invert(inverse, n, width)
            for i in range(width):
                alpha[i] = dot(inverse + i * width, y, n) if i < n else 0
            for i in range(n):
                line, g, own = radial + i * width, inverse + i * width, alpha[i]
                by_noise += (own * own - g[i]) * noise[start + i]
                for j in range(width):
                    g[j] = own * alpha[j] - g[j]
                by_constant += dot(g, inside, width)
                for j in range(width):
                    line[j] *= g[j]

            # By point i it is 2 sum_j G[i, j] radial[i, j] (x[j] - x[i]).
            for j in range(width // LANES):
                tile(d, x, d, radial + j * LANES, width, n, pulls + j * LANES, width, 0)
            for i in range(n):
                own, g = dot(radial + i * width, inside, width), &out[start + i, 0]
                by_height += own
                for c in range(d):
                    g[c] = 2 * (pulls[c * width + i] - own * x[i * d + c])
    return by_height / 2, constant * by_constant / 2, by_noise / 2


cdef void invert(float *matrix, Py_ssize_t n, Py_ssize_t width) noexcept nogil:
    """Gauss-Jordan in place. A positive definite matrix needs no pivoting."""
    cdef Py_ssize_t k, i, c
    cdef float *top
    cdef float *line
    cdef float scale, factor
    cdef vec lead
    for k in range(n):
        top = matrix + k * width
        scale = 1 / top[k]
        for c in range(width // LANES):
            store(top + c * LANES, splat(scale) * load(top + c * LANES))
        for i in range(n):
            if i != k:
                line = matrix + i * width
                factor = line[k]
                lead = splat(factor)
                for c in range(width // LANES):
                    store(line + c * LANES, load(line + c * LANES) - lead * load(top + c * LANES))
                line[k] = -factor * scale
        top[k] = scale
