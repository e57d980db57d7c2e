"""Add ratings and features to a training set, and say which rows must be fitted again."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import Codes
from ..core.ratings import Ratings
from ..core.rows import ITEM, USER, placed
from ..core.training import SIDE_NAMES, Batch, TrainingSet, coded_rows, described


def merge(
    data: TrainingSet, ratings: Ratings | None, tables: list[Any]
) -> tuple[TrainingSet, list[Batch]]:
    """`data` with new ratings and feature tables, and the batches to refit, in order."""
    if data.n_ratings != data.item_counts.sum():
        raise ValueError("a model made by for_visitors cannot fold in; use the full model")
    ids, features, changed = list(data.ids), [], []
    for side in (USER, ITEM):
        if ratings is not None:
            ids[side] = ids[side].extended((ratings.users, ratings.items)[side])
        ids[side], matrix, codes = _describe(data, side, ids[side], data.features[side], tables)
        features.append(matrix)
        changed.append(codes)
    merged = replace(data, ids=ids, features=features)
    n_users, n_items = merged.shape
    rows = replace(data.by_user, n_columns=n_items)
    users, history = np.zeros(0, np.int32), None

    if ratings is not None:
        users = merged.encode(USER, ratings.users.labels)
        items = merged.encode(ITEM, ratings.items.labels)
        local = np.arange(len(users), dtype=np.int32)
        new = coded_rows(ratings, local, items, (len(users), n_items), data.scale)
        history = rows.take(np.where(users < len(rows), users, 0)).overlaid(new)
        merged.scale = _widened(data, ratings)
        changed[USER] = np.union1d(changed[USER], users)
        changed[ITEM] = np.union1d(changed[ITEM], items[_outgrown(data, items, new.indices)])
    merged.by_user = placed(rows, n_users, users, history)
    merged.item_counts = merged.by_user.column_counts()
    user_batch, item_batch = (
        [merged.batch(side, codes)] if len(codes) else [] for side, codes in enumerate(changed)
    )
    # Items learn from the users' new tastes, and the users then from the items.
    return merged, user_batch + (item_batch + user_batch if item_batch else [])


def visitors(data: TrainingSet, ratings: Ratings, user_features: Any) -> TrainingSet:
    """The items of `data` with only the users of `ratings`. Unknown items are left out."""
    blank = data.features[USER][:1]
    ids, features, _ = _describe(data, USER, ratings.users, blank, [user_features])
    items = data.encode(ITEM, ratings.items.labels)
    users = np.arange(1, ratings.n_users + 1, dtype=np.int32)
    # Each unknown item gets a spare column of its own, which is then cut off.
    n_items = data.shape[ITEM]
    items = np.where(items > 0, items, n_items + np.arange(len(items), dtype=np.int32))
    rows = coded_rows(ratings, users, items, (len(ids) + 1, n_items + len(items)), data.scale)
    return replace(
        data,
        ids=[ids, data.ids[ITEM]],
        by_user=rows.within(n_items),
        scale=_widened(data, ratings),
        features=[features, data.features[ITEM]],
    )


def _describe(data: TrainingSet, side: int, ids: Any, features: Any, tables: list[Any]) -> Any:
    if tables[side] is not None and data.encoders[side] is None:
        raise ValueError(f"the model was fitted without {SIDE_NAMES[side]}_features")
    return described(ids, features, data.encoders[side], tables[side])


def _outgrown(data: TrainingSet, items: Codes, rated: Codes) -> Any:
    """Which `items` have passed a step of a quarter more ratings, and so are worth a refit."""
    known = items < data.shape[ITEM]
    before = data.item_counts[np.where(known, items, 0)]
    after = before + np.bincount(rated)[items]
    return np.floor(np.log1p(after) / np.log(1.25)) > np.floor(np.log1p(before) / np.log(1.25))


def _widened(data: TrainingSet, ratings: Ratings) -> Any:
    """The scale with room for new ratings, unless they plainly come from another scale."""
    scale = data.scale
    values = ratings.values if ratings.weights is None else ratings.values[ratings.weights > 0]
    low, high = float(values.min()), float(values.max())
    slack = 0 if scale.declared else max(scale.high - scale.low, scale.spread) / 2
    if low < scale.low - slack or high > scale.high + slack:
        raise ValueError(
            f"the new ratings run from {low:g} to {high:g}, but the model was fitted on a scale "
            f"of {scale.low:g} to {scale.high:g}; declare a wider scale= to allow them"
        )
    return replace(scale, low=min(low, scale.low), high=max(high, scale.high))
