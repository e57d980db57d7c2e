# Moving rows into the lanes of vectors and back, so that one instruction works on many rows.

from stagerec._kernels.vector cimport LANES, interleaved, load_first, splat, store_first, vec


cdef inline void to_lanes(const float *rows, Py_ssize_t stride, Py_ssize_t n_rows,
                          Py_ssize_t n_columns, vec *out) noexcept nogil:
    """Lane r of `out[c]` gets `rows[r * stride + c]`."""
    cdef vec[16] block
    cdef Py_ssize_t r, c = 0
    cdef int k, n
    while n_rows == LANES == 16 and c < n_columns:
        n = min(n_columns - c, 16)
        for k in range(16):
            block[k] = load_first(rows + k * stride + c, n)
        transpose(block)
        for k in range(16):  # a constant count keeps the block in registers
            if k < n:
                out[c + k] = block[k]
        c += 16
    for c in range(c, n_columns):
        for r in range(n_rows):
            (<float *>(out + c))[r] = rows[r * stride + c]


cdef inline void from_lanes(const vec *lanes, Py_ssize_t n_rows, Py_ssize_t n_columns,
                            float *rows) noexcept nogil:
    """The reverse, into adjacent rows."""
    cdef vec[16] block
    cdef Py_ssize_t r, c = 0
    cdef int k, n
    while n_rows == LANES == 16 and c < n_columns:
        n = min(n_columns - c, 16)
        for k in range(16):
            block[k] = lanes[c + k] if k < n else splat(0)
        transpose(block)
        for k in range(16):
            store_first(rows + k * n_columns + c, n, block[k])
        c += 16
    for c in range(c, n_columns):
        for r in range(n_rows):
            rows[r * n_columns + c] = (<const float *>(lanes + c))[r]


cdef inline void transpose(vec *block) noexcept nogil:
    """Four perfect shuffles swap the rows and columns of a 16 x 16 block."""
    cdef vec[16] shuffled
    cdef int k, _
    for _ in range(4):
        for k in range(8):
            shuffled[2 * k] = interleaved(block[k], block[k + 8], 0)
            shuffled[2 * k + 1] = interleaved(block[k], block[k + 8], 8)
        for k in range(16):
            block[k] = shuffled[k]
