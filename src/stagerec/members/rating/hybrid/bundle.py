"""The bundle method for regularized risk minimization (Teo et al., 2010)."""

from collections.abc import Callable

import numpy as np

from ...._kernels import planes
from ....core.arrays import Codes, Doubles, Floats

# Given some of the problems and a point for each, their losses and subgradients.
Oracle = Callable[[Codes, Floats], tuple[Doubles, Floats]]

FIRST_REACH, LEAST_REACH = 0.1, 0.01  # shares of the way to the model's minimum
GROW, SHRINK = 1.5, 0.5  # that share, after a step that improves and one that does not
INNER_ACCURACY = 20  # the model is minimized this many times as closely as it fits the loss


def minimize(
    oracle: Oracle, start: Floats, tolerance: float, max_steps: int, capacity: int = 20
) -> Floats:
    """Minimize `loss(w) + |w|^2 / 2` for independent convex losses, one per row of `start`.

    Tangents, at most `capacity` of them, bound each loss from below. A problem is finished when
    its best point is within the share `tolerance` of that bound.
    """
    n, d = start.shape
    slopes = np.empty((n, capacity, d), np.float32)
    heights, shares = np.zeros((2, n, capacity))
    gram = np.empty((n, capacity, capacity))
    best, lowest = start.copy(), np.full(n, np.inf)
    reach, gaps = np.full(n, FIRST_REACH / GROW, np.float32), np.zeros(n)
    active, points = np.arange(n, dtype=np.int32), start

    for step in range(max_steps):
        losses, gradients = oracle(active, points)
        objectives = losses + np.einsum("ij,ij->i", points, points) / 2
        better = objectives < lowest[active]
        best[active[better]], lowest[active[better]] = points[better], objectives[better]

        minima, bounds = np.empty_like(points), np.empty(len(active))
        bundle = slopes, heights, gram, shares
        planes.add_planes(
            active, step, points, losses, gradients, gaps / INNER_ACCURACY, *bundle, minima, bounds
        )
        gaps = lowest[active] - bounds
        left = gaps > tolerance * np.abs(lowest[active])
        if not left.any():
            break
        # The model's minimum overshoots far while tangents are few. A point on the way there
        # either improves on the best one or cuts that minimum off.
        reach = np.clip(reach * np.where(better, GROW, SHRINK), LEAST_REACH, 1, dtype=np.float32)
        active, gaps, reach = active[left], gaps[left], reach[left]
        points = best[active] + reach[:, None] * (minima[left] - best[active])
    return best
