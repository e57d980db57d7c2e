"""The least rating that counts as liking an item."""

import numpy as np

from .arrays import Doubles
from .parsing.unrated import MIN_ROWS

TOP_QUARTER = 0.75
TRIMMED_SHARE = 0.001
MIN_ROWS_FOR_FOOT = 100  # in fewer, a lone lowest rating is more likely a rare one than a slip
LEAST_LIKED_SHARE = 0.02


def liked_rating(ordered: Doubles, ends: tuple[float, float] | None) -> float:
    """Where the top quarter of the scale starts, so 4 on 1 to 5, given ratings in rising order.

    Without declared `ends`, they are those of the ratings less the most extreme thousandth, so no
    outlier sets them. If hardly any rating gets that high, as among counts, the top quarter of
    the ratings themselves is taken.
    """
    n = len(ordered)
    if n < MIN_ROWS:
        return top_quarter(*(ends or (ordered[0], ordered[-1])))
    n_trimmed = int(np.ceil(TRIMMED_SHARE * n))
    trimmed = ordered[n_trimmed if n >= MIN_ROWS_FOR_FOOT else 0], ordered[-1 - n_trimmed]
    for low, high in filter(None, (ends, trimmed)):
        liked = top_quarter(low, high)
        if n - np.searchsorted(ordered, liked) > max(LEAST_LIKED_SHARE * n, 1):
            return liked
    return float(ordered[int(TOP_QUARTER * n)])


def top_quarter(low: float, high: float) -> float:
    return float(low + TOP_QUARTER * (high - low))
