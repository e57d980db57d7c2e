# The Gram matrix of a row's ratings, summed in registers.
#
# With 16 lanes, each whole 16 x 16 block is kept by its wrapped diagonals. Those are products of
# rotated vectors, so they need no broadcasts, and a symmetric block has only 9 of them.

from stagerec._kernels.linear cimport tile
from stagerec._kernels.vector cimport LANES, load, rotated, splat, store, vec


# Some ratings of a row. Row j of their design is `roots[j] * table[columns[j]]`, once `values[j]`
# has been added in the last of its n columns. Rows are padded to `width`, in whole vectors.
cdef struct Ratings:
    const float *table
    const float *roots
    const float *values
    const int *columns
    Py_ssize_t stride, depth, n, width
    const float *last  # a row with 1 in that column
    float *design  # room for it


cdef inline void add_gram(Ratings x, float *gram, bint add) noexcept nogil:
    """`gram = design.T @ design`, or with `add`, `+=`. `gram_place` finds the entries."""
    cdef Py_ssize_t whole = in_whole_blocks(x.n), block, other, r, c, j
    cdef vec last
    for block in range(whole // LANES):
        r = block * LANES
        add_diagonals(x, r, r, True, gram, add)
        for other in range(block):
            add_diagonals(x, r, other * LANES, False, gram, add)
    if whole == x.n:
        return
    for block in range(whole // LANES, x.width // LANES):
        last = load(x.last + block * LANES)
        for j in range(x.depth):
            gather(x, j, block * LANES, last)
    for block in range(x.width // LANES):
        c = block * LANES
        r = max(c, whole)
        tile(x.n - r, x.design + r, x.width, x.design + c, x.width, x.depth,
             gram + r * x.width + c, x.width, add)


cdef inline Py_ssize_t gram_place(Py_ssize_t r, Py_ssize_t c, Py_ssize_t n,
                                  Py_ssize_t width) noexcept nogil:
    """Where `add_gram` keeps the entry of row r and column c <= r."""
    if r >= in_whole_blocks(n):
        return r * width + c
    cdef Py_ssize_t top = r // LANES * LANES, left = c // LANES * LANES, diagonal = (r - c) % LANES
    if top == left and diagonal > LANES // 2:  # its mirror image is kept instead
        diagonal, c = LANES - diagonal, r
    return (top + diagonal) * width + left + (c + diagonal % 4) % LANES


cdef inline Py_ssize_t in_whole_blocks(Py_ssize_t n) noexcept nogil:
    """How many of n rows are kept by diagonals."""
    return n // LANES * LANES if LANES == 16 else 0


cdef inline vec gather(Ratings x, Py_ssize_t j, Py_ssize_t c, vec last) noexcept nogil:
    """Make, keep and return the vector at row j and column c of the design."""
    cdef vec v = load(x.table + x.columns[j] * x.stride + c) + splat(x.values[j]) * last
    v = splat(x.roots[j]) * v
    store(x.design + j * x.width + c, v)
    return v


cdef inline void add_diagonals(Ratings x, Py_ssize_t r, Py_ssize_t c, bint symmetric, float *gram,
                               bint add) noexcept nogil:
    """The block at row r and column c. A symmetric one gathers its columns as it goes.

    Lane l of diagonal 4q + p holds the sum of `a[l + 4q] * b[l - p]`, with places modulo 16.
    """
    cdef int k, n = 9 if symmetric else 16
    cdef float *out = gram + r * x.width + c
    cdef vec[16] sums
    cdef vec[4] left, right
    cdef vec a, b, last = load(x.last + c)
    cdef Py_ssize_t j
    for k in range(n):
        sums[k] = load(out + k * x.width) if add else splat(0)
    for j in range(x.depth):
        if symmetric:
            a = b = gather(x, j, c, last)
        else:
            a, b = load(x.design + j * x.width + r), load(x.design + j * x.width + c)
        left[0], left[1], left[2], left[3] = a, rotated(a, 4), rotated(a, 8), rotated(a, 12)
        right[0], right[1], right[2], right[3] = b, rotated(b, 15), rotated(b, 14), rotated(b, 13)
        for k in range(n):
            sums[k] = sums[k] + left[k // 4] * right[k % 4]
    for k in range(n):
        store(out + k * x.width, sums[k])
