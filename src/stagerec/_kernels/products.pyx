"""Products of dense tables, taken only where ratings or pairs say."""

from stagerec._kernels.vector cimport LANES, dot, load, splat, store, vec


def pair_products(
    const float[:, ::1] left,
    const float[:, ::1] right,
    const int[::1] rows,
    const int[::1] columns,
    float[::1] out,
):
    """`out[j] = left[rows[j]] @ right[columns[j]]`."""
    cdef Py_ssize_t j, d = left.shape[1]
    if right.shape[1] != d:
        raise ValueError("the factors differ in rank")
    with nogil:
        for j in range(out.shape[0]):
            out[j] = dot(&left[rows[j], 0], &right[columns[j], 0], d)


def sparse_product(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const float[:, ::1] table,
    float[:, ::1] out,
):
    """Add `matrix @ table` to `out`, for a sparse matrix whose `values` are ones if None."""
    cdef Py_ssize_t row, j, k, c, stop, d = table.shape[1], whole = d // LANES
    cdef const float *sources[4]
    cdef float[4] factors
    cdef float *target
    cdef vec a, b, g, h
    if out.shape[1] != d:
        raise ValueError("the tables differ in width")
    with nogil:
        for row in range(indptr.shape[0] - 1 if d else 0):
            target, j, stop = &out[row, 0], indptr[row], indptr[row + 1]
            while j < stop:  # four entries for each pass over the target
                for k in range(4):
                    sources[k] = &table[indices[min(j + k, stop - 1)], 0]
                    factors[k] = 0 if j + k >= stop else 1 if values is None else values[j + k]
                a, b = splat(factors[0]), splat(factors[1])
                g, h = splat(factors[2]), splat(factors[3])
                for k in range(whole):
                    c = k * LANES
                    store(target + c, load(target + c)
                          + (a * load(sources[0] + c) + b * load(sources[1] + c))
                          + (g * load(sources[2] + c) + h * load(sources[3] + c)))
                for c in range(whole * LANES, d):
                    target[c] += (factors[0] * sources[0][c] + factors[1] * sources[1][c]
                                  + factors[2] * sources[2][c] + factors[3] * sources[3][c])
                j += 4
