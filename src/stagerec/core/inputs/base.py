"""What ratings and interactions share: rows that join a user to an item."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ..arrays import Cells, Codes, ColumnLike, Doubles
from ..checks import as_scale, refuse_rows
from ..parsing.cells import as_cells
from ..parsing.numbers import as_numbers
from ..runtime.threads import run
from .ids import IdIndex

_FEW_ROWS = 10_000  # which take less time than starting a thread
MAX_ROWS = 2**31 - 1
Selection = ArrayLike | slice
SparseMatrix = sparse.sparray | sparse.spmatrix
Result = TypeVar("Result")


class Events:
    """The base of `Ratings` and `Interactions`."""

    noun: ClassVar[str]  # what the rows are called in messages
    row_arrays: ClassVar[tuple[str, ...]]  # the attributes that have an entry for each row

    users: IdIndex
    items: IdIndex
    user_codes: Codes
    item_codes: Codes
    timestamps: Doubles | None
    weights: Doubles | None
    scale: tuple[float, float] | None

    def to_frame(self) -> pd.DataFrame:
        """A frame with a column for the user, the item, and whatever else the rows have."""
        columns = {
            "user": self.users.labels[self.user_codes],
            "item": self.items.labels[self.item_codes],
            **self.other_columns(),
        }
        return pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})

    def take(self, rows: Selection) -> Self:
        """The rows picked by positions, a mask or a slice, with only the ids that occur in them."""
        taken = copy.copy(self)
        taken.keep_rows(rows)
        if not len(taken):
            raise ValueError(f"no {self.noun} were selected")
        taken.check_weights()
        taken.users, taken.user_codes = occurring(self.users, taken.user_codes)
        taken.items, taken.item_codes = occurring(self.items, taken.item_codes)
        return taken

    def __getitem__(self, rows: Selection) -> Self:
        if isinstance(rows, tuple) and rows[-1] is ...:  # how scikit-learn splits its X
            return self.take(rows[0])
        return self.take(rows)

    def __len__(self) -> int:
        return len(self.user_codes)

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.noun} of {self.n_items:,} items by {self.n_users:,} users>"

    def _repr_html_(self) -> str:
        head = copy.copy(self)
        head.keep_rows(slice(5))
        table = head.to_frame().to_html(index=False, border=0)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{repr(self)[1:-1]}</p>{table}</div>'

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def n_users(self) -> int:
        return len(self.users)

    @property
    def n_items(self) -> int:
        return len(self.items)

    def other_columns(self) -> dict[str, NDArray[np.generic] | None]:
        """What `to_frame` has besides the ids, with None for a column that these rows lack."""
        raise NotImplementedError

    def equal_columns(
        self, required: dict[str, ColumnLike], **optional: ColumnLike | None
    ) -> dict[str, Cells]:
        """The columns that were given, if they have equally many rows, and not too many."""
        given = required | {what: cells for what, cells in optional.items() if cells is not None}
        columns = {what: as_cells(cells, what) for what, cells in given.items()}
        lengths = {what: len(cells) for what, cells in columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"the columns differ in length: {lengths}")
        n_rows = lengths["user"]
        if not n_rows:
            raise ValueError(f"there are no {self.noun}: the input is empty")
        if n_rows > MAX_ROWS:
            raise ValueError(f"{n_rows:,} {self.noun} are more than the limit of {MAX_ROWS:,}")
        return columns

    def set_ids(self, users: Cells, items: Cells) -> None:
        sides = [(users, "user id"), (items, "item id")]
        coded = side_by_side([partial(IdIndex.factorize, *side) for side in sides], len(users))
        (self.users, self.user_codes), (self.items, self.item_codes) = coded

    def set_scale(self, scale: tuple[float, float] | None, ratings: Doubles | None) -> None:
        self.scale = None if scale is None else as_scale(scale)
        if self.scale is not None and ratings is not None:
            low, high = self.scale
            cause = f"the rating {{}} is outside the scale {low:g} to {high:g}; "
            cause += "if it means 'not rated', pass it as unrated="
            refuse_rows((ratings < low) | (ratings > high), cause, ratings)

    def set_weights(self, weights: Cells | None) -> None:
        self.weights = None
        if weights is not None:
            self.weights = as_numbers(weights, "weight")
            refuse_rows(self.weights < 0, "the weight {} is negative", self.weights)

    def check_weights(self) -> None:
        if self.weights is not None and not self.weights.any():
            raise ValueError("all weights are zero")

    def keep_rows(self, rows: Selection) -> None:
        index = as_row_index(rows)
        for name in self.row_arrays:
            if (column := getattr(self, name)) is not None:
                setattr(self, name, column[index])


def side_by_side(steps: Sequence[Callable[[], Result]], n_rows: int) -> list[Result]:
    """The results of independent steps, on the current threads unless the rows are few."""
    return run(operator.call, steps) if n_rows > _FEW_ROWS else [step() for step in steps]


def as_row_index(rows: Selection) -> slice | NDArray[np.intp]:
    """A selection as something that picks rows, never a scalar, from an array."""
    if isinstance(rows, slice):
        return rows
    index = np.atleast_1d(rows)
    return index if index.size else index.astype(np.intp)


def occurring(index: IdIndex, codes: Codes) -> tuple[IdIndex, Codes]:
    """The ids that these codes use, and the codes renumbered to match."""
    occurs = np.zeros(len(index), bool)
    occurs[codes] = True
    return index.take(occurs), (np.cumsum(occurs, dtype=np.int32) - 1)[codes]


def stored_entries(matrix: SparseMatrix) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
    """The row, the column and the value of each stored entry, zeros included."""
    if not hasattr(matrix, "tocoo") or getattr(matrix, "ndim", None) != 2:
        raise ValueError(f"expected a 2-D SciPy sparse matrix, got {type(matrix).__name__}")
    entries = matrix.tocoo()
    return entries.row, entries.col, entries.data
