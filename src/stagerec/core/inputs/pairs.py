"""Pairs of a user and an item to predict."""

from collections.abc import Iterator
from typing import cast

from ..arrays import Cells, ColumnLike, Doubles
from ..parsing.frames import Frame, frame_columns, is_frame
from ..parsing.times import as_optional_timestamps
from .base import Events
from .ids import as_ids
from .ratings import Ratings, ratings_from_columns


def pairs_from_frame(frame: object) -> tuple[Cells, Cells, Doubles | None]:
    """The users, items and timestamps (or None) of a frame, found by their usual names."""
    found = frame_columns(frame, user=None, item=None, timestamp=None)
    timestamps = as_optional_timestamps(found["timestamp"]) if "timestamp" in found else None
    return as_ids(found["user"], "user id"), as_ids(found["item"], "item id"), timestamps


def pair_columns(
    users: ColumnLike | Frame | Events,
    items: ColumnLike | None = None,
    timestamps: ColumnLike | None = None,
) -> tuple[ColumnLike, ColumnLike, ColumnLike | None]:
    """The arguments of `predict`, with a frame or a log in `users` spread over all three."""
    if items is not None:
        return _reusable(cast(ColumnLike, users)), _reusable(items), timestamps
    if isinstance(users, Events):
        events, given = users, users.timestamps
        users, items = (
            events.users.labels[events.user_codes],
            events.items.labels[events.item_codes],
        )
    elif is_frame(users):
        users, items, given = pairs_from_frame(users)
    else:
        raise ValueError("give both users and items, or a data frame of pairs")
    return users, items, given if timestamps is None else timestamps


def _reusable(ids: ColumnLike) -> ColumnLike:
    return list(ids) if isinstance(ids, Iterator) else ids


def with_values(pairs: Frame | Events, values: ColumnLike) -> Ratings:
    """A frame of pairs, or a log, with these values: scikit-learn's X and y."""
    if isinstance(pairs, Events):
        users, items, timestamps = pairs_from_frame(pairs.to_frame())
        return Ratings(users, items, values, timestamps, pairs.weights)
    found = frame_columns(pairs, user=None, item=None, timestamp=None, weight=None)
    return ratings_from_columns(found | {"rating": values})
