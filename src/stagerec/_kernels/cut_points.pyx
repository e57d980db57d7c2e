"""Sampling the cut points between levels, given the sums that ordinal.pyx gathers."""

from libc.math cimport sqrt

from stagerec._kernels.level_sums cimport N_SUMS, P, P_E, P_ET, P_T, P_TT


def sample_widths(
    float[:, ::1] edges,
    float[:, :, ::1] sums,
    double[::1] typical,
    Py_ssize_t anchor,
    const double[:, ::1] shapes,
    const double[:, ::1] gammas,
    const double[:, ::1] thresholds,
    double concentration,
    double rate,
):
    """A Metropolis step on the width of each inner level, for every user and then for all at once.

    Positions stay fixed and edge `anchor` does too, so latent values move with their levels. A
    user's width has a Gamma prior with shape `concentration` and mean `typical[level - 1]`, which
    itself has a Gamma prior with `rate`. `shapes` holds each prior shape plus the ratings at that
    level, in a row for each user and a last row for the typical widths; 0 leaves a width alone.
    `gammas` are standard Gamma draws with those shapes, and `thresholds` are standard exponential.
    """
    cdef Py_ssize_t n = edges.shape[0], n_levels = edges.shape[1] - 1, user, k, level
    cdef double width, new, slope, curvature, all_slope, all_curvature, scale
    cdef float *row
    cdef float *own
    if not (sums.shape[1] == n_levels and sums.shape[2] == N_SUMS):
        raise ValueError("the sums do not match the edges")
    with nogil:
        for level in range(1, n_levels - 1):
            k, all_slope, all_curvature = level - 1, 0, 0
            for user in range(n):
                row, own = &edges[user, 0], &sums[user, 0, 0]
                width = row[level + 1] - row[level]
                widening_terms(own, n_levels, level, anchor, &slope, &curvature)
                new = stepped(width, shapes[user, k], slope + concentration / typical[k],
                              curvature, gammas[user, k], thresholds[user, k])
                widen(row, own, n_levels, level, anchor, new - width)
                scale = new / typical[k]
                all_slope += scale * (slope + curvature * (new - width))
                all_curvature += scale * scale * curvature
            new = stepped(typical[k], shapes[n, k], all_slope + rate, all_curvature,
                          gammas[n, k], thresholds[n, k])
            scale, typical[k] = new / typical[k] - 1, new
            if scale == 0:
                continue
            for user in range(n):
                row = &edges[user, 0]
                widen(row, &sums[user, 0, 0], n_levels, level, anchor,
                      scale * (row[level + 1] - row[level]))


cdef inline double stepped(double x, double shape, double slope, double curvature, double gamma,
                           double threshold) noexcept nogil:
    """One step for the log density `(shape - 1) log y - slope (y - x) - curvature (y - x)^2 / 2`.

    The proposal is the Gamma law that is left when the square is replaced by its tangent.
    """
    if shape <= 0:
        return x
    cdef double linear = slope - curvature * x
    cdef double centre = 2 * shape / (linear + sqrt(linear * linear + 4 * curvature * shape))
    cdef double y = centre * gamma / shape
    cdef double loss = curvature * ((y - centre) ** 2 - (x - centre) ** 2) / 2
    return y if loss < threshold and y > 1e-4 else x  # single precision cannot hold a thinner one


cdef inline void widening_terms(const float *sums, Py_ssize_t n_levels, Py_ssize_t level,
                                Py_ssize_t anchor, double *slope, double *curvature) noexcept nogil:
    """The derivatives of `sum p e^2 / 2` in the width of a level."""
    cdef const float *own = sums + level * N_SUMS
    cdef float first = own[P_ET], second = own[P_TT]
    cdef Py_ssize_t k
    if level >= anchor:  # the levels above move up
        for k in range(level + 1, n_levels):
            first += sums[k * N_SUMS + P_E]
            second += sums[k * N_SUMS + P]
    else:  # its own lower edge moves down, and so do the levels below
        second -= 2 * own[P_T]
        for k in range(level + 1):
            first -= sums[k * N_SUMS + P_E]
            second += sums[k * N_SUMS + P]
    slope[0], curvature[0] = first, max(second, <float>0)


cdef inline void widen(float *edges, float *sums, Py_ssize_t n_levels, Py_ssize_t level,
                       Py_ssize_t anchor, float change) noexcept nogil:
    cdef float *own = sums + level * N_SUMS
    cdef Py_ssize_t k, start = 0, stop = level + 1
    cdef float move = -change
    own[P_E] += change * own[P_T]
    own[P_ET] += change * own[P_TT]
    if level >= anchor:
        start, stop, move = level + 1, n_levels, change
        edges[n_levels] += move
    for k in range(start, stop):
        edges[k] += move
        own = sums + k * N_SUMS
        own[P_E] += move * own[P]
        own[P_ET] += move * own[P_T]
