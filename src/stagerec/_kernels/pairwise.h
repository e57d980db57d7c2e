/* The sum of a vector's lanes by halving, where a reduction loop adds them one after another. */
#pragma once
#include "vector.h"

#if LANES >= 8
#include <immintrin.h>
#endif

INLINE float pairwise_total(vec v) {
#if LANES == 16
    return _mm512_reduce_add_ps(v);
#elif LANES == 8
    __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
#else
    return total(v);
#endif
}
