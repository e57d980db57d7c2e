"""Splits that hold out a part of every user's history."""

from __future__ import annotations

from typing import Literal

import numpy as np

from ..core.arrays import Array, Positions
from ..core.checks import check_counts
from ..core.inputs.interactions import InteractionsLike
from ..core.inputs.ratings import split_rows
from .data import Parts, are_picks, as_data
from .splits import check_share, times_of


def last_split(
    events: InteractionsLike,
    n: int = 1,
    by: Literal["basket", "event"] = "basket",
    random_state: int | None = 0,
) -> Parts:
    """Return (train, test), where test is each user's last `n` baskets, or events.

    A basket is all that a user did at one time. Events of one basket are put in a random order.
    Users who have no more than `n` stay whole in train. Returns count as neither basket nor
    event, and go to the part that their time falls in.
    """
    data = as_data(events)
    check_counts(n=n)
    if by not in ("basket", "event"):
        raise ValueError(f"by must be 'basket' or 'event', got {by!r}")
    times, picks = times_of(data), are_picks(data)
    users = data.user_codes[picks]
    keys: list[Array] = [-times[picks]]
    if by == "event":
        keys.append(_shuffled_pairs(users, data.item_codes[picks], random_state))
    places, counts = _places(users, *keys)
    tested = np.zeros(len(data), bool)
    tested[picks] = (places < n) & (counts > n)
    if not tested.any():
        raise ValueError(f"no user has the {n + 1} {by}s that this split needs")
    start = np.full(data.n_users, np.inf)
    np.minimum.at(start, data.user_codes[tested], times[tested])
    return split_rows(data, tested | (~picks & (times >= start[data.user_codes])))


def per_user_split(
    events: InteractionsLike, test_size: float = 0.2, random_state: int | None = 0
) -> Parts:
    """Return (train, test), where test is a random share of each user's items.

    A user gives up at least one item and keeps at least one. All events of a pair stay together.
    """
    data = as_data(events)
    check_share(test_size)
    pairs = _shuffled_pairs(data.user_codes, data.item_codes, random_state)
    places, counts = _places(data.user_codes, pairs)
    n_tested = np.minimum(np.maximum(np.floor(counts * test_size + 0.5), 1), counts - 1)
    return split_rows(data, places < n_tested)


def _shuffled_pairs(users: Positions, items: Positions, random_state: int | None) -> Positions:
    """A random number for each row, which is that of its pair whatever the row order."""
    cells = users.astype(np.int64) << 32 | items
    distinct, pairs = np.unique(cells, return_inverse=True)
    return np.random.default_rng(random_state).permutation(len(distinct))[pairs]


def _places(users: Positions, *keys: Array) -> tuple[Positions, Positions]:
    """For each row, the place of its keys among its user's distinct keys, and their number."""
    order = np.lexsort([*keys[::-1], users])
    is_new = np.zeros(len(order), bool)
    for key in (users, *keys):
        is_new[1:] |= np.diff(key[order]) != 0
    steps = np.cumsum(is_new)
    counts = np.bincount(users)
    ends = np.cumsum(counts)
    first, last = steps[ends - np.maximum(counts, 1)][users], steps[ends - 1][users]
    places = np.empty_like(steps)
    places[order] = steps
    return places - first, last - first + 1
