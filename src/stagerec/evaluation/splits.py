"""Ways to divide ratings or a log into a training part and a test part."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Real

import numpy as np
import pandas as pd

from ..core.arrays import Codes, Doubles, Mask, Positions
from ..core.checks import check_counts
from ..core.inputs.interactions import InteractionsLike
from ..core.inputs.ratings import Ratings, RatingsLike, Split, as_ratings, split_rows
from .data import Data, Parts, as_data

_MIN_TEST_RATINGS = 10  # per user, so that NDCG@10 has a full list


def random_split(
    ratings: InteractionsLike, test_size: float = 0.2, random_state: int | None = 0
) -> Parts:
    """Return (train, test), where test is a random share `test_size` of the pairs.

    All events of a user with an item stay together.
    """
    data = as_data(ratings)
    pairs = _pair_numbers(data)
    return split_rows(data, _draw(pairs.max() + 1, test_size, random_state)[pairs])


def kfold_splits(
    ratings: InteractionsLike, n_splits: int = 5, random_state: int | None = 0
) -> Iterator[Parts]:
    """Yield `n_splits` pairs (train, test) that test each pair of a user and an item once."""
    data = as_data(ratings)
    check_counts(n_splits=n_splits)
    pairs = _pair_numbers(data)
    if not 2 <= n_splits <= pairs.max() + 1:
        raise ValueError(f"n_splits must be from 2 to the number of {data.noun}, got {n_splits}")
    folds = np.random.default_rng(random_state).permutation(pairs.max() + 1)[pairs] % n_splits
    return (split_rows(data, folds == fold) for fold in range(n_splits))


def time_split(ratings: InteractionsLike, test_size: float = 0.2) -> Parts:
    """Return (train, test), where test is the latest rows. Equal times stay together."""
    data = as_data(ratings)
    times = times_of(data)
    first = np.sort(times)[-_test_count(len(data), test_size)]
    # If the earliest time reaches into the test share, it is still needed for training.
    return split_rows(data, times >= first if first > times.min() else times > first)


def rolling_splits(
    events: InteractionsLike, n_splits: int = 3, test_size: float = 0.1
) -> Iterator[Parts]:
    """Yield (train, test) for `n_splits` periods in a row, of which the last ends the data.

    Each period holds a share `test_size` of the rows, and its train is all that came before it.
    Equal times stay together.
    """
    data = as_data(events)
    check_counts(n_splits=n_splits)
    times, size = times_of(data), _test_count(len(data), test_size)
    if n_splits * size >= len(data):
        raise ValueError(f"{n_splits} periods of {test_size:g} each leave nothing to train on")
    starts = np.sort(times)[-size * np.arange(n_splits, 0, -1)]
    if (np.diff(starts, prepend=times.min()) == 0).any():
        raise ValueError(f"too many rows have equal times for {n_splits} periods of {test_size:g}")
    periods = np.searchsorted(starts, times, "right") - 1
    return ((data.take(periods < k), data.take(periods == k)) for k in range(n_splits))


def cold_user_split(
    ratings: InteractionsLike, test_size: float = 0.2, random_state: int | None = 0
) -> Parts:
    """Return (train, test), where test is all rows of a random share of the users."""
    data = as_data(ratings)
    return split_rows(data, _draw(data.n_users, test_size, random_state)[data.user_codes])


def cold_item_split(
    ratings: InteractionsLike, test_size: float = 0.2, random_state: int | None = 0
) -> Parts:
    """Return (train, test), where test is all rows of a random share of the items."""
    data = as_data(ratings)
    return split_rows(data, _draw(data.n_items, test_size, random_state)[data.item_codes])


def weak_split(
    ratings: RatingsLike, n_train: int, random_state: int | None = 0, inverted: bool = False
) -> Split:
    """Return (train, test) for weak generalization (Weimer et al., 2008).

    Train has `n_train` random ratings of each user, and test the rest. Users with fewer than
    ``n_train + 10`` ratings are left out. `inverted` swaps the two parts.
    """
    ratings = as_ratings(ratings)
    check_counts(n_train=n_train)
    needed = n_train + _MIN_TEST_RATINGS
    ratings = _with_at_least(ratings, ratings.user_codes, needed, "user")
    return split_rows(ratings, (_shuffled_places(ratings, random_state) >= n_train) != inverted)


def strong_split(
    ratings: RatingsLike,
    n_train: int,
    random_state: int | None = 0,
    *,
    n_test_users: int = 100,
    min_item_ratings: int = 50,
) -> tuple[Ratings, Ratings, Ratings]:
    """Return (train, revealed, test) for strong generalization (Weimer et al., 2008).

    Items with fewer than `min_item_ratings` ratings are left out, and the `n_test_users` most
    active users are kept out of train. Revealed has `n_train` random ratings of each of them, to
    fold in, and test has the rest.
    """
    ratings = as_ratings(ratings)
    check_counts(n_train=n_train, n_test_users=n_test_users, min_item_ratings=min_item_ratings)
    ratings = _with_at_least(ratings, ratings.item_codes, min_item_ratings, "item")
    train, held = split_rows(ratings, _most_active(ratings.user_codes, n_test_users))
    return train, *split_rows(held, _shuffled_places(held, random_state) >= n_train)


def subsample_active(
    ratings: RatingsLike, n_users: int, n_items: int, density: float, random_state: int | None = 0
) -> Ratings:
    """Random ratings among the most active users and items, filling `density` of that block."""
    ratings = as_ratings(ratings)
    check_counts(n_users=n_users, n_items=n_items)
    if n_users > ratings.n_users or n_items > ratings.n_items:
        raise ValueError(f"cannot take {n_users} users and {n_items} items from {ratings}")
    rows = np.flatnonzero(
        _most_active(ratings.user_codes, n_users) & _most_active(ratings.item_codes, n_items)
    )
    full = len(rows) / (n_users * n_items)
    if not 0 < density <= full:
        raise ValueError(f"density must be above 0 and at most the block's {full:g}, got {density}")
    size = round(density * n_users * n_items)
    return ratings.take(np.sort(np.random.default_rng(random_state).choice(rows, size, False)))


def times_of(data: Data) -> Doubles:
    if data.timestamps is None:
        raise ValueError("a split by time needs timestamps")
    return data.timestamps


def check_share(test_size: float) -> None:
    if not isinstance(test_size, Real) or not 0 < test_size < 1:
        raise ValueError(f"test_size must be between 0 and 1, got {test_size!r}")


def _pair_numbers(data: Data) -> Positions:
    """Numbers the pairs in the order of their first rows."""
    if isinstance(data, Ratings):
        return np.arange(len(data))
    return pd.factorize(data.user_codes.astype(np.int64) << 32 | data.item_codes)[0]


def _test_count(n: int, test_size: float) -> int:
    check_share(test_size)
    return max(1, int(n * test_size + 1e-6))  # 100 * 0.29 is just below 29


def _draw(n: int, test_size: float, random_state: int | None) -> Mask:
    drawn = np.zeros(n, bool)
    drawn[np.random.default_rng(random_state).permutation(n)[: _test_count(n, test_size)]] = True
    return drawn


def _with_at_least(ratings: Ratings, codes: Codes, count: int, what: str) -> Ratings:
    enough = np.bincount(codes) >= count
    if not enough.any():
        raise ValueError(f"no {what} has the {count} ratings that this split needs")
    return ratings.take(enough[codes])


def _most_active(codes: Codes, count: int) -> Mask:
    """Which rows have one of the `count` most frequent codes."""
    return np.isin(codes, np.argsort(-np.bincount(codes), kind="stable")[:count])


def _shuffled_places(ratings: Ratings, random_state: int | None) -> Positions:
    """The place of each row in a random order of its user's ratings, whatever the row order."""
    order = np.lexsort((ratings.item_codes, ratings.user_codes))
    users = ratings.user_codes[order]
    order = order[np.lexsort((np.random.default_rng(random_state).random(len(order)), users))]
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(users, users)
    return places
