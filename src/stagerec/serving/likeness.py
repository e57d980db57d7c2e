"""How alike two items are, on a scale that means the same for every ranker and catalogue."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Codes, Floats, Positions, as_codes, as_floats
from ..core.contract import Ranker

# A wider catalogue is not scanned: its most picked items stand for it.
MOST_SCANNED, N_STANDING_FOR = 16_384, 2048


class Likeness:
    """An item's similarity to others, from 0 for its average to 1 for its nearest item."""

    def __init__(self, ranker: Ranker, item_counts: Codes) -> None:
        self.ranker, self.is_wide = ranker, len(item_counts) > MOST_SCANNED
        self.usual = _most_picked(item_counts) if self.is_wide else np.arange(len(item_counts))

    def to(self, lists: Codes) -> Callable[[Codes], Floats]:
        """A function that takes an item for each list, and gives its likeness to that list."""
        among: Codes | slice = slice(None)
        columns = np.maximum(lists, 0)
        if self.is_wide:  # the usual items come first, as they do when they are all
            listed, places = np.unique(columns.ravel(), return_inverse=True)
            among = as_codes(np.concatenate([self.usual, listed]))
            columns = as_codes(len(self.usual) + places.reshape(lists.shape))

        def measure(items: Codes) -> Floats:
            distinct, rows = np.unique(items, return_inverse=True)  # lists often share an item
            similarities = self.ranker.similarities(distinct, among)
            to_usual = similarities[:, : len(self.usual)]
            average = to_usual.mean(axis=1)
            nearest = to_usual.max(axis=1, where=self.usual != distinct[:, None], initial=-np.inf)
            span = np.maximum(nearest - average, 1e-30)
            above_average = similarities[rows[:, None], columns] - average[rows, None]
            return as_floats(np.minimum(above_average, span[rows, None]) / span[rows, None])

        return measure


def _most_picked(counts: Codes) -> Positions:
    """Of items with equal counts, those with the lower codes."""
    least = np.partition(counts, -N_STANDING_FOR)[-N_STANDING_FOR]
    above, tied = np.flatnonzero(counts > least), np.flatnonzero(counts == least)
    return np.concatenate([above, tied])[:N_STANDING_FOR]
