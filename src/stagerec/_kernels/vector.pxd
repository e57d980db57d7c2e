cdef extern from "vector.h" nogil:
    # Declared as a float so that Cython allows arithmetic; in C it holds LANES floats.
    ctypedef float vec
    const int LANES

    vec load(const float *p)
    void store(float *p, vec v)
    vec splat(float x)
    float *aligned(float *p)
    void prefetch(const float *p, Py_ssize_t n)
    float total(vec v)
    unsigned int lanes_reaching(vec v, float bar)
    int lowest_bit(unsigned int bits)
    vec inverse_root(vec v, vec floor)
    vec triangle(vec v, float mode, float slope)
    float dot(const float *a, const float *b, Py_ssize_t n)
    void add_quadratic(const float *c, float x, float *sums)
    void four_dots(const float *a, const float **rows, Py_ssize_t n, float *out)
    void add_four(const float *factors, const float **rows, Py_ssize_t n, float *target)
    float decay(float x)
    float relative_odds(const float *scores, Py_ssize_t n, float *odds, float *highest)
    void tile(Py_ssize_t n, const float *a, Py_ssize_t lda, const float *b, Py_ssize_t ldb,
              Py_ssize_t depth, float *c, Py_ssize_t ldc, bint add)


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    return (n + LANES - 1) // LANES * LANES


cdef inline void scaled_copy(const float *source, float scale, float *target,
                             Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j = 0
    if n < LANES:
        for j in range(n):
            target[j] = scale * source[j]
        return
    while j < n - LANES:
        store(target + j, splat(scale) * load(source + j))
        j += LANES
    store(target + n - LANES, splat(scale) * load(source + n - LANES))
