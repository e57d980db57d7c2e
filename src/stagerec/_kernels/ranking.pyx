"""Ranking losses and their subgradients, for rows whose entries are sorted best label first."""

import numpy as np

from libc.math cimport INFINITY, log2, pow


cdef int *by_falling_score(const float *scores, int m, int *order, int *spare) noexcept nogil:
    """Merge sort of 0 .. m - 1. Returns whichever of the two arrays holds the result."""
    cdef Py_ssize_t width = 1, start, middle, stop, left, right, k
    cdef bint from_right
    for k in range(m):
        order[k] = k
    while width < m:
        start = 0
        while start < m:
            middle, stop = min(start + width, m), min(start + 2 * width, m)
            left, right = start, middle
            for k in range(start, stop):
                if left < middle and right < stop:
                    from_right = scores[order[right]] > scores[order[left]]
                else:
                    from_right = right < stop
                spare[k] = order[right if from_right else left]
                right += from_right
                left += 1 - from_right
            start = stop
        order, spare = spare, order
        width *= 2
    return order


def ordinal(
    const int[::1] indptr,
    const float[::1] labels,
    const float[::1] weights,
    const float[::1] scores,
    double[::1] losses,
    double[::1] pairs,
    float[::1] gradient,
):
    """Each row's sum over y_u > y_v of `w_u w_v (y_u - y_v) max(0, 1 - f_u + f_v)`.

    `pairs` receives the sum of `w_u w_v` alone. A row of m entries costs O(m log m).
    """
    cdef Py_ssize_t row, start, last, size = np.diff(indptr).max(initial=0) + 1
    cdef int[:, ::1] places = np.empty((3, size), np.intc)
    cdef double[::1] tree = np.empty(2 * size)
    cdef int *levels = &places[0, 0]
    cdef int *order
    cdef int m, j, n_levels, side
    cdef double above, seen
    with nogil:
        for row in range(indptr.shape[0] - 1):
            start, last = indptr[row], indptr[row + 1] - 1
            m, n_levels = last + 1 - start, 0
            losses[row] = pairs[row] = above = seen = 0
            for j in range(m):
                if j == 0 or labels[start + j] < labels[start + j - 1]:
                    n_levels, above = n_levels + 1, seen
                levels[j] = n_levels
                seen += weights[start + j]
                pairs[row] += weights[start + j] * above
                gradient[start + j] = 0
            if n_levels < 2:
                continue
            order = by_falling_score(&scores[start], m, &places[1, 0], &places[2, 0])
            for side in range(2):
                losses[row] += sweep(2 * side - 1, m, order, levels, n_levels, &labels[start],
                                     &weights[start], &scores[start], &tree[0], &gradient[start])


cdef double sweep(int sign, int m, const int *order, const int *levels, int n_levels,
                  const float *labels, const float *weights, const float *scores, double *tree,
                  float *gradient) noexcept nogil:
    """Charge each entry for the pairs within the margin in which it is the better (`sign` -1)
    or the worse (+1), and return that side's part of the loss.

    `tree` is a Fenwick tree over levels of the partners' weights and weighted labels.
    """
    cdef int k, entry, partner, node, added = 0
    cdef double weight, label_sum, cost, loss = 0
    for node in range(2 * n_levels + 2):
        tree[node] = 0
    for k in range(m):
        entry = order[k if sign < 0 else m - 1 - k]
        while added < m:
            partner = order[added if sign < 0 else m - 1 - added]
            if sign * (<double>scores[partner] - scores[entry]) >= 1:
                break
            node = levels[partner] if sign > 0 else n_levels + 1 - levels[partner]
            while node <= n_levels:
                tree[2 * node] += weights[partner]
                tree[2 * node + 1] += <double>weights[partner] * labels[partner]
                node += node & -node
            added += 1
        weight = label_sum = 0
        node = levels[entry] - 1 if sign > 0 else n_levels - levels[entry]
        while node > 0:
            weight += tree[2 * node]
            label_sum += tree[2 * node + 1]
            node -= node & -node
        cost = sign * weights[entry] * (label_sum - weight * labels[entry])
        gradient[entry] += sign * cost
        loss += cost * (0.5 + sign * <double>scores[entry])
    return loss


cdef struct Assignment:
    # Position t and item j cost `discount[t] * gain[j] - decay[t] * score[j]`.
    int size
    double *discount
    double *decay
    double *gain
    double *score
    double *price  # the dual variable of each item
    double *distance
    int *item_at
    int *position_of  # -1 while the item is free
    int *reached_from
    int *waiting


def ndcg(
    const int[::1] indptr,
    const float[::1] gains,
    const float[::1] scores,
    int cutoff,
    int longest,
    double[::1] losses,
    float[::1] gradient,
):
    """Each row's structured upper bound on 1 - NDCG at `cutoff`.

    A row of more than `longest` entries is dealt out into shorter lists, whose losses are
    averaged. A list of m entries costs O(cutoff m^2).
    """
    if cutoff < 1 or longest < 1:
        raise ValueError("cutoff and longest must be at least 1")
    cdef double[:, ::1] reals = np.zeros((7, longest))
    cdef int[:, ::1] places = np.empty((6, longest), np.intc)
    cdef float[::1] listed = np.empty(longest, np.float32)
    cdef Assignment a = Assignment(
        0, &reals[0, 0], &reals[1, 0], &reals[2, 0], &reals[3, 0], &reals[4, 0], &reals[5, 0],
        &places[0, 0], &places[1, 0], &places[2, 0], &places[3, 0],
    )
    cdef double *tied_decay = &reals[6, 0]
    cdef int *order
    cdef Py_ssize_t row, first, step
    cdef int t, j, m, tie
    cdef double ideal, loss, slope
    with nogil:
        for t in range(longest):
            a.discount[t] = 1 / log2(t + 2) if t < cutoff else 0
            a.decay[t] = pow(t + 1, -0.25)
        for row in range(indptr.shape[0] - 1):
            losses[row] = 0
            step = (indptr[row + 1] - indptr[row] + longest - 1) // longest
            for first in range(indptr[row], indptr[row] + step):
                a.size = m = (indptr[row + 1] - first + step - 1) // step
                ideal, slope, tie = 0, 0, 0
                for t in range(m):
                    listed[t] = scores[first + t * step]
                    gradient[first + t * step] = 0
                    ideal += a.discount[t] * gains[first + t * step]
                    # Equal gains share their positions, so no order among them is preferred.
                    slope += a.decay[t]
                    if t == m - 1 or gains[first + (t + 1) * step] < gains[first + t * step]:
                        for j in range(tie, t + 1):
                            tied_decay[j] = slope / (t + 1 - tie)
                        slope, tie = 0, t + 1
                if ideal <= 0:
                    continue
                order = by_falling_score(&listed[0], m, &places[4, 0], &places[5, 0])
                for j in range(m):
                    a.gain[j] = gains[first + order[j] * step] / ideal
                    a.score[j] = listed[order[j]]
                assign(&a, min(cutoff, m))
                loss = 1
                for t in range(m):
                    j = a.item_at[t]
                    slope = a.decay[t] - tied_decay[order[j]]
                    loss += slope * a.score[j] - a.discount[t] * a.gain[j]
                    gradient[first + order[j] * step] = slope / step
                losses[row] += loss / step


cdef void assign(Assignment *a, int top) noexcept nogil:
    """The cheapest assignment of items, given by falling score, to positions.

    Below the `top` positions gains do not count, so the order by score is optimal there, with
    known prices. Only the top positions need a shortest augmenting path each.
    """
    cdef int t
    a.price[0] = 0
    for t in range(a.size):
        a.item_at[t] = t
        a.position_of[t] = t if t >= top else -1
        if t:
            a.price[t] = a.price[t - 1] + a.decay[t] * (a.score[t - 1] - a.score[t])
    for t in range(top - 1, -1, -1):
        augment(a, t)


cdef void augment(Assignment *a, int source) noexcept nogil:
    """Give position `source` an item, by Dijkstra's search as in Jonker and Volgenant (1987)."""
    cdef int j, k, nearest = 0, item = 0, t = source, n_waiting = a.size
    cdef double base = 0, lowest = 0, through
    for j in range(a.size):
        a.waiting[j], a.distance[j], a.reached_from[j] = j, INFINITY, source
    while t >= 0:
        lowest, nearest = INFINITY, 0
        for k in range(n_waiting):
            j = a.waiting[k]
            through = base + reduced_cost(a, t, j)
            if through < a.distance[j]:
                a.distance[j], a.reached_from[j] = through, t
            if a.distance[j] < lowest:
                lowest, nearest = a.distance[j], k
        n_waiting -= 1
        item = a.waiting[nearest]
        a.waiting[nearest], a.waiting[n_waiting] = a.waiting[n_waiting], item
        t = a.position_of[item]
        if t >= 0:
            base = lowest - reduced_cost(a, t, item)
    for k in range(n_waiting, a.size):
        a.price[a.waiting[k]] += a.distance[a.waiting[k]] - lowest
    while t != source:
        t = a.position_of[item] = a.reached_from[item]
        item, a.item_at[t] = a.item_at[t], item


cdef inline double reduced_cost(const Assignment *a, int t, int j) noexcept nogil:
    return a.discount[t] * a.gain[j] - a.decay[t] * a.score[j] - a.price[j]
