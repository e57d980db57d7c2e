"""Pairs of a user and an item to predict."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import frame_columns, is_frame
from .ids import as_ids
from .ratings import Ratings
from .times import as_optional_timestamps


def pairs_from_frame(frame: Any) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.float64] | None]:
    """The users, items and timestamps (or None) of a frame, found by their usual names."""
    found = frame_columns(frame, user=None, item=None, timestamp=None)
    timestamps = as_optional_timestamps(found["timestamp"]) if "timestamp" in found else None
    return as_ids(found["user"], "user id"), as_ids(found["item"], "item id"), timestamps


def pair_columns(users: Any, items: Any = None, timestamps: Any = None) -> tuple[Any, Any, Any]:
    """The arguments of `predict`, with a frame or `Ratings` in `users` spread over all three."""
    if items is None:
        frame = users.to_frame() if isinstance(users, Ratings) else users
        if not is_frame(frame):
            raise ValueError("give both users and items, or a data frame of pairs")
        users, items, given = pairs_from_frame(frame)
        timestamps = given if timestamps is None else timestamps
    users, items = (list(ids) if isinstance(ids, Iterator) else ids for ids in (users, items))
    return users, items, timestamps


def with_values(pairs: Any, values: Any) -> Ratings:
    """A frame of pairs, or `Ratings`, with these values: scikit-learn's X and y."""
    frame = pairs.to_frame() if isinstance(pairs, Ratings) else pairs
    found = frame_columns(frame, user=None, item=None, timestamp=None, weight=None)
    return Ratings(
        found["user"], found["item"], values, found.get("timestamp"), found.get("weight")
    )
