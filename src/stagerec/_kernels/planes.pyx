"""The cutting-plane model of the bundle method, for many independent problems."""

import numpy as np

from libc.math cimport INFINITY

from stagerec._kernels.linear cimport dot

cdef enum:
    MAX_EXCHANGES = 200


cdef struct Bundle:
    # Plane s bounds the loss from below by `heights[s] + slopes[s] @ w`.
    Py_ssize_t size, capacity, d
    float *slopes
    double *heights
    double *gram
    double *shares  # the dual variables
    double *values  # of each plane at the model's minimum


def add_planes(
    const int[::1] problems,
    int n_added,
    const float[:, ::1] points,
    const double[::1] losses,
    const float[:, ::1] gradients,
    const double[::1] tolerances,
    float[:, :, ::1] slopes,
    double[:, ::1] heights,
    double[:, :, ::1] gram,
    double[:, ::1] shares,
    float[:, ::1] minima,
    double[::1] bounds,
):
    """Add a tangent to each of `problems`, then minimize `max(planes) + |w|^2 / 2`.

    `slopes`, `heights`, `gram` and `shares` hold the `n_added` earlier planes of all problems;
    the other arrays have one row per entry of `problems`. Writes each minimum, and a lower
    bound on its value that is within `tolerances` of it.
    """
    cdef Bundle b
    b.capacity, b.d = slopes.shape[1], slopes.shape[2]
    if b.capacity < 2 or not b.d == points.shape[1] == gradients.shape[1] == minima.shape[1]:
        raise ValueError("the bundle does not match the points")
    cdef double[::1] values = np.empty(b.capacity)
    cdef Py_ssize_t k, p, slot, j
    cdef const float *gradient
    cdef float *minimum
    cdef float share
    b.values = &values[0]
    with nogil:
        for k in range(problems.shape[0]):
            p, gradient, minimum = problems[k], &gradients[k, 0], &minima[k, 0]
            b.slopes, b.heights = &slopes[p, 0, 0], &heights[p, 0]
            b.gram, b.shares = &gram[p, 0, 0], &shares[p, 0]
            b.size = min(n_added + 1, b.capacity)
            slot = n_added if n_added < b.capacity else vacate(&b)
            for j in range(b.d):
                b.slopes[slot * b.d + j] = gradient[j]
                minimum[j] = 0
            b.heights[slot] = losses[k] - dot(gradient, &points[k, 0], b.d)
            b.shares[slot] = 1 if n_added == 0 else 0
            update_gram(&b, slot)
            bounds[k] = maximize_dual(&b, tolerances[k])
            for slot in range(b.size):
                share = b.shares[slot]
                if share > 0:
                    for j in range(b.d):
                        minimum[j] -= share * b.slopes[slot * b.d + j]


cdef void update_gram(Bundle *b, Py_ssize_t slot) noexcept nogil:
    cdef Py_ssize_t s
    for s in range(b.size):
        b.gram[s * b.capacity + slot] = dot(b.slopes + s * b.d, b.slopes + slot * b.d, b.d)
        b.gram[slot * b.capacity + s] = b.gram[s * b.capacity + slot]


cdef void update_values(Bundle *b) noexcept nogil:
    cdef Py_ssize_t s, t
    for s in range(b.size):
        b.values[s] = b.heights[s]
    for t in range(b.size):
        if b.shares[t] > 0:
            for s in range(b.size):
                b.values[s] -= b.shares[t] * b.gram[t * b.capacity + s]


cdef Py_ssize_t vacate(Bundle *b) noexcept nogil:
    """Free a slot and keep the bound: drop the lowest unused plane, or merge the least used."""
    cdef Py_ssize_t s, j, least = 0, other
    cdef double part
    update_values(b)
    for s in range(b.size):
        if b.shares[s] < b.shares[least] or (b.shares[s] == 0 and b.values[s] < b.values[least]):
            least = s
    if b.shares[least] > 0:
        other = 1 if least == 0 else 0
        for s in range(b.size):
            if s != least and b.shares[s] < b.shares[other]:
                other = s
        b.shares[other] += b.shares[least]
        part = b.shares[least] / b.shares[other]
        b.heights[other] += part * (b.heights[least] - b.heights[other])
        for j in range(b.d):
            s = other * b.d + j
            b.slopes[s] += part * (b.slopes[least * b.d + j] - b.slopes[s])
        update_gram(b, other)
    return least


cdef double maximize_dual(Bundle *b, double tolerance) noexcept nogil:
    """Maximize `heights @ x - x @ gram @ x / 2` on the simplex, two shares at a time."""
    cdef Py_ssize_t s, up, down, _
    cdef double mean, lowest, curvature, moved, bound = 0
    cdef double *gaining
    cdef double *losing
    update_values(b)
    for _ in range(MAX_EXCHANGES):
        up, down, mean, lowest = 0, 0, 0, INFINITY
        for s in range(b.size):
            mean += b.shares[s] * b.values[s]
            if b.values[s] > b.values[up]:
                up = s
            if b.shares[s] > 0 and b.values[s] < lowest:
                down, lowest = s, b.values[s]
        if b.values[up] - mean <= tolerance:
            break
        gaining, losing = b.gram + up * b.capacity, b.gram + down * b.capacity
        curvature = gaining[up] + losing[down] - 2 * gaining[down]
        moved = b.shares[down]
        if curvature * moved > b.values[up] - lowest:
            moved = (b.values[up] - lowest) / curvature
        b.shares[down] -= moved
        b.shares[up] += moved
        for s in range(b.size):
            b.values[s] -= moved * (gaining[s] - losing[s])
    for s in range(b.size):
        bound += b.shares[s] * (b.heights[s] + b.values[s]) / 2
    return bound
