"""The forms in which a request may describe its visitors."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from ..core.arrays import ColumnLike
from ..core.checks import NoRatingsError
from ..core.inputs.ids import IdIndex, as_ids
from ..core.inputs.interactions import Interactions, InteractionsLike, as_interactions
from ..core.inputs.ratings import as_ratings
from ..core.parsing.frames import frame_columns, is_frame, named_columns
from ..core.parsing.names import usual_columns
from ..core.parsing.roles import LOG_ROLES
from ..core.schema import Schema

# From each visitor to their items, or to a dict from item to rating (or count) or None.
VisitorDict = Mapping[Hashable, ColumnLike | Mapping[Hashable, float | None]]
Visits = InteractionsLike | VisitorDict | None
_NOBODY = IdIndex(np.zeros(0, np.int64))


def as_visits(visits: Visits, schema: Schema) -> tuple[IdIndex, Interactions | None]:
    """The visitors, and their events if they have any."""
    if isinstance(visits, Mapping):
        if not all(usual_columns(list(visits), role) for role in ("user", "item")):
            return _from_dict(visits, schema)
        visits = pd.DataFrame({**visits})  # a dict of columns
    if isinstance(visits, list | tuple | set | str):
        raise ValueError("expected a frame of events, or each visitor's items: {'ann': [10, 11]}")
    if visits is None or (is_frame(visits) and _has_no_rows(visits)):
        return _NOBODY, None
    events = as_interactions(visits) if schema.scale is None else _with_ratings(visits)
    return events.users, events


def _has_no_rows(frame: object) -> bool:
    _, columns = named_columns(frame)
    return not len(as_ids(columns[-1], "id"))


def _with_ratings(visits: InteractionsLike) -> Interactions:
    """For a model of ratings. Rows without a rating are views."""
    if isinstance(visits, Interactions):
        return visits
    if is_frame(visits):
        found = frame_columns(visits, **dict.fromkeys(LOG_ROLES))
        names = [name for name in named_columns(visits)[0] if name]
        if "rating" not in found and len(names) > len(found) and not usual_columns(names, "rating"):
            raise NoRatingsError(
                f"found no rating column among {names[:30]}; call it 'rating' or, if these are "
                "views, pass only the known columns or Interactions"
            )
        if "rating" not in found or pd.isna(as_ids(found["rating"], "rating")).any():
            return as_interactions(visits)
    return Interactions.from_ratings(as_ratings(visits))


def _from_dict(visits: VisitorDict, schema: Schema) -> tuple[IdIndex, Interactions | None]:
    users: list[Hashable] = []
    items: list[object] = []
    values: list[float | None] = []
    for user, history in visits.items():
        if isinstance(history, str) or not np.iterable(history):
            raise ValueError(
                f"expected a list or a dict of items for the visitor {user!r}, as in "
                "{'ann': [10, 11]} or {'ann': {10: 5, 11: 2}}"
            )
        own = list(history)
        users += [user] * len(own)
        items += own
        values += history.values() if isinstance(history, Mapping) else [None] * len(own)
    visitors = IdIndex.factorize(list(visits), "user id")[0] if visits else _NOBODY
    if not items:
        return visitors, None
    given = None if all(value is None for value in values) else values
    if schema.scale is None:
        return visitors, Interactions(users, items, counts=given)
    return visitors, Interactions(users, items, ratings=given)
