/* Vector primitives. `vec` holds LANES floats and takes + - * / with vectors and floats. */
#pragma once
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if !defined(__GNUC__)
#define LANES 1
#define INLINE static __forceinline
typedef float vec;
#else
#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif
#define INLINE static inline __attribute__((always_inline))
typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
#endif

#if LANES >= 8
#include <immintrin.h>
#endif

#define TILE_ROWS 12 /* accumulators that fit in 16 registers beside their operands */

INLINE vec load(const float *p) { return *(const vec *)p; }
INLINE void store(float *p, vec v) { *(vec *)p = v; }
INLINE vec splat(float x) { vec zero = {0}; return x - zero; }
INLINE float *aligned(float *p) { return (float *)(((uintptr_t)p + 63) & ~(uintptr_t)63); }

/* Start to load n floats into the cache. */
INLINE void prefetch(const float *p, ptrdiff_t n) {
#if defined(__GNUC__)
    for (ptrdiff_t j = 0; j < n; j += 16) __builtin_prefetch(p + j);
#endif
}

/* The sum of the lanes. A reduction loop would add them one after another. */
INLINE float total(vec v) {
#if LANES == 16
    return _mm512_reduce_add_ps(v);
#elif LANES == 8
    __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    return (half[0] + half[2]) + (half[1] + half[3]);
#elif LANES == 4
    return (v[0] + v[2]) + (v[1] + v[3]);
#else
    return v;
#endif
}

/* A bit for each lane that is at least `bar`. */
INLINE unsigned lanes_reaching(vec v, float bar) {
#if LANES == 16
    return _mm512_cmp_ps_mask(v, splat(bar), _CMP_GE_OQ);
#elif LANES == 8
    return _mm256_movemask_ps(_mm256_cmp_ps(v, splat(bar), _CMP_GE_OQ));
#elif LANES == 4
    return (v[0] >= bar) | (v[1] >= bar) << 1 | (v[2] >= bar) << 2 | (v[3] >= bar) << 3;
#else
    return v >= bar;
#endif
}

/* The place of the lowest bit that is set, in a result of `lanes_reaching`. */
INLINE int lowest_bit(unsigned bits) {
#if LANES == 1
    return 0;
#else
    return __builtin_ctz(bits);
#endif
}

/* 1 / sqrt(max(v, floor)) in each lane. */
INLINE vec inverse_root(vec v, vec floor) {
    float x[LANES], low[LANES];
    store(x, v);
    store(low, floor);
#pragma omp simd
    for (int l = 0; l < LANES; l++) x[l] = 1.0f / sqrtf(x[l] > low[l] ? x[l] : low[l]);
    return load(x);
}

/* max(0, 1 - slope |v - mode|) in each lane. */
INLINE vec triangle(vec v, float mode, float slope) {
    float x[LANES];
    store(x, v);
#pragma omp simd
    for (int l = 0; l < LANES; l++) {
        float height = 1 - slope * fabsf(x[l] - mode);
        x[l] = height > 0 ? height : 0;
    }
    return load(x);
}

INLINE float dot(const float *a, const float *b, ptrdiff_t n) {
    vec sums = splat(0);
    ptrdiff_t j = 0;
    for (; j + LANES <= n; j += LANES) sums += load(a + j) * load(b + j);
    float sum = total(sums);
    for (; j < n; j++) sum += a[j] * b[j];
    return sum;
}

/* sums += c[0] + c[1] x + c[2] x^2, for eight polynomials side by side. */
INLINE void add_quadratic(const float *c, float x, float *sums) {
#pragma omp simd
    for (int l = 0; l < 8; l++) sums[l] += c[l] + x * (c[8 + l] + x * c[16 + l]);
}

/* out[r] = a . rows[r] for four rows. Their sums are independent, so none waits for another. */
INLINE void four_dots(const float *a, const float *const *rows, ptrdiff_t n, float *out) {
    vec sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    ptrdiff_t whole = n / LANES * LANES;
    for (ptrdiff_t j = 0; j < whole; j += LANES)
        for (int r = 0; r < 4; r++) sums[r] += load(a + j) * load(rows[r] + j);
    for (int r = 0; r < 4; r++) out[r] = total(sums[r]);
    for (ptrdiff_t j = whole; j < n; j++)
        for (int r = 0; r < 4; r++) out[r] += a[j] * rows[r][j];
}

/* target += sum of factors[r] * rows[r] for four rows, in one pass over the target. */
INLINE void add_four(const float *factors, const float *const *rows, ptrdiff_t n, float *target) {
    const float a = factors[0], b = factors[1], c = factors[2], d = factors[3];
    const float *p = rows[0], *q = rows[1], *r = rows[2], *s = rows[3];
    ptrdiff_t j = 0;
    for (; j + LANES <= n; j += LANES)
        store(target + j, load(target + j) + (a * load(p + j) + b * load(q + j))
                                           + (c * load(r + j) + d * load(s + j)));
    for (; j < n; j++) target[j] += (a * p[j] + b * q[j]) + (c * r[j] + d * s[j]);
}

/* exp(x) for x <= 0, to a relative 1e-5, in a form that compilers vectorize. NaN counts as -40. */
INLINE float decay(float x) {
    uint32_t size, largest = 0x42200000; /* the bits of 40; a comparison of floats stays scalar */
    memcpy(&size, &x, 4);
    size &= 0x7fffffff;
    size = size < largest ? size : largest;
    memcpy(&x, &size, 4);
    float t = x * -1.44269504f, power;
    int32_t whole = (int32_t)(t - 0.5f), bits = (whole + 127) << 23;
    float f = t - (float)whole;
    memcpy(&power, &bits, 4);
    return power * (1.0f + f * (0.69314718f + f * (0.24022265f + f * (0.05550327f
                 + f * (0.00966636f + f * 0.00134004f)))));
}

/* odds = exp(scores - top), once `*highest` has been raised to the top score. Returns their sum. */
INLINE float relative_odds(const float *scores, ptrdiff_t n, float *odds, float *highest) {
    float top = *highest, sum = 0;
#pragma omp simd reduction(max : top)
    for (ptrdiff_t j = 0; j < n; j++) top = scores[j] > top ? scores[j] : top;
#pragma omp simd reduction(+ : sum)
    for (ptrdiff_t j = 0; j < n; j++) sum += odds[j] = decay(scores[j] - top);
    *highest = top;
    return sum;
}

INLINE void tile_of(int n, const float *a, ptrdiff_t lda, const float *b, ptrdiff_t ldb,
                    ptrdiff_t depth, float *c, ptrdiff_t ldc, int add) {
    vec sum[TILE_ROWS];
    for (int r = 0; r < n; r++) sum[r] = add ? load(c + r * ldc) : splat(0);
    for (ptrdiff_t j = 0; j < depth; j++, a += lda, b += ldb) {
        vec v = load(b);
        for (int r = 0; r < n; r++) sum[r] += a[r] * v;
    }
    for (int r = 0; r < n; r++) store(c + r * ldc, sum[r]);
}

/* c[r, :LANES] (+)= sum over j < depth of a[j, r] * b[j, :LANES], for r < n, in registers. */
static inline void tile(ptrdiff_t n, const float *a, ptrdiff_t lda, const float *b, ptrdiff_t ldb,
                        ptrdiff_t depth, float *c, ptrdiff_t ldc, int add) {
    for (ptrdiff_t left = (n + TILE_ROWS - 1) / TILE_ROWS; left > 0; left--) {
        int rows = (int)(n / left);
#define CASE(k) case k: tile_of(k, a, lda, b, ldb, depth, c, ldc, add); break;
        switch (rows) {
            CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6)
            CASE(7) CASE(8) CASE(9) CASE(10) CASE(11) CASE(12)
        }
#undef CASE
        n -= rows, a += rows, c += rows * ldc;
    }
}
