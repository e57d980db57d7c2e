"""The levels of a rating scale, such as its five stars."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.arrays import Array, Doubles, Floats, as_floats
from ...core.rows import Rows
from ...core.runtime.threads import costed_ranges, run
from ...core.scale import Scale

MAX_LEVELS = 21  # 0 to 10 in halves, or 0 to 100 in fives
SURE_DIGITS = 5  # of a rating that has been standardized in single precision
COUNTED_PER_TASK = 1 << 17

Levels = NDArray[np.uint8]  # positions among the levels


def find_levels(ratings: Rows) -> Floats | None:
    """The values that ratings take, ascending, or None if they are too many to be levels."""
    values = ratings.values if ratings.weights is None else ratings.values[ratings.weights > 0]
    distinct = pd.unique(values)
    return as_floats(np.sort(distinct)) if len(distinct) <= MAX_LEVELS else None


def nearest_levels(levels: Floats, values: Floats) -> Levels:
    """The position of the level nearest to each value."""
    positions = np.zeros(len(values), np.uint8)
    for middle in (levels[:-1] + levels[1:]) / 2:  # so few that this beats a binary search
        positions += values > middle
    return positions


def level_counts(ratings: Rows, levels: Levels, n_levels: int) -> Floats:
    """The weight of each row's ratings at each level, given the level of each."""
    counts = np.empty((len(ratings), n_levels), np.float32)

    def count(rows: slice) -> None:
        entries, out = slice(*ratings.span(rows)[[0, -1]]), counts[rows].ravel()
        cells = np.repeat(np.arange(0, len(out), n_levels), ratings.counts[rows]) + levels[entries]
        weights = None if ratings.weights is None else ratings.weights[entries]
        out[:] = np.bincount(cells, weights, len(out))

    run(count, costed_ranges(ratings.counts + n_levels, COUNTED_PER_TASK))
    return counts


def as_written(values: Floats, scale: Scale) -> Doubles:
    """Standardized ratings as users wrote them, without the noise of single precision."""
    # That noise grows with the distance from the mean.
    distances = np.maximum(np.abs(values, dtype=np.float64), 1e-3) * scale.spread
    ratings, decimals = scale.restore(values), SURE_DIGITS - np.ceil(np.log10(distances))
    for n in np.unique(decimals):
        ratings[decimals == n] = ratings[decimals == n].round(int(n))
    return ratings + 0.0  # the sum turns -0.0 into 0.0


def level_labels(levels: Floats, scale: Scale) -> Array:
    """The levels as users wrote them, and as integers if all are whole."""
    labels = as_written(levels, scale)
    is_whole = (labels % 1 == 0).all() and np.abs(labels).max() < 2**53
    return labels.astype(np.int64) if is_whole else labels
