# The primitives of vector.h, and the layout of memory that suits them.

cdef extern from "vector.h" nogil:
    # Declared as a float so that Cython allows arithmetic; in C it holds LANES floats.
    ctypedef float vec
    const int LANES

    vec load(const float *p)
    void store(float *p, vec v)
    vec splat(float x)  # x in every lane
    vec maximum(vec a, vec b)
    vec absolute(vec v)
    vec square_root(vec v)
    float total(vec v)
    unsigned int lanes_reaching(vec v, float bar)
    int lowest_bit(unsigned int bits)  # the place of the lowest one that is set
    void add_quadratics(double *sums, const double *terms, float y, double weight)
    float sum_of(const float *x, Py_ssize_t n)
    float largest_of(const float *x, Py_ssize_t n, float at_least)
    void prefetch_line(const float *p)

    # Only if LANES is 16.
    vec rotated(vec v, int k)  # lane l gets lane l + k, modulo 16; k must be a literal
    vec interleaved(vec a, vec b, int k)  # a[k], b[k], a[k + 1], b[k + 1], ...
    vec load_first(const float *p, int n)  # zeros in the other lanes
    void store_first(float *p, int n, vec v)

cdef enum:
    WIDEST = 16  # floats in the widest vector, and in a cache line


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    """n, rounded up to whole vectors."""
    return (n + LANES - 1) // LANES * LANES


cdef inline float *aligned(float *p) noexcept nogil:
    """The first start of a cache line from p on. Scratch memory needs WIDEST floats to spare."""
    cdef size_t line = WIDEST * sizeof(float)
    return <float *>((<size_t>p + line - 1) // line * line)


cdef inline void prefetch(const float *p, Py_ssize_t n) noexcept nogil:
    """Start to load n floats into the cache."""
    cdef Py_ssize_t j = 0
    while j < n:
        prefetch_line(p + j)
        j += WIDEST
