"""Which of the known users, or items, an unknown one is likely to resemble."""

from ...core.arrays import Doubles
from ...core.rows import Rows

NEWCOMER_SHARE = 0.02  # of future ratings, assumed to go to typical users or items not yet seen


def newcomer_weights(ratings: Rows) -> Doubles:
    """An unseen row is a typical newcomer, or as rare as those seen once (Good and Turing)."""
    weights: Doubles = ratings.sums() * (NEWCOMER_SHARE + (ratings.counts == 1))
    return weights
