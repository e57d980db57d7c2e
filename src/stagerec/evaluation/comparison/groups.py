"""The groups of test rows that are shown apart."""

from itertools import pairwise

import numpy as np

from ...core.arrays import Codes, Mask
from ..training import Training

ALL = "all"
USER_GROUPS = (ALL, "warm users", "cold users")
MAIN_GROUPS = (*USER_GROUPS, "head items", "tail items", "cold items")
HEAD_SHARE = 0.2  # of the training items, from the most picked
_EDGES = (0, 1, 3, 10, 30, 100, 300, 1000)
BANDS = ("0", *(f"{low}-{high - 1}" for low, high in pairwise(_EDGES[1:])), f"{_EDGES[-1]}+")


def band_group(side: str, band: str) -> str:
    """The name of the users, or items, that have this many training picks."""
    return f"{side}s with {band}"


GROUPS = (*MAIN_GROUPS, *(band_group(side, x) for side in ("user", "item") for x in BANDS))


def groups_of(training: Training, users: Codes, items: Codes) -> dict[str, Mask]:
    """For each group that has any, which of these rows belong to it."""
    picks = training.picks
    popularity = picks.column_counts()
    user_counts, item_counts = picks.counts[users], popularity[items]
    least_head = np.quantile(np.r_[popularity[popularity > 0], 1], 1 - HEAD_SHARE, method="higher")
    groups = {
        ALL: np.ones(len(users), bool),
        "warm users": user_counts > 0,
        "cold users": user_counts == 0,
        "head items": item_counts >= least_head,
        "tail items": (item_counts > 0) & (item_counts < least_head),
        "cold items": item_counts == 0,
    }
    for side, counts in (("user", user_counts), ("item", item_counts)):
        bands = np.searchsorted(_EDGES, counts, "right") - 1
        groups |= {band_group(side, band): bands == k for k, band in enumerate(BANDS)}
    return {name: rows for name, rows in groups.items() if rows.any()}
