/* The standard normal distribution, in forms that compilers vectorize. The polynomials are
   least-squares fits to SciPy's functions, good to 8 standard deviations. */
#pragma once
#include "vector.h"

/* P(Z < x): to a relative 2e-5 below zero, and an absolute 1e-5 above. */
INLINE float normal_cdf(float x) {
    float t = 1.0f / (1.0f + 0.3f * fabsf(x));
    float ratio = 0.1201799f + t * (0.1130579f + t * (0.1445364f
        + t * (-0.0105564f + t * (0.1982993f + t * (-0.05907323f + t * -0.00644727f)))));
    float tail = decay(-0.5f * x * x) * t * ratio;
    return 0.5f + copysignf(0.5f, x) - copysignf(tail, x);
}

/* log(x) for a positive x, from its exponent and the series of atanh. */
INLINE float logarithm(float x) {
    int32_t bits;
    memcpy(&bits, &x, 4);
    int32_t exponent = (bits - 0x3f3504f3) >> 23; /* leaves a mantissa within sqrt(2) of 1 */
    bits -= exponent * (1 << 23);
    memcpy(&x, &bits, 4);
    float t = (x - 1.0f) / (x + 1.0f), s = t * t;
    return 0.69314718f * (float)exponent + t * (2.0f + s * (0.6666667f + s * (0.4f + s * 0.2857f)));
}

/* The x with P(Z < x) = p, to an absolute 1e-4. */
INLINE float normal_quantile(float p) {
    float below = fabsf(p) + 1e-20f, above = fabsf(1.0f - p) + 3e-8f;
    float root = sqrtf(-2.0f * logarithm(below < above ? below : above));
    float t = 1.0f / (root + 2.0f);
    float gap = 0.0286627f + t * (4.000036f + t * (-7.816536f
        + t * (35.30421f + t * (-66.36475f + t * (59.90544f + t * 30.50653f)))));
    return copysignf(root - gap, p - 0.5f);
}
