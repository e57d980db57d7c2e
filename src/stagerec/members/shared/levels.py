"""The levels of a rating scale, such as its five stars."""

import numpy as np
import pandas as pd

from ...core.arrays import Array, Floats, Positions, as_floats
from ...core.rows import Rows
from ...core.scale import Scale

MAX_LEVELS = 21  # 0 to 10 in halves, or 0 to 100 in fives


def find_levels(ratings: Rows) -> Floats | None:
    """The values that ratings take, ascending, or None if they are too many to be levels."""
    values = ratings.values if ratings.weights is None else ratings.values[ratings.weights > 0]
    distinct = pd.unique(values)
    return as_floats(np.sort(distinct)) if len(distinct) <= MAX_LEVELS else None


def nearest_levels(levels: Floats, values: Floats) -> Positions:
    """The position of the level nearest to each value."""
    return np.searchsorted((levels[:-1] + levels[1:]) / 2, values)


def level_counts(ratings: Rows, levels: Positions, n_levels: int) -> Floats:
    """The weight of each row's ratings at each level, given the level of each."""
    cells = ratings.owners().astype(np.int64) * n_levels + levels
    counts = np.bincount(cells, ratings.weights, len(ratings) * n_levels)
    return as_floats(counts.reshape(-1, n_levels))


def level_labels(levels: Floats, scale: Scale) -> Array:
    """The levels as users wrote them, without the rounding that standardizing added."""
    size = max(float(np.abs(levels).max()), 1) * scale.spread
    labels = scale.restore(levels).round(5 - int(np.ceil(np.log10(size)))) + 0.0
    is_whole = (labels % 1 == 0).all() and np.abs(labels).max() < 2**53
    return labels.astype(np.int64) if is_whole else labels
