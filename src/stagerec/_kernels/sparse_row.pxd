# One row of a sparse table, as checked pointers.

from stagerec._kernels.vector cimport prefetch


cdef struct Row:
    const int *columns
    const float *values
    Py_ssize_t size


cdef inline int read_row(const int[::1] indptr, const int[::1] indices, const float[::1] values,
                         Py_ssize_t index, Py_ssize_t n_columns, Row *row) except -1 nogil:
    """Check a sparse row in one vectorized pass, so that the loops over it need no checks."""
    cdef Py_ssize_t start = indptr[index], stop = indptr[index + 1], k
    cdef unsigned int last = 0
    row.columns, row.values, row.size = NULL, NULL, max(stop - start, 0)
    if not row.size:
        return 0
    row.columns, row.values = &indices[start], &values[start]
    if stop <= min(indices.shape[0], values.shape[0]):
        for k in range(row.size):
            last = max(last, <unsigned int>row.columns[k])
        if last < n_columns:
            return 0
    with gil:
        raise IndexError("a sparse row reaches past its table")


cdef inline int prefetch_row(const int[::1] indptr, const int[::1] indices, const float[::1] values,
                             Py_ssize_t index) except -1 nogil:
    cdef Py_ssize_t start = indptr[index], size = min(indptr[index + 1] - start, 128)
    if size > 0:
        prefetch(<const float *>&indices[start], size)
        prefetch(&values[start], size)
    return 0
