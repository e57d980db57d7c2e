# Special functions without branches or calls, so that compilers vectorize the loops around them.
# Literals are doubles in Cython, which is why they are kept in variables of single precision.

from libc.math cimport copysignf, fabsf, sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memcpy

cdef enum:
    MANTISSA_BITS = 23
    EXPONENT_BIAS = 127


cdef inline int32_t bits_of(float x) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &x, sizeof(x))
    return bits


cdef inline float from_bits(int32_t bits) noexcept nogil:
    cdef float x
    memcpy(&x, &bits, sizeof(x))
    return x


cdef inline float polynomial(const float *coefficients, int degree, float x) noexcept nogil:
    """Horner's rule. The constant term comes first."""
    cdef float value = coefficients[degree]
    cdef int k
    for k in range(1, degree + 1):
        value = coefficients[degree - k] + x * value
    return value


cdef inline float decay(float x) noexcept nogil:
    """exp(x) for x <= 0, to a relative 1e-5. NaN, and all below -40, count as -40."""
    cdef float[6] power_of_two = [1, 0.69314718, 0.24022265, 0.05550327, 0.00966636, 0.00134004]
    cdef float log2_e = 1.44269504, half = 0.5
    # A comparison of floats would stay scalar, and sizes order as their bits do.
    cdef float exponent = from_bits(min(bits_of(x) & 0x7fffffff, bits_of(40))) * -log2_e
    cdef int32_t whole = <int32_t>(exponent - half)
    cdef float power = from_bits((whole + EXPONENT_BIAS) << MANTISSA_BITS)
    return power * polynomial(power_of_two, 5, exponent - <float>whole)


cdef inline float logarithm(float x) noexcept nogil:
    """log(x) for a positive x, from its exponent and `log(m) = 2 atanh((m - 1) / (m + 1))`."""
    cdef float[4] atanh_series = [2, 0.6666667, 0.4, 0.2857]
    cdef float log_2 = 0.69314718, one = 1
    # This exponent leaves a mantissa within a factor of sqrt(2) of 1.
    cdef int32_t exponent = (bits_of(x) - bits_of(0.70710678)) >> MANTISSA_BITS
    cdef float mantissa = from_bits(bits_of(x) - exponent * (1 << MANTISSA_BITS))
    cdef float t = (mantissa - one) / (mantissa + one)
    return log_2 * <float>exponent + t * polynomial(atanh_series, 3, t * t)


cdef inline float normal_cdf(float x) noexcept nogil:
    """P(Z < x), to a relative 2e-5 from -8 to 0, and to an absolute 1e-5 above."""
    cdef float[7] ratio = [  # of the tail to its Gaussian factor: a least-squares fit to SciPy's
        0.1201799, 0.1130579, 0.1445364, -0.0105564, 0.1982993, -0.05907323, -0.00644727,
    ]
    cdef float one = 1, half = 0.5, rate = 0.3
    cdef float t = one / (one + rate * fabsf(x))
    cdef float tail = decay(-half * x * x) * t * polynomial(ratio, 6, t)
    return half + copysignf(half, x) - copysignf(tail, x)


cdef inline float normal_quantile(float p) noexcept nogil:
    """The x with P(Z < x) = p, to an absolute 1e-4 within 8 standard deviations."""
    cdef float[7] gap = [  # from sqrt(-2 log p) down to |x|: a least-squares fit to SciPy's
        0.0286627, 4.000036, -7.816536, 35.30421, -66.36475, 59.90544, 30.50653,
    ]
    cdef float one = 1, two = 2, half = 0.5, least_below = 1e-20, least_above = 3e-8
    cdef float below = fabsf(p) + least_below, above = fabsf(one - p) + least_above
    cdef float root = sqrtf(-two * logarithm(below if below < above else above))
    return copysignf(root - polynomial(gap, 6, one / (root + two)), p - half)


cdef inline float arc_cosine_below_one(float gap) noexcept nogil:
    """arccos(1 - gap) for a gap from 0 to 1 (Abramowitz and Stegun, 4.4.46), precise near 0."""
    cdef float[8] ratio = [
        1.57079633, -0.2145988016, 0.0889789874, -0.0501743046,
        0.0308918810, -0.0170881256, 0.0066700901, -0.0012624911,
    ]
    cdef float one = 1
    return sqrtf(gap) * polynomial(ratio, 7, one - gap)
