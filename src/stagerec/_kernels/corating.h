/* The inner loops of corating.pyx. A quad holds the four running sums of one pair of rows. */
#pragma once
#include "vector.h"

/* sums[rows[j]] += weights[j] (a y^2 + b y + c) for the n values y of one column.
   `terms` holds the quads a, b and c; `weights` may be null. */
INLINE void add_column(double *sums, const int *rows, const float *values, const float *weights,
                       ptrdiff_t n, const double *terms) {
#if defined(__AVX2__)
    const __m256d a = _mm256_loadu_pd(terms), b = _mm256_loadu_pd(terms + 4);
    const __m256d c = _mm256_loadu_pd(terms + 8);
#pragma GCC unroll 2
    for (ptrdiff_t j = 0; j < n; j++) {
        __m256d y = _mm256_cvtps_pd(_mm_broadcast_ss(values + j));
        __m256d *sum = (__m256d *)sums + rows[j];
        if (weights) *sum += (double)weights[j] * ((a * y + b) * y + c);
        else *sum = (a * y + b) * y + (c + *sum);
    }
#else
    double t[12];
    memcpy(t, terms, sizeof t);
    for (ptrdiff_t j = 0; j < n; j++) {
        double y = values[j], w = weights ? weights[j] : 1, *sum = sums + 4 * (ptrdiff_t)rows[j];
        for (int l = 0; l < 4; l++) sum[l] += w * ((t[l] * y + t[4 + l]) * y + t[8 + l]);
    }
#endif
}

/* The angles of n quads (xy, xx, yy, any); a right angle where a norm is zero.
   The arc cosine is Abramowitz and Stegun's 4.4.46, which keeps its precision near 0. */
static inline void write_angles(const double *sums, float *out, ptrdiff_t n) {
#pragma omp simd
    for (ptrdiff_t j = 0; j < n; j++) {
        double xy = sums[4 * j], norms = sums[4 * j + 1] * sums[4 * j + 2];
        double gap = 1 - fabs(xy) / sqrt(norms > 0 ? norms : 1);
        float g = (float)(gap > 1e-14 ? gap : 0), c = 1 - g;
        float angle = sqrtf(g) * (1.57079633f + c * (-0.2145988016f + c * (0.0889789874f
                    + c * (-0.0501743046f + c * (0.0308918810f + c * (-0.0170881256f
                    + c * (0.0066700901f - c * 0.0012624911f)))))));
        out[j] = (float)xy < 0 ? 3.14159265f - angle : angle;
    }
}
