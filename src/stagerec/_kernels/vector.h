/* Vector primitives, which Cython cannot express. `vec` holds LANES floats and takes + - * /. */
#pragma once
#include <math.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(__GNUC__)
#define LANES 1
#define INLINE static __forceinline
typedef float vec;
#define prefetch_line(p) ((void)(p))
#define lowest_bit(bits) 0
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
#define prefetch_line __builtin_prefetch
#define lowest_bit __builtin_ctz
#endif

#if LANES >= 8
#include <immintrin.h>
#endif

INLINE vec load(const float *p) { return *(const vec *)p; }
INLINE void store(float *p, vec v) { *(vec *)p = v; }
INLINE vec splat(float x) { vec zero = {0}; return x - zero; }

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

INLINE vec maximum(vec a, vec b) {
    float x[LANES], y[LANES];
    store(x, a);
    store(y, b);
#pragma omp simd
    for (int l = 0; l < LANES; l++) x[l] = x[l] > y[l] ? x[l] : y[l];
    return load(x);
}

INLINE vec absolute(vec v) {
    float x[LANES];
    store(x, v);
#pragma omp simd
    for (int l = 0; l < LANES; l++) x[l] = fabsf(x[l]);
    return load(x);
}

INLINE vec square_root(vec v) {
    float x[LANES];
    store(x, v);
#pragma omp simd
    for (int l = 0; l < LANES; l++) x[l] = sqrtf(x[l]);
    return load(x);
}

/* sums += weight * (a y^2 + b y + c) for four doubles. `terms` holds four each of a, b and c. */
INLINE void add_quadratics(double *sums, const double *terms, float y, double weight) {
#if LANES >= 8
    __m256d a = _mm256_loadu_pd(terms), b = _mm256_loadu_pd(terms + 4);
    __m256d c = _mm256_loadu_pd(terms + 8), x = _mm256_cvtps_pd(_mm_set1_ps(y));
    _mm256_storeu_pd(sums, _mm256_loadu_pd(sums) + weight * ((a * x + b) * x + c));
#else
    for (int l = 0; l < 4; l++)
        sums[l] += weight * ((terms[l] * y + terms[4 + l]) * y + terms[8 + l]);
#endif
}

/* Reductions of an array, which compilers vectorize only when told that any order will do. */
INLINE float sum_of(const float *x, ptrdiff_t n) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (ptrdiff_t j = 0; j < n; j++) sum += x[j];
    return sum;
}

INLINE float largest_of(const float *x, ptrdiff_t n, float top) {
#pragma omp simd reduction(max : top)
    for (ptrdiff_t j = 0; j < n; j++) top = x[j] > top ? x[j] : top;
    return top;
}

/* Shuffles and partial vectors. They are used only if LANES is 16, but must compile anyway. */
#if LANES == 16
#define rotated(v, k) \
    _mm512_castsi512_ps(_mm512_alignr_epi32(_mm512_castps_si512(v), _mm512_castps_si512(v), k))
#define interleaved(a, b, k) _mm512_permutex2var_ps(a, _mm512_add_epi32(_mm512_set1_epi32(k), \
    _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)), b)
#define load_first(p, n) _mm512_maskz_loadu_ps((1 << (n)) - 1, p)
#define store_first(p, n, v) _mm512_mask_storeu_ps(p, (1 << (n)) - 1, v)
#else
#define rotated(v, k) splat(NAN)
#define interleaved(a, b, k) splat(NAN)
#define load_first(p, n) splat(NAN)
#define store_first(p, n, v) ((void)0)
#endif
