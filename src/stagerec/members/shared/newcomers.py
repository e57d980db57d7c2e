"""Which of the known users, or items, an unknown one is likely to resemble."""

from ...core.arrays import Doubles
from ...core.dataset import Batch

NEWCOMER_SHARE = 0.02  # of future ratings, assumed to go to typical users or items not yet seen


def newcomer_weights(batch: Batch) -> Doubles:
    """An unseen row is a typical newcomer, or as rare as those seen once (Good and Turing)."""
    weights: Doubles = batch.ratings.sums() * (NEWCOMER_SHARE + (batch.seen.counts == 1))
    return weights
