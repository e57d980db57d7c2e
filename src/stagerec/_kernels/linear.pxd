# Products of rows too short for a call to BLAS to pay.

from stagerec._kernels.vector cimport LANES, load, splat, store, total, vec

cdef enum:
    TILE_ROWS = 12  # accumulators that fit in 16 registers beside their operands


cdef inline float dot(const float *a, const float *b, Py_ssize_t n) noexcept nogil:
    cdef vec sums = splat(0)
    cdef Py_ssize_t j = 0
    while j + LANES <= n:
        sums = sums + load(a + j) * load(b + j)
        j += LANES
    cdef float result = total(sums)
    for j in range(j, n):
        result += a[j] * b[j]
    return result


cdef inline void four_dots(const float *a, const float **rows, Py_ssize_t n,
                           float *out) noexcept nogil:
    """`out[r] = a @ rows[r]`. The four sums are independent, so none waits for another."""
    cdef vec[4] sums
    cdef Py_ssize_t r, j = 0
    for r in range(4):
        sums[r] = splat(0)
    while j + LANES <= n:
        for r in range(4):
            sums[r] = sums[r] + load(a + j) * load(rows[r] + j)
        j += LANES
    for r in range(4):
        out[r] = total(sums[r])
    for j in range(j, n):
        for r in range(4):
            out[r] += a[j] * rows[r][j]


cdef inline void add_multiple(float factor, const float *source, float *target,
                              Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k, j
    for k in range(n // LANES):
        j = k * LANES
        store(target + j, load(target + j) + splat(factor) * load(source + j))
    for j in range(n // LANES * LANES, n):
        target[j] += factor * source[j]


cdef inline void add_four(const float *factors, const float **rows, Py_ssize_t n,
                          float *target) noexcept nogil:
    """`target += factors @ rows` for four rows, in one pass over the target."""
    cdef float a = factors[0], b = factors[1], c = factors[2], d = factors[3]
    cdef const float *p = rows[0]
    cdef const float *q = rows[1]
    cdef const float *r = rows[2]
    cdef const float *s = rows[3]
    cdef Py_ssize_t j = 0
    while j + LANES <= n:
        store(target + j, load(target + j) + (splat(a) * load(p + j) + splat(b) * load(q + j))
              + (splat(c) * load(r + j) + splat(d) * load(s + j)))
        j += LANES
    for j in range(j, n):
        target[j] += (a * p[j] + b * q[j]) + (c * r[j] + d * s[j])


cdef inline void copy_row(const float *source, float *target, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j = 0
    if n < LANES:
        for j in range(n):
            target[j] = source[j]
        return
    while j < n - LANES:
        store(target + j, load(source + j))
        j += LANES
    store(target + n - LANES, load(source + n - LANES))  # may overlap the vector before it


cdef struct Tile:
    const float *a
    const float *b
    float *c
    Py_ssize_t a_stride, b_stride, c_stride, depth
    bint add


cdef inline void tile(Py_ssize_t n, const float *a, Py_ssize_t a_stride, const float *b,
                      Py_ssize_t b_stride, Py_ssize_t depth, float *c, Py_ssize_t c_stride,
                      bint add) noexcept nogil:
    """`c[:n, :LANES] = a[:depth, :n].T @ b[:depth, :LANES]`, or with `add`, `+=`."""
    cdef Py_ssize_t rows, n_parts
    for n_parts in range((n + TILE_ROWS - 1) // TILE_ROWS, 0, -1):
        rows = n // n_parts
        tile_of_any(rows, Tile(a, b, c, a_stride, b_stride, c_stride, depth, add))
        n, a, c = n - rows, a + rows, c + rows * c_stride


cdef inline void tile_of_any(Py_ssize_t n, Tile t) noexcept nogil:
    """Sums stay in registers only if the compiler knows their number, hence a call for each."""
    if n == 1:
        tile_of(1, t)
    elif n == 2:
        tile_of(2, t)
    elif n == 3:
        tile_of(3, t)
    elif n == 4:
        tile_of(4, t)
    elif n == 5:
        tile_of(5, t)
    elif n == 6:
        tile_of(6, t)
    elif n == 7:
        tile_of(7, t)
    elif n == 8:
        tile_of(8, t)
    elif n == 9:
        tile_of(9, t)
    elif n == 10:
        tile_of(10, t)
    elif n == 11:
        tile_of(11, t)
    else:
        tile_of(TILE_ROWS, t)


cdef inline void tile_of(int n, Tile t) noexcept nogil:
    cdef vec[TILE_ROWS] sums
    cdef vec v
    cdef Py_ssize_t _
    cdef int r
    for r in range(n):
        sums[r] = load(t.c + r * t.c_stride) if t.add else splat(0)
    for _ in range(t.depth):
        v = load(t.b)
        for r in range(n):
            sums[r] = sums[r] + splat(t.a[r]) * v
        t.a, t.b = t.a + t.a_stride, t.b + t.b_stride
    for r in range(n):
        store(t.c + r * t.c_stride, sums[r])
