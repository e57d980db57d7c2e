"""The validated table of ratings that every model is fitted on."""

import copy
import logging
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .checks import RowError, as_cells, as_scale, refuse_rows
from .columns import frame_columns, is_frame
from .ids import IdIndex
from .numbers import as_numbers
from .times import as_timestamps

MAX_RATINGS = 2**31 - 1
Duplicates = Literal["latest", "mean", "error"]


class Ratings:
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

    def __init__(
        self,
        users: Any,
        items: Any,
        values: ArrayLike,
        timestamps: Any = None,
        weights: ArrayLike | None = None,
        *,
        scale: tuple[float, float] | None = None,
        duplicates: Duplicates = "latest",
    ) -> None:
        if duplicates not in ("latest", "mean", "error"):
            raise ValueError(f"duplicates must be 'latest', 'mean' or 'error', got {duplicates!r}")
        given = _equal_columns(
            user=users, item=items, rating=values, timestamp=timestamps, weight=weights
        )
        self.scale = None if scale is None else as_scale(scale)
        self.users, self.user_codes = IdIndex.factorize(given["user"], "user id")
        self.items, self.item_codes = IdIndex.factorize(given["item"], "item id")
        repeated = self._repeated_rows()  # first, so that its scratch adds nothing to the peak
        self.values = as_numbers(given["rating"], "rating")
        self.timestamps = None if timestamps is None else as_timestamps(given["timestamp"])
        self.weights = None if weights is None else as_numbers(given["weight"], "weight")
        if self.scale is not None:
            low, high = self.scale
            cause = f"the rating {{}} is outside the scale {low:g} to {high:g}"
            refuse_rows((self.values < low) | (self.values > high), cause, self.values)
        if self.weights is not None:
            refuse_rows(self.weights < 0, "the weight {} is negative", self.weights)
        self.n_duplicates = 0
        if len(repeated):
            self._merge(repeated, duplicates)
        self._check_weights()

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        user: Any = None,
        item: Any = None,
        rating: Any = None,
        timestamp: Any = None,
        weight: Any = None,
        scale: tuple[float, float] | None = None,
        duplicates: Duplicates = "latest",
    ) -> "Ratings":
        """Ratings from a pandas or polars frame.

        Columns are found by their usual names unless named here. ``timestamp=False`` and
        ``weight=False`` ignore such a column.
        """
        found = frame_columns(
            frame, user=user, item=item, rating=rating, timestamp=timestamp, weight=weight
        )
        columns = [found.get(role) for role in ("user", "item", "rating", "timestamp", "weight")]
        return cls(*columns, scale=scale, duplicates=duplicates)  # type: ignore[arg-type]

    @classmethod
    def from_sparse(cls, matrix: Any, *, scale: tuple[float, float] | None = None) -> "Ratings":
        """Ratings from the stored entries, zeros included, of a sparse users x items matrix."""
        if not hasattr(matrix, "tocoo") or matrix.ndim != 2:
            raise ValueError(f"expected a 2-D SciPy sparse matrix, got {type(matrix).__name__}")
        entries = matrix.tocoo()
        return cls(entries.row, entries.col, entries.data, scale=scale)

    def to_frame(self) -> pd.DataFrame:
        """A frame with columns user, item, rating and, where present, timestamp and weight."""
        columns = {
            "user": self.users.labels[self.user_codes],
            "item": self.items.labels[self.item_codes],
            "rating": self.values,
            "timestamp": self.timestamps,
            "weight": self.weights,
        }
        return pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})

    def take(self, rows: Any) -> "Ratings":
        """The rows picked by positions, a mask or a slice, with only the ids that occur in them."""
        rows = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        taken = copy.copy(self)
        taken._keep(rows)
        if not len(taken):
            raise ValueError("no ratings were selected")
        picked = np.zeros(len(self), bool)
        picked[rows] = True
        if picked.sum() < len(taken):
            raise ValueError("a row was selected more than once; use weights to count it more")
        taken._check_weights()
        taken.users, taken.user_codes = _occurring(self.users, taken.user_codes)
        taken.items, taken.item_codes = _occurring(self.items, taken.item_codes)
        taken.n_duplicates = 0
        return taken

    def __getitem__(self, rows: Any) -> "Ratings":
        # scikit-learn splits anything that has a shape as X[rows, ...].
        return self.take(rows[0] if isinstance(rows, tuple) and rows[-1] is ... else rows)

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<{len(self):,} ratings of {self.n_items:,} items by {self.n_users:,} users>"

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def n_users(self) -> int:
        return len(self.users)

    @property
    def n_items(self) -> int:
        return len(self.items)

    def _check_weights(self) -> None:
        if self.weights is not None and not self.weights.any():
            raise ValueError("all weights are zero")

    def _keep(self, rows: Any) -> None:
        for name in ("user_codes", "item_codes", "values", "timestamps", "weights"):
            if (column := getattr(self, name)) is not None:
                setattr(self, name, column[rows])

    def _pair_keys(self, rows: Any = slice(None)) -> NDArray[Any]:
        small = self.n_users * self.n_items < 2**31
        keys: NDArray[Any] = self.user_codes[rows].astype(np.int32 if small else np.int64)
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
RatingsLike = Ratings | pd.DataFrame | sparse.sparray | sparse.spmatrix


def as_ratings(ratings: Any) -> Ratings:
    """`Ratings`, a data frame or a sparse matrix as `Ratings`."""
    if isinstance(ratings, Ratings):
        return ratings
    if is_frame(ratings):
        return Ratings.from_frame(ratings)
    if sparse.issparse(ratings):
        return Ratings.from_sparse(ratings)
    raise ValueError(
        f"expected Ratings, a data frame or a sparse matrix, got {type(ratings).__name__}; "
        "use Ratings(users, items, values) for arrays and read_ratings(path) for a file"
    )


def split_rows(ratings: Ratings, tested: NDArray[np.bool_]) -> Split:
    """Return (train, test) for a mask of the test rows."""
    if tested.all() or not tested.any():
        raise ValueError(f"this split of {ratings} leaves one part empty")
    return ratings.take(~tested), ratings.take(tested)


def _equal_columns(**given: Any) -> dict[str, Any]:
    columns = {
        what: as_cells(cells, what)
        for what, cells in given.items()
        if cells is not None or what not in ("timestamp", "weight")
    }
    lengths = {what: len(cells) for what, cells in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the columns differ in length: {lengths}")
    if not lengths["user"]:
        raise ValueError("there are no ratings: the input is empty")
    if lengths["user"] > MAX_RATINGS:
        raise ValueError(f"{lengths['user']:,} ratings are more than the limit of {MAX_RATINGS:,}")
    return columns


def _occurring(index: IdIndex, codes: NDArray[np.int32]) -> tuple[IdIndex, NDArray[np.int32]]:
    occurs = np.zeros(len(index), bool)
    occurs[codes] = True
    return index.take(occurs), (np.cumsum(occurs, dtype=np.int32) - 1)[codes]
