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
    cdef Py_ssize_t row, j, c, d = table.shape[1], whole = d // LANES
    cdef const float *source
    cdef float *target
    cdef float value
    cdef vec factor
    if out.shape[1] != d:
        raise ValueError("the tables differ in width")
    with nogil:
        for row in range(indptr.shape[0] - 1 if d else 0):
            target = &out[row, 0]
            for j in range(indptr[row], indptr[row + 1]):
                source = &table[indices[j], 0]
                value = 1 if values is None else values[j]
                factor = splat(value)
                for c in range(whole):
                    store(target + c * LANES,
                          load(target + c * LANES) + factor * load(source + c * LANES))
                for c in range(whole * LANES, d):
                    target[c] += value * source[c]
