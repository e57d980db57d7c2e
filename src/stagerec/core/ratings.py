"""The validated table of ratings that every model is fitted on."""

import logging
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .checks import ColumnLike, NoRatingsError, RowError
from .columns import Column, Frame, frame_columns, is_frame
from .events import Events, Selection, SparseMatrix, as_row_index, stored_entries
from .numbers import as_numbers
from .times import as_timestamps

Duplicates = Literal["latest", "mean", "error"]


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
        The lowest and highest possible rating. Ratings outside it are refused.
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
        duplicates: Duplicates = "latest",
    ) -> None:
        if duplicates not in ("latest", "mean", "error"):
            raise ValueError(f"duplicates must be 'latest', 'mean' or 'error', got {duplicates!r}")
        if values is None:
            raise NoRatingsError.because("there are no ratings")
        given = self._equal_columns(
            {"user": users, "item": items, "rating": values}, timestamp=timestamps, weight=weights
        )
        self._set_ids(given["user"], given["item"])
        repeated = self._repeated_rows()  # first, so that its scratch adds nothing to the peak
        self.values = as_numbers(given["rating"], "rating")
        self.timestamps = None if timestamps is None else as_timestamps(given["timestamp"])
        self._set_scale(scale, self.values)
        self._set_weights(given.get("weight"))
        self.n_duplicates = 0
        if len(repeated):
            self._merge(repeated, duplicates)
        self._check_weights()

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
        duplicates: Duplicates = "latest",
    ) -> Self:
        """Ratings from a pandas or polars frame.

        Columns are found by their usual names unless named here. ``timestamp=False`` and
        ``weight=False`` ignore such a column.
        """
        found = frame_columns(
            frame, user=user, item=item, rating=rating, timestamp=timestamp, weight=weight
        )
        return cls(
            found["user"],
            found["item"],
            found["rating"],
            found.get("timestamp"),
            found.get("weight"),
            scale=scale,
            duplicates=duplicates,
        )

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

    def _other_columns(self) -> dict[str, NDArray[np.generic] | None]:
        return {"rating": self.values, "timestamp": self.timestamps, "weight": self.weights}

    def _pair_keys(self, rows: slice | NDArray[np.intp] = slice(None)) -> NDArray[np.integer]:
        small = self.n_users * self.n_items < 2**31
        keys: NDArray[np.integer] = self.user_codes[rows].astype(np.int32 if small else np.int64)
        keys *= self.n_items
        keys += self.item_codes[rows]
        return keys

    def _repeated_rows(self) -> NDArray[np.intp]:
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
        self._keep(keep)
        logging.getLogger("stagerec").info(
            "dropped %d repeated ratings, keeping the %s of each pair",
            self.n_duplicates,
            duplicates,
        )


Split = tuple[Ratings, Ratings]
RatingsLike = Events | Frame | SparseMatrix


def as_ratings(ratings: RatingsLike) -> Ratings:
    """`Ratings`, a data frame, a sparse matrix or the rated `Interactions` as `Ratings`."""
    if isinstance(ratings, Ratings):
        return ratings
    if isinstance(ratings, Events):
        frame = ratings.to_frame()
        rated = frame.dropna(subset="rating") if "rating" in frame else frame
        return Ratings.from_frame(rated, scale=ratings.scale)
    if isinstance(ratings, sparse.sparray | sparse.spmatrix):
        return Ratings.from_sparse(ratings)
    if is_frame(ratings):
        return Ratings.from_frame(ratings)
    raise ValueError(
        f"expected Ratings, a data frame or a sparse matrix, got {type(ratings).__name__}; "
        "use Ratings(users, items, values) for arrays and read_ratings(path) for a file"
    )


def split_rows(ratings: Ratings, tested: NDArray[np.bool_]) -> Split:
    """Return (train, test) for a mask of the test rows."""
    if tested.all() or not tested.any():
        raise ValueError(f"this split of {ratings} leaves one part empty")
    return ratings.take(~tested), ratings.take(tested)
