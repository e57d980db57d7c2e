"""Products with a sparse table of links between items."""

import numpy as np

from libc.float cimport FLT_MIN
from libc.stdint cimport uint64_t
from libc.string cimport memset

from stagerec._kernels.keys cimport (
    column_of, key_of, keys_reaching, move_largest_first, safe_floor,
)
from stagerec._kernels.sparse_row cimport Row, prefetch_row, read_row

cdef enum:
    SCANNED = 16  # columns that a scan passes in the time that listing one as touched takes


def add_product(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    float[:, ::1] out,
    diagonal=None,
):
    """Add the product of two sparse matrices to `out`.

    With `diagonal`, only up to column `row + diagonal`; the columns on the right must then ascend.
    """
    cdef Py_ssize_t row, n_columns = out.shape[1]
    cdef Py_ssize_t last = n_columns if diagonal is None else diagonal
    with nogil:
        for row in range(indptr.shape[0] - 1 if n_columns else 0):
            add_row(indptr[row], indptr[row + 1], indices, values, right_indptr, right_indices,
                    right_values, &out[row, 0], n_columns, min(row + last, n_columns))


cdef inline int add_row(
    Py_ssize_t start,
    Py_ssize_t stop,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    float *sums,
    Py_ssize_t n_columns,
    int last_column,
) except -1 nogil:
    cdef Py_ssize_t j, k
    cdef int size
    cdef float value
    cdef Row right
    for j in range(start, stop):
        value = values[j]
        if value == 0:
            continue
        if j + 2 < stop:
            prefetch_row(right_indptr, right_indices, right_values, indices[j + 2])
        read_row(right_indptr, right_indices, right_values, indices[j], n_columns, &right)
        size = right.size
        if last_column < n_columns:
            for k in range(right.size):
                size -= right.columns[k] > last_column
        for k in range(size):
            sums[right.columns[k]] += value * right.values[k]
    return 0


def product(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    int n_columns,
    int[::1] out_indptr,
    int[::1] out_indices,
    float[::1] out_values,
):
    """The product of two sparse matrices, with each row's columns in no order."""
    cdef float[::1] sums = np.zeros(n_columns, np.float32)
    cdef int[::1] touched = np.empty(n_columns + 1, np.int32)
    cdef Py_ssize_t row, j, n_touched, n = 0
    with nogil:
        out_indptr[0] = 0
        for row in range(indptr.shape[0] - 1):
            n_touched = multiply_row(indptr[row], indptr[row + 1], indices, values, right_indptr,
                                     right_indices, right_values, sums, &touched[0])
            for j in range(n_touched):
                out_indices[n + j], out_values[n + j] = touched[j], sums[touched[j]]
                sums[touched[j]] = 0
            n += n_touched
            out_indptr[row + 1] = n


cdef inline Py_ssize_t multiply_row(
    Py_ssize_t start,
    Py_ssize_t stop,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    float[::1] out,
    int *touched,
) except -1 nogil:
    """Write one row of a product to `out`, which was zero, and list its columns in `touched`."""
    cdef Py_ssize_t j, k, n_touched = 0
    cdef int column
    cdef float value, before, after
    cdef float *sums = &out[0]
    cdef Row right
    for j in range(start, stop):
        value = values[j]
        if value == 0:
            continue
        if j + 1 < stop:
            prefetch_row(right_indptr, right_indices, right_values, indices[j + 1])
        read_row(right_indptr, right_indices, right_values, indices[j], out.shape[0], &right)
        for k in range(right.size):
            column = right.columns[k]
            before = sums[column]
            after = before + value * right.values[k]
            sums[column] = after if after != 0 else FLT_MIN  # zero means "not yet listed"
            touched[n_touched] = column
            n_touched += before == 0
    return n_touched


def strongest_products(
    const int[::1] indptr,
    const int[::1] indices,
    const float[::1] values,
    const int[::1] right_indptr,
    const int[::1] right_indices,
    const float[::1] right_values,
    int n_columns,
    const int[::1] skipped,
    int[:, ::1] columns,
    float[:, ::1] strengths,
):
    """Each row's largest positive entries, but for column `skipped`, in a sparse product.

    They come in no order, followed by -1 in `columns`. Ties go to the lower column.
    """
    cdef float[::1] sums = np.zeros(n_columns, np.float32)
    cdef int[::1] touched = np.empty(n_columns + 1, np.int32)
    cdef uint64_t[::1] keys = np.empty(n_columns + 1, np.uint64)
    cdef Py_ssize_t row, j, start, stop, reach, n_touched = 0, n, wanted = columns.shape[1]
    cdef int own
    cdef float bar
    cdef bint is_dense
    with nogil:
        for row in range(indptr.shape[0] - 1):
            start, stop, own, reach = indptr[row], indptr[row + 1], skipped[row], 0
            for j in range(start, stop):
                reach += right_indptr[indices[j] + 1] - right_indptr[indices[j]]
            is_dense = reach * SCANNED > n_columns
            if is_dense:
                add_row(start, stop, indices, values, right_indptr, right_indices, right_values,
                        &sums[0], n_columns, n_columns)
                if own >= 0:
                    sums[own] = 0
                bar = max(safe_floor(&sums[0], n_columns, wanted), <float>1e-37)
                n = keys_reaching(&sums[0], n_columns, bar, &keys[0])
            else:
                n, n_touched = 0, multiply_row(start, stop, indices, values, right_indptr,
                                               right_indices, right_values, sums, &touched[0])
                for j in range(n_touched):
                    keys[n] = key_of(sums[touched[j]], touched[j])
                    n += (touched[j] != own) & (sums[touched[j]] > FLT_MIN)
            move_largest_first(&keys[0], n, wanted)
            for j in range(wanted):
                columns[row, j] = column_of(keys[j]) if j < n else -1
                strengths[row, j] = sums[column_of(keys[j])] if j < n else 0
            if is_dense:
                memset(&sums[0], 0, n_columns * sizeof(float))
            else:
                for j in range(n_touched):
                    sums[touched[j]] = 0
