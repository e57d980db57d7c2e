"""Softmax losses over lists of items."""

from libc.math cimport sqrtf

from stagerec._kernels.special cimport decay
from stagerec._kernels.vector cimport largest_of, sum_of


cdef inline float relative_odds(const float *scores, Py_ssize_t n, float top,
                                float *odds) noexcept nogil:
    """Write `exp(scores - top)` to `odds`, and return their sum. No score may exceed `top`."""
    cdef Py_ssize_t j
    for j in range(n):
        odds[j] = decay(scores[j] - top)
    return sum_of(odds, n)


def softmax_loss(
    const int[::1] starts,
    const float[::1] scores,
    const int[::1] first_hits,
    const int[::1] hits,
    const float[::1] gains,
    float usual_chance,
    float[::1] chances,
    float[::1] gradients,
    float[::1] curvatures,
    float[::1] losses,
):
    """For the lists between `starts`: each row's p and derivatives, and each list's loss.

    The answers of list k are the rows `hits[first_hits[k]:first_hits[k + 1]]`, with `gains`. One
    pulls with `gain * (p / usual_chance)^(1/4)`, and its loss is `4 (gain - pull)`. `gradients`
    are minus the first derivatives.
    """
    cdef Py_ssize_t k, j, h, start, n
    cdef const float *source
    cdef float *p
    cdef float *gradient
    cdef float *curvature
    cdef float scale, pull, total
    if not scores.shape[0] == chances.shape[0] == gradients.shape[0] == curvatures.shape[0]:
        raise ValueError("the arrays do not match")
    with nogil:
        for k in range(starts.shape[0] - 1):
            start, n = starts[k], min(starts[k + 1], scores.shape[0]) - starts[k]
            source, p = &scores[start], &chances[start]
            gradient, curvature = &gradients[start], &curvatures[start]
            scale = 1 / relative_odds(source, n, largest_of(source, n, source[0]), p)
            total = losses[k] = 0
            for h in range(first_hits[k], first_hits[k + 1]):
                pull = gains[h] * sqrtf(sqrtf(chances[hits[h]] * scale / usual_chance))
                total += pull
                losses[k] += 4 * (gains[h] - pull)
            for j in range(n):
                p[j] *= scale
                curvature[j] = total * p[j]
                gradient[j] = -total * p[j]
            for h in range(first_hits[k], first_hits[k + 1]):
                gradients[hits[h]] += gains[h] * sqrtf(sqrtf(chances[hits[h]] / usual_chance))


def sampled_softmax(const float[::1] targets, float[:, ::1] negatives, float[:] misses):
    """Turn the logits of each row's negatives into their chances beside the target's logit.

    `misses` gets their sum, which is 1 less the target's chance.
    """
    cdef Py_ssize_t row, j, n = negatives.shape[1]
    cdef float top, total, scale
    cdef float *odds
    with nogil:
        for row in range(negatives.shape[0]):
            odds = &negatives[row, 0]
            top = largest_of(odds, n, targets[row])
            total = relative_odds(odds, n, top, odds)
            scale = 1 / (total + decay(targets[row] - top))
            misses[row] = total * scale
            for j in range(n):
                odds[j] *= scale
