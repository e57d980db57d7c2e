"""The training and test parts of a comparison, and the words that describe them."""

from collections.abc import Callable, Iterable

import numpy as np

from ...core.inputs.interactions import InteractionsLike
from .. import splits
from ..data import Data, Parts, as_data
from ..user_splits import last_split, per_user_split

Pair = tuple[InteractionsLike, InteractionsLike]
SplitLike = str | Callable[[Data], Pair | Iterable[Pair]]
SAME_START_SHARE = 0.9  # of the users; when more start at one time, times are mere positions

SPLITS = {
    "time": "the latest {share:.0%} of the {noun}",
    "rolling": "{n} periods in a row, each with {share:.0%} of the {noun} and trained on its past",
    "last": "each user's last {baskets}",
    "last-events": "each user's last {events}",
    "per-user": "a random {share:.0%} of each user's items",
    "random": "a random {share:.0%} of the pairs",
    "kfold": "every pair once, in {n} random folds",
    "cold-user": "all {noun} of a random {share:.0%} of the users",
    "cold-item": "all {noun} of a random {share:.0%} of the items",
}
_COUNTED = ("last", "last-events")
_FOLDS = {"rolling": 3, "kfold": 5}
_USUAL_SHARE, _OTHER_SIZES = 0.2, {"last": 1, "last-events": 1, "rolling": 0.1}


def make_folds(
    data: Data, split: SplitLike, test_size: float | None, n_splits: int | None, seed: int
) -> tuple[list[Parts], str]:
    """Pairs (train, test), and what their test parts are."""
    if callable(split):
        if test_size is not None or n_splits is not None:
            raise ValueError("test_size and n_splits do not apply to a split that is a function")
        return _own_folds(split(data)), "the test part of your own split"
    name = _suitable(data, test_size) if split == "auto" else split
    if not isinstance(name, str) or name not in SPLITS:
        raise ValueError(f"split must be 'auto', a function or one of {list(SPLITS)}, got {name!r}")
    if n_splits is not None and name not in _FOLDS:
        raise ValueError(f"n_splits applies only to the splits {list(_FOLDS)}")
    if test_size is not None and name == "kfold":
        raise ValueError("the split 'kfold' takes n_splits, and no test_size")
    n = _FOLDS.get(name, 1) if n_splits is None else n_splits
    size = _OTHER_SIZES.get(name, _USUAL_SHARE) if test_size is None else test_size
    folds = list(_split(data, name, size, n, seed))
    baskets, events = (x if size == 1 else f"{size:g} {x}s" for x in ("basket", "event"))
    return folds, SPLITS[name].format(
        share=size, noun=data.noun, n=n, baskets=baskets, events=events
    )


def _suitable(data: Data, test_size: float | None) -> str:
    if data.timestamps is None or data.timestamps.min() == data.timestamps.max():
        return "per-user"
    starts = np.full(data.n_users, np.inf)
    np.minimum.at(starts, data.user_codes, data.timestamps)
    are_positions = np.mean(starts == starts.min()) > SAME_START_SHARE
    return "last" if are_positions and (test_size is None or test_size >= 1) else "time"


def _split(data: Data, name: str, size: float, n: int, seed: int) -> Iterable[Parts]:
    if name in _COUNTED:
        if not (size >= 1 and size % 1 == 0):
            raise ValueError(f"for the split {name!r}, test_size is a whole number, got {size!r}")
        return [last_split(data, int(size), "basket" if name == "last" else "event", seed)]
    if name == "time":
        return [splits.time_split(data, size)]
    if name == "rolling":
        return splits.rolling_splits(data, n, size)
    if name == "kfold":
        return splits.kfold_splits(data, n, seed)
    drawn = {
        "per-user": per_user_split,
        "random": splits.random_split,
        "cold-user": splits.cold_user_split,
        "cold-item": splits.cold_item_split,
    }
    return [drawn[name](data, size, seed)]


def _own_folds(made: Pair | Iterable[Pair]) -> list[Parts]:
    found = list(made)
    pairs = found if all(isinstance(pair, tuple | list) for pair in found) else [found]
    if not pairs or any(len(pair) != 2 for pair in pairs):  # type: ignore[arg-type]
        raise ValueError("a split must return (train, test), or several such pairs")
    return [(as_data(train), as_data(test)) for train, test in pairs]  # type: ignore[misc,arg-type]
