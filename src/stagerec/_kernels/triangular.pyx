"""Mixtures of triangular kernels (eqs. 8, 10 and 11 of the paper)."""


def mixtures(
    const float[:, ::1] distances,
    const int[:, ::1] modes,
    const float[::1] bandwidths,
    bint use_max,
    float[:, ::1] out,
):
    """`out[h]` = the sum, or maximum, over m in `modes[h]` of `(1 - distances[m] / bandwidth)+`."""
    cdef Py_ssize_t h, m, j, n = distances.shape[1]
    cdef const float *distance
    cdef float *feature
    cdef float rate, one = 1, zero = 0
    if out.shape[1] != n:
        raise ValueError("the output does not match the distances")
    with nogil:
        for h in range(out.shape[0] if n else 0):
            feature, rate = &out[h, 0], one / bandwidths[h]
            for j in range(n):
                feature[j] = 0
            for m in range(modes.shape[1]):
                distance = &distances[modes[h, m], 0]
                if use_max:
                    for j in range(n):
                        feature[j] = max(feature[j], one - rate * distance[j])
                else:
                    for j in range(n):
                        feature[j] += max(zero, one - rate * distance[j])
