# cython: boundscheck=False
"""Stochastic gradient descent on a biased factorization. All indices come from the fit itself."""

import numpy as np

from libc.stdint cimport uint32_t, uint64_t

from stagerec._kernels.vector cimport LANES, WIDEST, load, splat, store, total, vec

cdef enum:
    GROUP = 8  # ratings whose errors are found before any is applied, so that their work overlaps

cdef packed struct Rating:
    int user, item
    float value, weight

RATING = np.dtype([("user", "i4"), ("item", "i4"), ("value", "f4"), ("weight", "f4")])


def deal(
    const int[::1] indptr,
    int first_user,
    const int[::1] items,
    const float[::1] values,
    const float[::1] weights,
    const int[::1] item_blocks,
    const uint32_t[::1] random_bits,
    int[::1] starts,
    Rating[::1] out,
):
    """Deal a range of users' ratings into one shuffled pile per block of items.

    They fill the same places in `out` as in `items`. Pile b begins at `starts[b]`.
    """
    cdef Py_ssize_t n_blocks = starts.shape[0] - 1, first = indptr[0], row, j, block, place
    cdef uint32_t[::1] sizes = np.zeros(n_blocks, np.uint32)
    with nogil:
        for j in range(first, indptr[indptr.shape[0] - 1]):
            sizes[item_blocks[items[j]]] += 1
        starts[0] = first
        for block in range(n_blocks):
            starts[block + 1] = starts[block] + sizes[block]
            sizes[block] = 0
        for row in range(indptr.shape[0] - 1):
            for j in range(indptr[row], indptr[row + 1]):  # the inside-out Fisher-Yates shuffle
                block = item_blocks[items[j]]
                sizes[block] += 1
                place = starts[block] + (<uint64_t>random_bits[j - first] * sizes[block] >> 32)
                out[starts[block] + sizes[block] - 1] = out[place]
                out[place] = Rating(
                    first_user + row, items[j], values[j], 1 if weights is None else weights[j]
                )


def descend(
    const Rating[::1] ratings,
    float[:, ::1] user_factors,
    float[:, ::1] item_factors,
    float[:, ::1] user_terms,
    float[:, ::1] item_terms,
    float rate,
    float bias_share,
    float max_error,
):
    """One step per rating. Factors are padded to 16 columns; terms are (bias, penalty per rating).

    A bias bears `bias_share` of its row's penalty. Errors are cut off at `max_error`.
    """
    cdef Py_ssize_t width = user_factors.shape[1], n = ratings.shape[0]
    if width != item_factors.shape[1] or width % WIDEST:
        raise ValueError("the factors must be padded to the same multiple of 16")
    cdef Tables t = Tables(
        &user_factors[0, 0], &item_factors[0, 0], &user_terms[0, 0], &item_terms[0, 0],
        rate, bias_share, max_error,
    )
    with nogil:  # constant widths let the compiler unroll the usual ranks
        if width == 16:
            sweep(&ratings[0], n, t, 16)
        elif width == 32:
            sweep(&ratings[0], n, t, 32)
        else:
            sweep(&ratings[0], n, t, width)


cdef struct Tables:
    float *users
    float *items
    float *user_terms
    float *item_terms
    float rate, bias_share, max_error


cdef inline void sweep(const Rating *ratings, Py_ssize_t n, Tables t,
                       Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t size, j, c
    cdef float[GROUP] errors
    cdef float step, pull, user_decay, item_decay
    cdef float *p
    cdef float *q
    cdef float *a
    cdef float *b
    cdef vec x, y
    while n > 0:
        size = min(n, <Py_ssize_t>GROUP)
        for j in range(size):
            p, q = t.users + ratings[j].user * width, t.items + ratings[j].item * width
            a, b = t.user_terms + 2 * ratings[j].user, t.item_terms + 2 * ratings[j].item
            x = splat(0)
            for c in range(width // LANES):
                x = x + load(p + c * LANES) * load(q + c * LANES)
            errors[j] = ratings[j].value - a[0] - b[0] - total(x)
        for j in range(size):
            p, q = t.users + ratings[j].user * width, t.items + ratings[j].item * width
            a, b = t.user_terms + 2 * ratings[j].user, t.item_terms + 2 * ratings[j].item
            step = t.rate * ratings[j].weight
            pull = step * max(min(errors[j], t.max_error), -t.max_error)
            user_decay, item_decay = step * a[1], step * b[1]
            for c in range(width // LANES):
                x, y = load(p + c * LANES), load(q + c * LANES)
                store(p + c * LANES, x + splat(pull) * y - splat(user_decay) * x)
                store(q + c * LANES, y + splat(pull) * x - splat(item_decay) * y)
            a[0] += pull - t.bias_share * user_decay * a[0]
            b[0] += pull - t.bias_share * item_decay * b[0]
        ratings += size
        n -= size
