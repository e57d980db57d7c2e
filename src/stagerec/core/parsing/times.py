"""Timestamps, as seconds since 1970 in UTC."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from ..arrays import Cells, ColumnLike, Doubles
from ..checks import refuse_rows
from .cells import as_cells
from .dates import day_comes_first, numbered_dates, parse_dates, year_may_come_first
from .numbers import extremes, find_gaps, holds_words, parse_numbers

_LARGEST_SECONDS = 1e11  # the year 5138; as milliseconds, 1973
_DIGIT_DATES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_IGNORE = "timestamp=False ignores such a column"


def as_timestamps(values: ColumnLike, dayfirst: bool | None = None) -> Doubles:
    """Epoch times, datetimes or written dates as a new array of epoch seconds.

    The unit of a number follows from its own size, so a value means the same at fit and at
    predict; only a whole column like 20240131 is dates. Dates without a time zone are in UTC. A
    date like 01/02/2024 is refused unless `dayfirst` or another of the dates settles its order.
    """
    seconds = as_optional_timestamps(values, dayfirst)
    refuse_rows(np.isnan(seconds), f"the timestamp is missing; {_IGNORE}")
    return seconds


def as_optional_timestamps(values: ColumnLike, dayfirst: bool | None = None) -> Doubles:
    """The same, where a gap is an unknown time and becomes NaN."""
    cells = as_cells(values, "timestamp")
    first: Callable[[Cells], Doubles] = _from_numbers
    second: Callable[[Cells], Doubles] = partial(_from_dates, dayfirst=dayfirst)
    if holds_words(cells):  # either would be slow on a long column of the other kind
        first, second = second, first
    seconds = first(cells)
    if (unread := np.isnan(seconds)).any():
        unread[unread] = ~find_gaps(cells[unread])
    if unread.any():
        seconds[unread] = second(cells)[unread]
        cause = f"the timestamp {{}} is not a date or an epoch time; {_IGNORE}"
        refuse_rows(unread & np.isnan(seconds), cause, cells)
    return seconds


def _from_numbers(cells: Cells) -> Doubles:
    numbers = parse_numbers(cells)
    low, high = extremes(numbers)
    if (dates := _from_digits(numbers, low, high)) is not None:
        return dates
    if max(-low, high) >= _LARGEST_SECONDS:
        for _ in ("milliseconds", "microseconds", "nanoseconds"):
            numbers[abs(numbers) >= _LARGEST_SECONDS] /= 1000
        numbers[abs(numbers) >= _LARGEST_SECONDS] = np.nan
    return numbers


def _from_digits(numbers: Doubles, low: float, high: float) -> Doubles | None:
    """A column like 20240131 or 20240131093000 as seconds, or None if any number is not such."""
    for n_digits, layout in _DIGIT_DATES.items():
        year = 10 ** (n_digits - 4)
        if 1900 * year < low <= high < 2100 * year and not (numbers % 1 > 0).any():
            positions, distinct = pd.factorize(numbers)
            dates = pd.to_datetime(distinct.astype(int).astype(str), format=layout, errors="coerce")
            if not dates.hasnans:
                return np.append(parse_dates(dates.to_numpy(), False), np.nan)[positions]
    return None


def _from_dates(cells: Cells, dayfirst: bool | None) -> Doubles:
    if dayfirst is not None or not numbered_dates(cells):
        return parse_dates(cells, bool(dayfirst))
    order = day_comes_first(cells)
    seconds = parse_dates(cells, bool(order))
    cause = "the date {} is ambiguous; write it as YYYY-MM-DD, or read it with dayfirst="
    if year_may_come_first(cells):
        refuse_rows(np.isfinite(seconds), cause + " if the year is last", cells)
    if order is None:
        refuse_rows(np.isfinite(seconds) & (seconds != parse_dates(cells, True)), cause, cells)
    return seconds
