"""The sums behind the closed-form step of eq. 12, for many candidate features at once.

For a feature h, a basis function g, weights w and residuals e, they are
`N = sum w h g e` and `D = sum w h^2 g^2`.
"""

import numpy as np

from stagerec._kernels.linear cimport tile
from stagerec._kernels.vector cimport LANES, WIDEST, aligned, load, splat, store, vec

cdef enum:
    BLOCK = 32  # rows at a time; their feature values stay in the first-level cache


def entity_sums(
    const int[::1] entities,
    const float[:, ::1] table,
    const float[::1] factors,
    float[:, ::1] out,
):
    """`out[entities[j]] += factors[j] * table[j]`. The width must be a multiple of 4."""
    cdef Py_ssize_t j, c, k, width = table.shape[1]
    cdef const float *source
    cdef float *target
    cdef float factor
    cdef float[4] sums
    if out.shape[1] != width or width % 4:
        raise ValueError("the tables must have one width, a multiple of 4")
    with nogil:
        for j in range(entities.shape[0]):
            source, target, factor = &table[j, 0], &out[entities[j], 0], factors[j]
            for c in range(width // 4):
                for k in range(4):
                    sums[k] = target[4 * c + k] + factor * source[4 * c + k]
                for k in range(4):
                    target[4 * c + k] = sums[k]


def product_sums(
    const float[:, ::1] left,
    const float[:, ::1] right,
    const int[::1] left_entities,
    const int[::1] right_entities,
    const float[:, ::1] basis,
    const float[:, ::1] squares,
    const float[::1] residuals,
    float[:, :, ::1] out,
):
    """Add N to `out[0]` and D to `out[1]`, each (basis functions, candidates).

    Candidate k is `left[left_entities, k] * right[right_entities, k]`; their number must be a
    multiple of 16. `residuals` holds w e and `squares` holds w g^2.
    """
    cdef Py_ssize_t n = residuals.shape[0], width = left.shape[1], n_basis = out.shape[1]
    cdef Py_ssize_t stride = basis.shape[1], block, start, count, j, c
    if not (width == right.shape[1] == out.shape[2] and width % WIDEST == 0
            and n_basis <= stride == squares.shape[1] and n == len(basis) == len(squares)):
        raise ValueError("the arrays do not match")
    cdef float[::1] scratch = np.empty(2 * BLOCK * width + WIDEST, np.float32)
    cdef float *scaled = aligned(&scratch[0])
    cdef float *squared = scaled + BLOCK * width
    cdef const float *a
    cdef const float *b
    cdef float residual
    cdef vec h
    with nogil:
        for block in range((n + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            count = min(<Py_ssize_t>BLOCK, n - start)
            for j in range(count):
                a, b = &left[left_entities[start + j], 0], &right[right_entities[start + j], 0]
                residual = residuals[start + j]
                for c in range(width // LANES):
                    h = load(a + c * LANES) * load(b + c * LANES)
                    store(scaled + j * width + c * LANES, h * splat(residual))
                    store(squared + j * width + c * LANES, h * h)
            for c in range(width // LANES):
                tile(n_basis, &basis[start, 0], stride, scaled + c * LANES, width, count,
                     &out[0, 0, c * LANES], width, True)
                tile(n_basis, &squares[start, 0], stride, squared + c * LANES, width, count,
                     &out[1, 0, c * LANES], width, True)
