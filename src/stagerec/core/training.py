"""Ratings as models see them: coded, standardized and sorted."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..features.encoder import FeatureEncoder, warn_if_swapped
from .arrays import Codes, Doubles, Floats, Mask
from .ids import IdIndex
from .ratings import Ratings
from .rows import ITEM, USER, Rows, placed
from .storable import Storable
from .times import as_optional_timestamps

SIDE_NAMES = ("user", "item")
MAX_WEIGHT = 100.0  # in units of `Scale.weight_unit`


@dataclass(frozen=True)
class Pairs:
    """Coded (user, item) pairs to predict. A time of NaN is unknown."""

    users: Codes
    items: Codes
    times: Doubles | None = None

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: Any) -> "Pairs":
        times = None if self.times is None else self.times[rows]
        return Pairs(self.users[rows], self.items[rows], times)

    def codes(self, side: int) -> Codes:
        return self.items if side == ITEM else self.users


@dataclass(frozen=True)
class Batch:
    """Some users or items to fit: their codes, all their ratings, and their features."""

    side: int
    codes: Codes
    rows: Rows
    features: Floats  # zero columns wide when there are none


@dataclass(eq=False, repr=False)
class Scale(Storable):
    """The map between users' ratings and the zero-mean, unit-variance values that models fit."""

    mean: float
    spread: float
    low: float
    high: float
    weight_unit: float
    declared: bool  # whether the user gave the ends, which then bind later ratings too

    def standardize(self, ratings: Any) -> Floats:
        return np.asarray((np.asarray(ratings) - self.mean) / self.spread, np.float32)

    def restore(self, scores: Floats) -> Doubles:
        """Scores in rating units, not yet clipped."""
        return scores.astype(np.float64) * self.spread + self.mean

    def clip(self, ratings: Doubles) -> Doubles:
        return np.clip(ratings, self.low, self.high)

    def ratings(self, scores: Floats) -> Doubles:
        """Scores as predicted ratings."""
        return self.clip(self.restore(scores))

    @property
    def bounds(self) -> tuple[float, float]:
        """The ends of the scale, standardized."""
        return (self.low - self.mean) / self.spread, (self.high - self.mean) / self.spread


@dataclass(eq=False, repr=False)
class TrainingSet(Storable):
    """Everything a model is fitted on. Lists hold the user side, then the item side.

    Code 0 on each side is a blank row with no ratings, which stands for every unknown id; the
    id at position k of `ids` has code k + 1. Models thus need no special case for unknown ids.
    """

    ids: list[IdIndex]
    by_user: Rows
    item_counts: Codes  # in a visitors' view, those of the full model
    scale: Scale
    encoders: list[FeatureEncoder | None]
    features: list[Floats]
    seed: int
    n_withheld: int = 0  # if any, the fit is a rehearsal, and members may cut corners

    @classmethod
    def build(cls, ratings: Ratings, tables: list[Any], seed: int) -> Self:
        """Code `ratings` and the user and item feature tables, which may be None."""
        ids = [ratings.users, ratings.items]
        encoders = [None if table is None else FeatureEncoder(table) for table in tables]
        features = []
        for side, encoder in enumerate(encoders):
            blank = np.zeros((1, len(encoder.groups) if encoder else 0), np.float32)
            rated = len(ids[side])
            warn_if_swapped(tables[side], SIDE_NAMES[side])
            ids[side], matrix, codes = described(ids[side], blank, encoder, tables[side])
            if encoder and not (codes <= rated).any():
                name = SIDE_NAMES[side]
                raise ValueError(f"no id in {name}_features has ratings; index it by {name} id")
            features.append(matrix)
        scale = _measure_scale(ratings)
        users = np.arange(1, ratings.n_users + 1, dtype=np.int32)
        items = np.arange(1, ratings.n_items + 1, dtype=np.int32)
        rows = coded_rows(ratings, users, items, (len(ids[USER]) + 1, len(ids[ITEM]) + 1), scale)
        return cls(ids, rows, rows.column_counts(), scale, encoders, features, seed)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows on each side, the blank one included."""
        return len(self.ids[USER]) + 1, len(self.ids[ITEM]) + 1

    @property
    def n_ratings(self) -> int:
        return len(self.by_user.indices)

    @property
    def is_dense(self) -> bool:
        """Whether users and items have 50 ratings or more on average."""
        return self.n_ratings + self.n_withheld >= 50 * sum(self.shape)

    @cached_property
    def by_item(self) -> Rows:
        return self.by_user.transposed()

    @cached_property
    def fitted(self) -> dict[Any, Any]:
        """Parts already fitted to these ratings, so that members can share them."""
        return {}

    def release(self) -> None:
        """Drop what only fitting needs."""
        for name in ("by_item", "fitted"):
            vars(self).pop(name, None)

    def rows(self, side: int) -> Rows:
        return self.by_item if side == ITEM else self.by_user

    def counts(self, side: int) -> Codes:
        return self.item_counts if side == ITEM else self.by_user.counts

    def batch(self, side: int, codes: Codes | None = None) -> Batch:
        """Some rows of one side, or all of them."""
        if codes is None:
            codes = np.arange(self.shape[side], dtype=np.int32)
            return Batch(side, codes, self.rows(side), self.features[side])
        rows = self.by_user
        if side == ITEM:
            rows = rows.keep(np.isin(rows.indices, codes)).transposed()
        return Batch(side, codes, rows.take(codes), self.features[side][codes])

    def keep(self, entries: Mask) -> Self:
        """The same users and items with only the marked entries of `by_user`, to rehearse on."""
        rows = self.by_user.keep(entries)
        n_withheld = self.n_ratings - len(rows.indices)
        return replace(self, by_user=rows, item_counts=rows.column_counts(), n_withheld=n_withheld)

    def encode(self, side: int, ids: Any) -> Codes:
        return self.ids[side].lookup(ids, SIDE_NAMES[side]) + np.int32(1)

    def decode(self, side: int, codes: Codes) -> Any:
        return self.ids[side].labels[codes - 1]

    def pairs(self, users: Any, items: Any, timestamps: Any = None) -> Pairs:
        """Code pairs of ids. A single user, item or time goes with every pair."""
        columns: list[Any] = [self.encode(USER, users), self.encode(ITEM, items)]
        given = [users, items]
        if timestamps is not None:
            columns.append(as_optional_timestamps(timestamps))
            given.append(timestamps)
        single = [isinstance(x, str | bytes) or not np.iterable(x) for x in given]
        lengths = [len(c) for c, is_single in zip(columns, single, strict=True) if not is_single]
        if len(set(lengths)) > 1:
            raise ValueError(f"users, items and timestamps differ in length: {lengths}")
        n = lengths[0] if lengths else 1
        return Pairs(*(c if len(c) == n else np.repeat(c, n) for c in columns))

    def _check_state(self) -> None:
        shape = (len(self.by_user), self.by_user.n_columns)
        if shape != self.shape or tuple(map(len, self.features)) != shape:
            raise ValueError("the ids do not match the ratings")


def _measure_scale(ratings: Ratings) -> Scale:
    values, weights = ratings.values, ratings.weights
    weight_unit = 1.0
    # Summing in sorted order keeps the last bit the same for any row order.
    if weights is None:
        values = np.sort(values)
    else:
        order = np.lexsort((weights, values))
        order = order[weights[order] > 0]
        values, weight_unit = values[order], _weight_unit(weights[order])
        weights = _in_units(weights[order], weight_unit)
    low, high = ratings.scale or (values[0], values[-1])
    unit = max(abs(values[0]), abs(values[-1])) or 1.0  # squares of huge ratings would overflow
    values = values / unit
    mean = np.average(values, weights=weights)
    spread = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    spread = spread if values[0] < values[-1] else 1.0
    moments = float(mean * unit), float(spread * unit)
    return Scale(*moments, float(low), float(high), weight_unit, ratings.scale is not None)


def _weight_unit(weights: Doubles) -> float:
    """The unit in which weights add up to the effective number of ratings (Kish).

    The heaviest 1% are first cut down, or a few of them would discount all other ratings.
    """
    top = np.quantile(weights, 0.99, method="higher")
    shares = np.minimum(weights, top) / top
    return float(top * np.average(shares, weights=shares))


def _in_units(weights: Doubles, unit: float) -> Doubles:
    return np.minimum(weights, MAX_WEIGHT * unit) / unit


def coded_rows(
    ratings: Ratings, users: Codes, items: Codes, shape: tuple[int, int], scale: Scale
) -> Rows:
    """`ratings` by user, given the new code of each of its users and items."""
    weights = None if ratings.weights is None else _in_units(ratings.weights, scale.weight_unit)
    return Rows.from_entries(
        users[ratings.user_codes],
        items[ratings.item_codes],
        shape,
        scale.standardize(ratings.values),
        weights,
        ratings.timestamps,
    )


def described(
    ids: IdIndex, features: Floats, encoder: FeatureEncoder | None, table: Any
) -> tuple[IdIndex, Floats, Codes]:
    """Add a feature table, or None, to one side. Returns ids, features and the table's codes."""
    codes, matrix = np.zeros(0, np.int32), None
    if encoder and table is not None:
        index, matrix = encoder.transform(table)
        ids = ids.extended(index)
        codes = ids.lookup(index.labels) + np.int32(1)
    return ids, placed(features, len(ids) + 1, codes, matrix), codes
