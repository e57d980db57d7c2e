"""The validated table of ratings that every model is fitted on."""

from __future__ import annotations

import logging
from typing import Literal, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..arrays import Cells, ColumnLike
from ..checks import NoRatingsError, RowError, refuse_rows, taken_from
from ..parsing.frames import Frame, event_columns, is_frame
from ..parsing.names import Column
from ..parsing.numbers import as_numbers, find_gaps, parse_numbers
from ..parsing.times import as_optional_timestamps, as_timestamps
from ..parsing.unrated import Unrated, check_ratings, find_unrated
from .base import Events, Selection, SparseMatrix, as_row_index, side_by_side, stored_entries

Duplicates = Literal["latest", "mean", "error"]
_MISSING = (
    "the rating {} is missing; unrated=nan leaves such rows out, and read_interactions keeps them "
    "as seen but not rated"
)


class Ratings(Events):
    """Ratings of items by users, at most one for each pair, in the order given.

    Parameters
    ----------
    users, items : array-like
        Ids: numbers or text. 7, "7" and 7.0 are one id, and "007" is another.
    values : array-like
        Finite numbers on any scale.
    timestamps : array-like, optional
        Epoch seconds or milliseconds, datetimes or written dates.
    weights : array-like, optional
        How much each rating counts: not negative, and not all zero.
    scale : (float, float), optional
        The lowest and highest possible rating. Ratings outside it are refused. Without it, so are
        values that look like counts, or like a code for "not rated".
    unrated : float or list of float, optional
        The code for "not rated", such as 0 or 99; NaN stands for gaps. Such rows are left out.
    duplicates : {"latest", "mean", "error"}
        For a repeated pair, keep the latest rating (by timestamp, else the last row), give that
        row the mean of the ratings, or refuse.

    Attributes
    ----------
    users, items : IdIndex
        The ids that occur; ``users.labels[user_codes]`` is the user of each row.
    user_codes, item_codes : ndarray of int32
    values : ndarray of float64
    timestamps, weights : ndarray of float64 or None
        Timestamps are epoch seconds.
    n_duplicates : int
        The number of rows dropped as repeats.
    """

    noun = "ratings"
    row_arrays = ("user_codes", "item_codes", "values", "timestamps", "weights")

    def __init__(
        self,
        users: ColumnLike,
        items: ColumnLike,
        values: ColumnLike,
        timestamps: ColumnLike | None = None,
        weights: ColumnLike | None = None,
        *,
        scale: tuple[float, float] | None = None,
        unrated: Unrated = None,
        duplicates: Duplicates = "latest",
    ) -> None:
        if duplicates not in ("latest", "mean", "error"):
            raise ValueError(f"duplicates must be 'latest', 'mean' or 'error', got {duplicates!r}")
        if values is None:
            raise NoRatingsError.because("there are no ratings")
        given = self.equal_columns(
            {"user": users, "item": items, "rating": values}, timestamp=timestamps, weight=weights
        )
        rows = None if unrated is None else _rated_rows(given["rating"], unrated)
        if rows is not None:
            given = {what: cells[rows] for what, cells in given.items()}
        with taken_from(rows):
            self._set_columns(given, scale, duplicates)

    def _set_columns(
        self, given: dict[str, Cells], scale: tuple[float, float] | None, duplicates: Duplicates
    ) -> None:
        self.set_ids(given["user"], given["item"])
        # Without threads the search comes first, so that its scratch adds nothing to the peak.
        steps = [self._repeated_rows, lambda: self._set_numbers(given, scale)]
        repeated, _ = side_by_side(steps, len(self))
        self.n_duplicates = 0
        if repeated is not None and len(repeated):
            self._merge(repeated, duplicates)
        self.check_weights()

    def _set_numbers(self, given: dict[str, Cells], scale: tuple[float, float] | None) -> None:
        self.values = as_numbers(given["rating"], "rating", gap=np.nan)
        refuse_rows(np.isnan(self.values), _MISSING, given["rating"])
        self.set_scale(scale, self.values)
        if scale is None:
            check_ratings(self.values)
        self.timestamps = as_timestamps(given["timestamp"]) if "timestamp" in given else None
        self.set_weights(given.get("weight"))

    @classmethod
    def from_frame(
        cls,
        frame: Frame,
        *,
        user: Column = None,
        item: Column = None,
        rating: Column = None,
        timestamp: Column = None,
        weight: Column = None,
        scale: tuple[float, float] | None = None,
        unrated: Unrated = None,
        duplicates: Duplicates = "latest",
        wide: bool = False,
        dayfirst: bool | None = None,
    ) -> Ratings:
        """Ratings from a pandas, polars or Arrow table. The options are those of `read_ratings`.

        Columns are found by their usual names unless named here. ``timestamp=False`` and
        ``weight=False`` ignore such a column. The result of `DataFrame.pivot` needs no `wide`.
        """
        chosen = {
            "user": user,
            "item": item,
            "rating": rating,
            "timestamp": timestamp,
            "weight": weight,
        }
        found = event_columns(frame, chosen, wide)
        if "timestamp" in found:
            found["timestamp"] = as_optional_timestamps(found["timestamp"], dayfirst)
        return ratings_from_columns(found, scale, unrated, duplicates)

    @classmethod
    def from_sparse(cls, matrix: SparseMatrix, *, scale: tuple[float, float] | None = None) -> Self:
        """Ratings from the stored entries, zeros included, of a sparse users x items matrix."""
        return cls(*stored_entries(matrix), scale=scale)

    def take(self, rows: Selection) -> Self:
        """The rows picked by positions, a mask or a slice, with only the ids that occur in them."""
        taken = super().take(rows)
        picked = np.zeros(len(self), bool)
        picked[as_row_index(rows)] = True
        if picked.sum() < len(taken):
            raise ValueError("a row was selected more than once; use weights to count it more")
        taken.n_duplicates = 0
        return taken

    def other_columns(self) -> dict[str, NDArray[np.generic] | None]:
        return {"rating": self.values, "timestamp": self.timestamps, "weight": self.weights}

    def _pair_keys(self, rows: slice | NDArray[np.intp] = slice(None)) -> NDArray[np.integer]:
        """A number for each row's pair, in as few bytes as will do."""
        small = self.n_users * self.n_items < 2**31
        keys: NDArray[np.integer] = self.user_codes[rows].astype(np.int32 if small else np.int64)
        keys *= self.n_items
        keys += self.item_codes[rows]
        return keys

    def _repeated_rows(self) -> NDArray[np.intp]:
        """All the rows of the pairs that have several."""
        keys = self._pair_keys()
        if (keys[1:] > keys[:-1]).all():  # files are often sorted already
            return np.empty(0, np.intp)
        keys.sort()
        keys = keys[1:][keys[1:] == keys[:-1]]
        if not len(keys):
            return np.empty(0, np.intp)
        return np.flatnonzero(pd.Index(self._pair_keys(), copy=False).isin(keys))

    def _merge(self, rows: NDArray[np.intp], duplicates: Duplicates) -> None:
        """Reduce the rows of each repeated pair to the latest one."""
        if self.timestamps is not None:
            rows = rows[np.argsort(self.timestamps[rows], kind="stable")]
        pairs = pd.Series(self._pair_keys(rows))
        if duplicates == "error":
            row = int(rows[pairs.duplicated()].min())
            user = self.users.labels.item(self.user_codes[row])
            item = self.items.labels.item(self.item_codes[row])
            raise RowError(row, f"user {user!r} rated item {item!r} more than once")
        if duplicates == "mean":
            self.values[rows] = pd.Series(self.values[rows]).groupby(pairs).transform("mean")
        keep = np.ones(len(self), bool)
        keep[rows] = ~pairs.duplicated(keep="last")
        self.n_duplicates = int((~keep).sum())
        self.keep_rows(keep)
        logging.getLogger("stagerec").info(
            "dropped %d repeated ratings, keeping the %s of each pair",
            self.n_duplicates,
            duplicates,
        )


Split = tuple[Ratings, Ratings]
AnyEvents = TypeVar("AnyEvents", bound=Events)
RatingsLike = Events | Frame | SparseMatrix


def as_ratings(ratings: RatingsLike) -> Ratings:
    """`Ratings`, a data frame, a sparse matrix or the rated `Interactions` as `Ratings`."""
    if isinstance(ratings, Ratings):
        return ratings
    if isinstance(ratings, Events):
        frame = ratings.to_frame()
        return Ratings.from_frame(frame, scale=ratings.scale, unrated=np.nan)
    if isinstance(ratings, sparse.sparray | sparse.spmatrix):
        return Ratings.from_sparse(ratings)
    if is_frame(ratings):
        return Ratings.from_frame(ratings)
    raise ValueError(
        f"expected Ratings, a data frame or a sparse matrix, got {type(ratings).__name__}; "
        "use Ratings(users, items, values) for arrays and read_ratings(path) for a file"
    )


def ratings_from_columns(
    found: dict[str, ColumnLike],
    scale: tuple[float, float] | None = None,
    unrated: Unrated = None,
    duplicates: Duplicates = "latest",
) -> Ratings:
    """`Ratings` from the column for each role."""
    return Ratings(
        found["user"],
        found["item"],
        found["rating"],
        found.get("timestamp"),
        found.get("weight"),
        scale=scale,
        unrated=unrated,
        duplicates=duplicates,
    )


def _rated_rows(cells: Cells, unrated: Unrated) -> NDArray[np.intp]:
    values = parse_numbers(cells)
    values[np.isnan(values) & ~find_gaps(cells)] = np.inf  # words stay, to be refused
    rows = np.flatnonzero(~find_unrated(values, unrated))
    if not len(rows):
        raise NoRatingsError.because("every row is unrated")
    return rows


def split_rows(ratings: AnyEvents, tested: NDArray[np.bool_]) -> tuple[AnyEvents, AnyEvents]:
    """Return (train, test) for a mask of the test rows."""
    if tested.all() or not tested.any():
        raise ValueError(f"this split of {ratings} leaves one part empty")
    return ratings.take(~tested), ratings.take(tested)
