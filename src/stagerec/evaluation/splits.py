"""Ways to divide ratings into a training part and a test part."""

from collections.abc import Iterator
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from ..core.checks import check_counts
from ..core.ratings import Ratings, RatingsLike, Split, as_ratings, split_rows

_MIN_TEST_RATINGS = 10  # per user, so that NDCG@10 has a full list


def random_split(
    ratings: RatingsLike, test_size: float = 0.2, random_state: int | None = 0
) -> Split:
    """Return (train, test), where test is a random share `test_size` of the rows."""
    ratings = as_ratings(ratings)
    return split_rows(ratings, _draw(len(ratings), test_size, random_state))


def kfold_splits(
    ratings: RatingsLike, n_splits: int = 5, random_state: int | None = 0
) -> Iterator[Split]:
    """Yield `n_splits` pairs (train, test) that test each rating once."""
    ratings = as_ratings(ratings)
    check_counts(n_splits=n_splits)
    if not 2 <= n_splits <= len(ratings):
        raise ValueError(f"n_splits must be from 2 to the number of ratings, got {n_splits}")
    folds = np.random.default_rng(random_state).permutation(len(ratings)) % n_splits
    return (split_rows(ratings, folds == fold) for fold in range(n_splits))


def time_split(ratings: RatingsLike, test_size: float = 0.2) -> Split:
    """Return (train, test), where test is the latest ratings. Equal times stay together."""
    ratings = as_ratings(ratings)
    if (times := ratings.timestamps) is None:
        raise ValueError("a split by time needs timestamps")
    first = np.sort(times)[-_test_count(len(ratings), test_size)]
    return split_rows(ratings, times >= first if first > times.min() else times > first)


def cold_user_split(
    ratings: RatingsLike, test_size: float = 0.2, random_state: int | None = 0
) -> Split:
    """Return (train, test), where test is all ratings by a random share of the users."""
    ratings = as_ratings(ratings)
    return split_rows(ratings, _draw(ratings.n_users, test_size, random_state)[ratings.user_codes])


def cold_item_split(
    ratings: RatingsLike, test_size: float = 0.2, random_state: int | None = 0
) -> Split:
    """Return (train, test), where test is all ratings of a random share of the items."""
    ratings = as_ratings(ratings)
    return split_rows(ratings, _draw(ratings.n_items, test_size, random_state)[ratings.item_codes])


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


def _test_count(n: int, test_size: float) -> int:
    if not isinstance(test_size, Real) or not 0 < test_size < 1:
        raise ValueError(f"test_size must be between 0 and 1, got {test_size!r}")
    return max(1, int(n * test_size + 1e-6))  # 100 * 0.29 is just below 29


def _draw(n: int, test_size: float, random_state: int | None) -> NDArray[np.bool_]:
    drawn = np.zeros(n, bool)
    drawn[np.random.default_rng(random_state).permutation(n)[: _test_count(n, test_size)]] = True
    return drawn


def _with_at_least(ratings: Ratings, codes: NDArray[np.int32], count: int, what: str) -> Ratings:
    enough = np.bincount(codes) >= count
    if not enough.any():
        raise ValueError(f"no {what} has the {count} ratings that this split needs")
    return ratings.take(enough[codes])


def _most_active(codes: NDArray[np.int32], count: int) -> NDArray[np.bool_]:
    """Which rows have one of the `count` most frequent codes."""
    return np.isin(codes, np.argsort(-np.bincount(codes), kind="stable")[:count])


def _shuffled_places(ratings: Ratings, random_state: int | None) -> NDArray[np.intp]:
    """The place of each row in a random order of its user's ratings, whatever the row order."""
    order = np.lexsort((ratings.item_codes, ratings.user_codes))
    users = ratings.user_codes[order]
    order = order[np.lexsort((np.random.default_rng(random_state).random(len(order)), users))]
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(users, users)
    return places
