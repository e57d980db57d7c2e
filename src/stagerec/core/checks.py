"""Checks that name the row or the parameter at fault."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .arrays import ColumnLike


class RowError(ValueError):
    """A fault in one row, counted from 0. File readers turn the row into a line number."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause

    def __str__(self) -> str:
        return f"row {self.row}: {self.cause}"


class NoRatingsError(ValueError):
    """The data is a log of events or of counts, where ratings were expected."""

    @classmethod
    def because(cls, cause: str) -> Self:
        return cls(f"{cause}. For a log without ratings, use read_interactions and StagewiseRanker")


def refuse_rows(bad: NDArray[np.bool_], cause: str, values: ColumnLike | None = None) -> None:
    """Raise for the first bad row, with its entry of `values` in place of ``{}`` in `cause`."""
    if bad.any():
        row = int(bad.argmax())
        if values is not None:
            cause = cause.replace("{}", repr(np.asarray(values).item(row))[:80], 1)
        raise RowError(row, cause)


@contextmanager
def taken_from(rows: NDArray[np.intp] | None) -> Iterator[None]:
    """Make an error about row k of a selection name `rows[k]`."""
    try:
        yield
    except RowError as error:
        raise error if rows is None else RowError(int(rows[error.row]), error.cause) from None


def check_counts(**counts: int) -> None:
    """Refuse parameters that are not whole numbers of at least 1."""
    for name, count in counts.items():
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"{name} must be a whole number of at least 1, got {count!r}")


def as_scale(scale: Iterable[float]) -> tuple[float, float]:
    """The lowest and the highest possible rating."""
    try:
        low, high = map(float, scale)
    except (TypeError, ValueError):
        low = high = np.nan
    if not -np.inf < low < high < np.inf:
        raise ValueError(f"scale must be two finite numbers, low then high, got {scale!r}")
    return low, high
