"""Pairs of a user and an item to predict."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import frame_columns
from .ids import as_ids
from .ratings import Ratings
from .times import as_timestamps


def pairs_from_frame(frame: Any) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.float64] | None]:
    """The users, items and timestamps (or None) of a frame, found by their usual names."""
    found = frame_columns(frame, user=None, item=None, timestamp=None)
    timestamps = as_timestamps(found["timestamp"]) if "timestamp" in found else None
    return as_ids(found["user"], "user id"), as_ids(found["item"], "item id"), timestamps


def pair_columns(users: Any, items: Any = None, timestamps: Any = None) -> tuple[Any, Any, Any]:
    """The arguments of `predict`, with a frame or `Ratings` in `users` spread over all three."""
    if items is None:
        frame = users.to_frame() if isinstance(users, Ratings) else users
        users, items, given = pairs_from_frame(frame)
        timestamps = given if timestamps is None else timestamps
    return users, items, timestamps
