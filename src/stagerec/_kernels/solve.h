/* The inner loops of solve.pyx: Gram matrices, and moving rows into vector lanes and back. */
#pragma once
#include "vector.h"

/* Some ratings of a row. Row j of their design is `roots[j] * table[columns[j]]`, once `values[j]`
   has been added in the last of its n columns. Rows are padded to `width`, in whole vectors. */
typedef struct {
    const float *table, *roots, *values;
    const int *columns;
    ptrdiff_t stride, depth, n, width;
    const float *last; /* a row with 1 in that column */
    float *design; /* room for it */
} Ratings;

/* Make, keep and return one vector of the design. */
INLINE vec gather(const Ratings *x, ptrdiff_t j, ptrdiff_t c, vec last) {
    vec v = x->roots[j] * (load(x->table + x->columns[j] * x->stride + c) + x->values[j] * last);
    store(x->design + j * x->width + c, v);
    return v;
}

#if LANES == 16
/* AVX-512 keeps each whole 16 x 16 block of a Gram matrix by its wrapped diagonals. Those are
   products of rotated vectors, so they need no broadcasts, and a symmetric block has only 9. */
#define ROTATED(v, k) _mm512_castsi512_ps( \
    _mm512_alignr_epi32(_mm512_castps_si512(v), _mm512_castps_si512(v), k))

INLINE ptrdiff_t in_whole_blocks(ptrdiff_t n) { return n / LANES * LANES; }

/* The block at row r and column c. Lane l of diagonal 4q + p holds the sum of a[l + 4q] * b[l - p],
   with places modulo 16. A symmetric block gathers its columns as it goes. */
INLINE void diagonals(int symmetric, const Ratings *x, ptrdiff_t r, ptrdiff_t c, float *gram,
                      int add) {
    int n = symmetric ? 9 : 16;
    float *out = gram + r * x->width + c;
    vec sum[16], last = load(x->last + c);
    for (int k = 0; k < n; k++) sum[k] = add ? load(out + k * x->width) : splat(0);
    for (ptrdiff_t j = 0; j < x->depth; j++) {
        vec a = symmetric ? gather(x, j, c, last) : load(x->design + j * x->width + r);
        vec b = symmetric ? a : load(x->design + j * x->width + c);
        vec left[4] = {a, ROTATED(a, 4), ROTATED(a, 8), ROTATED(a, 12)};
        vec right[4] = {b, ROTATED(b, 15), ROTATED(b, 14), ROTATED(b, 13)};
        for (int k = 0; k < n; k++) sum[k] += left[k / 4] * right[k % 4];
    }
    for (int k = 0; k < n; k++) store(out + k * x->width, sum[k]);
}

INLINE void transpose(vec v[16]) {
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    for (int round = 0; round < 4; round++) { /* four perfect shuffles swap row and column */
        vec w[16];
        for (int k = 0; k < 8; k++) {
            w[2 * k] = _mm512_permutex2var_ps(v[k], low, v[k + 8]);
            w[2 * k + 1] = _mm512_permutex2var_ps(v[k], high, v[k + 8]);
        }
        for (int k = 0; k < 16; k++) v[k] = w[k];
    }
}
#else
INLINE ptrdiff_t in_whole_blocks(ptrdiff_t n) { return 0; }
#endif

/* gram (+)= design' design, at least on and below the diagonal. Its rows have the same width. */
static inline void add_gram(Ratings x, float *gram, int add) {
    ptrdiff_t whole = in_whole_blocks(x.n), width = x.width;
#if LANES == 16
    for (ptrdiff_t r = 0; r < whole; r += LANES) {
        diagonals(1, &x, r, r, gram, add);
        for (ptrdiff_t c = 0; c < r; c += LANES) diagonals(0, &x, r, c, gram, add);
    }
#endif
    for (ptrdiff_t c = whole; c < x.n; c += LANES) {
        vec last = load(x.last + c);
        for (ptrdiff_t j = 0; j < x.depth; j++) gather(&x, j, c, last);
    }
    for (ptrdiff_t c = 0; c < x.n && whole < x.n; c += LANES) {
        ptrdiff_t r = c > whole ? c : whole;
        tile(x.n - r, x.design + r, width, x.design + c, width, x.depth, gram + r * width + c,
             width, add);
    }
}

/* Where `add_gram` keeps the entry of row r and column c <= r. */
static inline ptrdiff_t gram_place(ptrdiff_t r, ptrdiff_t c, ptrdiff_t n, ptrdiff_t width) {
    if (r >= in_whole_blocks(n)) return r * width + c;
    ptrdiff_t top = r / LANES * LANES, left = c / LANES * LANES, diagonal = (r - c) % LANES;
    if (top == left && diagonal > LANES / 2) diagonal = LANES - diagonal, c = r;
    return (top + diagonal) * width + left + (c + diagonal % 4) % LANES;
}

/* Lane r of out[c] = rows[r * stride + c], for r < n_rows and c < n_columns. */
static inline void to_lanes(const float *rows, ptrdiff_t stride, ptrdiff_t n_rows,
                            ptrdiff_t n_columns, vec *out) {
    ptrdiff_t c = 0;
#if LANES == 16
    for (; n_rows == LANES && c < n_columns; c += LANES) {
        int n = n_columns - c < LANES ? (int)(n_columns - c) : LANES;
        vec v[LANES];
        for (int r = 0; r < LANES; r++)
            v[r] = _mm512_maskz_loadu_ps((1 << n) - 1, rows + r * stride + c);
        transpose(v);
        for (int k = 0; k < LANES; k++)
            if (k < n) out[c + k] = v[k];
    }
#endif
    for (; c < n_columns; c++)
        for (ptrdiff_t r = 0; r < n_rows; r++) ((float *)(out + c))[r] = rows[r * stride + c];
}

/* The reverse, into adjacent rows. */
static inline void from_lanes(const vec *lanes, ptrdiff_t n_rows, ptrdiff_t n_columns,
                              float *rows) {
    ptrdiff_t c = 0;
#if LANES == 16
    for (; n_rows == LANES && c < n_columns; c += LANES) {
        int n = n_columns - c < LANES ? (int)(n_columns - c) : LANES;
        vec v[LANES];
        for (int k = 0; k < LANES; k++) v[k] = k < n ? lanes[c + k] : splat(0);
        transpose(v);
        for (int r = 0; r < LANES; r++)
            _mm512_mask_storeu_ps(rows + r * n_columns + c, (1 << n) - 1, v[r]);
    }
#endif
    for (; c < n_columns; c++)
        for (ptrdiff_t r = 0; r < n_rows; r++)
            rows[r * n_columns + c] = ((const float *)(lanes + c))[r];
}
