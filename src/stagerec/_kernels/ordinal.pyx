"""Ratings as latent Gaussian values, cut into levels at points that differ by user.

Level k of user u runs from `edges[u, k]` to `edges[u, k + 1]`, and a latent value is kept as its
position t in that interval: `z = edges[u, k] + t * (edges[u, k + 1] - edges[u, k])`. The two outer
levels are open, so their intervals, of width 1, only give t its unit.
"""

from libc.math cimport copysignf, fabsf, floorf, sqrtf

from stagerec._kernels.level_sums cimport N_SUMS, P, P_E, P_ET, P_T, P_TT
from stagerec._kernels.special cimport normal_cdf, normal_quantile
from stagerec._kernels.vector cimport LANES, load, splat, total, vec

cdef enum:
    BLOCK = 256  # ratings at a time; their numbers stay in the first-level cache


def draw_positions(
    const int[::1] indptr,
    const int[::1] items,
    const unsigned char[::1] levels,
    const float[::1] weights,
    const float[:, ::1] user_table,
    const float[:, ::1] item_table,
    const float[::1] user_root,
    const float[::1] item_root,
    const float[:, ::1] edges,
    const short[::1] shifts,
    float jitter,
    float[::1] positions,
    float[:, :, ::1] sums,
):
    """Move each latent value within its level, and add it to its user's `sums`.

    Its law is a Gaussian with mean `user_table[u] @ item_table[i]` and standard deviation
    `1 / (user_root[u] * item_root[i])`, truncated to the level. A value at quantile q of that law
    goes to quantile `(shift - q) mod 1`, which keeps the law for any shift. A uniform shift gives
    an independent draw, and one near 0 gives an antithetic draw. Shifts are given as random bits,
    and span `jitter`. Tables must fill whole vectors, and `weights` may be None.
    """
    cdef Py_ssize_t d = user_table.shape[1], top = edges.shape[1] - 2
    cdef Py_ssize_t start = indptr[0], end = indptr[indptr.shape[0] - 1], user = 0
    cdef Py_ssize_t count, done, stop, j, c, level
    cdef float[BLOCK] roots, means, lows, highs, kinds, turns, precisions, errors
    cdef float *cells[BLOCK]
    cdef const unsigned char *block_levels
    cdef const int *block_items
    cdef const short *block_shifts
    cdef const float *own
    cdef const float *own_edges
    cdef const float *other
    cdef float *own_sums
    cdef float *places
    cdef float own_root, step = jitter / 65536
    cdef vec products
    if item_table.shape[1] != d or d % LANES or sums.shape[1] != top + 1 or sums.shape[2] != N_SUMS:
        raise ValueError("the tables do not match")
    with nogil:
        while start < end:
            count = min(<Py_ssize_t>BLOCK, end - start)
            block_levels = &levels[start + count - 1] - (count - 1)
            block_items = &items[start + count - 1] - (count - 1)
            block_shifts = &shifts[start + count - 1] - (count - 1)
            places = &positions[start + count - 1] - (count - 1)
            done = 0
            while done < count:  # one user's part of the block
                while indptr[user + 1] <= start + done:
                    user += 1
                own, own_root = &user_table[user, 0], user_root[user]
                own_edges, own_sums = &edges[user, 0], &sums[user, 0, 0]
                stop = min(indptr[user + 1] - start, count)
                for j in range(done, stop):
                    other, products = &item_table[block_items[j], 0], splat(0)
                    for c in range(d // LANES):
                        products = products + load(own + c * LANES) * load(other + c * LANES)
                    means[j] = total(products)
                for j in range(done, stop):
                    level = min(<Py_ssize_t>block_levels[j], top)
                    roots[j] = own_root * item_root[block_items[j]]
                    lows[j], highs[j] = own_edges[level], own_edges[level + 1]
                    cells[j] = own_sums + level * N_SUMS
                done = stop
            for j in range(count):
                kinds[j] = (block_levels[j] == <unsigned char>top) - (block_levels[j] == 0)
            for j in range(count):
                turns[j] = step * block_shifts[j]
            for j in range(count):
                lows[j] = (lows[j] - means[j]) * roots[j]
                highs[j] = (highs[j] - means[j]) * roots[j]
            move(places, lows, highs, kinds, turns, count)
            for j in range(count):
                precisions[j] = roots[j] * roots[j]
                errors[j] = roots[j] * (lows[j] + places[j] * (highs[j] - lows[j]))
            if weights is not None:
                for j in range(count):
                    precisions[j] *= weights[start + j]
                    errors[j] *= weights[start + j]
            for j in range(count):
                add_terms(cells[j], precisions[j], errors[j], places[j])
            start += count


cdef inline void add_terms(float *sums, float precision, float error, float place) noexcept nogil:
    sums[P] += precision
    sums[P_T] += precision * place
    sums[P_TT] += precision * place * place
    sums[P_E] += error
    sums[P_ET] += error * place


cdef void move(float *places, const float *lows, const float *highs, const float *kinds,
               const float *shifts, Py_ssize_t n) noexcept nogil:
    """The next positions in standardized intervals; a kind of -1 or 1 is open that way."""
    cdef float zero = 0, one = 1, endless = 1e3, tiny = 1e-30
    cdef float reach = 7.5  # standard deviations; the normal functions end a little further
    cdef float a, b, z, quantile
    cdef float[BLOCK] signs, nears, fars, offsets, firsts, masses, shares
    cdef Py_ssize_t j
    # Each loop is short enough for compilers to vectorize.
    for j in range(n):  # mirror into the lower tail, where probabilities keep their precision
        a, b = lows[j] + endless * min(kinds[j], zero), highs[j] + endless * max(kinds[j], zero)
        signs[j] = copysignf(one, -a - b)
        nears[j], fars[j] = max(signs[j] * a, signs[j] * b), min(signs[j] * a, signs[j] * b)
    for j in range(n):
        offsets[j] = max(-reach - nears[j], zero)
    for j in range(n):
        z = signs[j] * (lows[j] + places[j] * (highs[j] - lows[j]))
        shares[j] = normal_cdf(z + offsets[j])
    for j in range(n):
        firsts[j] = normal_cdf(fars[j] + offsets[j])
    for j in range(n):
        masses[j] = normal_cdf(nears[j] + offsets[j]) - firsts[j]
    for j in range(n):
        quantile = shifts[j] - (shares[j] - firsts[j]) / (fabsf(masses[j]) + tiny)
        shares[j] = firsts[j] + (quantile - floorf(quantile)) * masses[j]
    for j in range(n):
        shares[j] = normal_quantile(shares[j]) - offsets[j]
    for j in range(n):
        z = signs[j] * min(max(shares[j], fars[j]), nears[j])
        places[j] = (z - lows[j]) / (highs[j] - lows[j] + tiny)


def latent_values(
    const int[::1] indptr,
    const unsigned char[::1] levels,
    const float[::1] positions,
    const float[:, ::1] edges,
    float[::1] out,
):
    """The value at each position."""
    cdef Py_ssize_t user, j, level, top = edges.shape[1] - 2
    cdef const float *own
    with nogil:
        for user in range(indptr.shape[0] - 1):
            own = &edges[user, 0]
            for j in range(indptr[user], indptr[user + 1]):
                level = min(<Py_ssize_t>levels[j], top)
                out[j] = own[level] + positions[j] * (own[level + 1] - own[level])


def gammas(const float[::1] shapes, const unsigned short[::1] bits, float[::1] out):
    """Standard Gamma draws from random bits, as cubes of normal ones (Wilson and Hilferty 1931).

    Their distribution function is right to .003 for a shape of 3, and to .001 from 10 on.
    """
    cdef Py_ssize_t j, n = out.shape[0]
    cdef float one = 1, half = 0.5, ninth = 1.0 / 9, step = 2.0 ** -16, least = 0.01, variance, root
    if n == 0:
        return
    cdef const float *shape = &shapes[n - 1] - (n - 1)
    cdef const unsigned short *random = &bits[n - 1] - (n - 1)
    cdef float *draw = &out[0]
    with nogil:
        for j in range(n):
            draw[j] = (random[j] + half) * step
        for j in range(n):
            draw[j] = normal_quantile(draw[j])
        for j in range(n):
            variance = ninth / shape[j]
            root = max(one - variance + draw[j] * sqrtf(variance), least)
            draw[j] = shape[j] * root * root * root


def reorder(const float[::1] values, const int[::1] order, float[::1] out):
    """`out[:] = values[order]`, without the wide copy of `order` that NumPy would make."""
    cdef Py_ssize_t j
    with nogil:
        for j in range(order.shape[0]):
            out[j] = values[order[j]]


def expected_ratings(
    const int[::1] users,
    const float[::1] means,
    const float[::1] spreads,
    const float[:, ::1] edges,
    const float[::1] values,
    float[::1] out,
):
    """The mean of `values[level]` when the latent value is Gaussian with `means` and `spreads`."""
    cdef Py_ssize_t n = out.shape[0], block, start, count, j, k
    cdef float[BLOCK] gaps, totals
    cdef float step
    with nogil:
        for block in range((n + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            count = min(<Py_ssize_t>BLOCK, n - start)
            for j in range(count):
                totals[j] = values[0]
            for k in range(1, values.shape[0]):
                step = values[k] - values[k - 1]
                for j in range(count):
                    gaps[j] = (means[start + j] - edges[users[start + j], k]) / spreads[start + j]
                for j in range(count):
                    totals[j] += step * normal_cdf(gaps[j])
            for j in range(count):
                out[start + j] = totals[j]
