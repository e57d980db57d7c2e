"""Timestamps, as seconds since 1970 in UTC."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .checks import as_cells, as_column, factorize, refuse_rows
from .numbers import parse_numbers

_LARGEST_SECONDS = 1e11  # the year 5138; as milliseconds, 1973
_YEAR_FIRST = re.compile(r"\d{4}([-/.]\d\d?[-/.]\d|\d{4}T)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")
_MONTH_NAME = re.compile(
    r"(?=.*\d.*\d\d)(\w+\W+){0,2}(JAN|FEB|MA[RY]|APR|JU[NL]|AUG|SEP|OCT|NOV|DEC)"
)


def as_timestamps(values: Any, dayfirst: bool | None = None) -> NDArray[np.float64]:
    """Epoch times, datetimes or written dates as a new array of epoch seconds.

    The unit of a number follows from its own size, never from its neighbours, so a value means
    the same at fit and at predict. Dates without a time zone are in UTC. A date like 01/02/2024
    is refused unless `dayfirst` or another of the dates settles its order.
    """
    cells = as_cells(values, "timestamp")
    seconds = parse_numbers(cells)
    for _ in ("milliseconds", "microseconds", "nanoseconds"):
        if not (large := _too_large(seconds)).any():
            break
        seconds[large] /= 1000
    if (dated := np.isnan(seconds)).any():
        dates = cells[dated]
        dayfirst = day_comes_first(dates) if dayfirst is None else dayfirst
        seconds[dated] = parse_dates(dates, bool(dayfirst))
        if dayfirst is None:
            unsure = np.isfinite(seconds) & dated
            unsure[dated] &= seconds[dated] != parse_dates(dates, True)
            cause = "the date {} is ambiguous; write it as YYYY-MM-DD, or read it with dayfirst="
            refuse_rows(unsure, cause, cells)
    invalid = np.isnan(seconds) | _too_large(seconds)
    refuse_rows(invalid, "the timestamp {} is not a date or an epoch time", cells)
    return seconds


def as_optional_timestamps(values: Any) -> NDArray[np.float64]:
    """The same for pairs to predict, where a gap is an unknown time and becomes NaN."""
    cells = as_column(values, "timestamp")
    gaps = pd.isna(cells)
    if gaps.all():
        return np.full(len(cells), np.nan)
    # Gaps borrow a cell, so that an error still names the right row.
    seconds = as_timestamps(np.where(gaps, cells[[gaps.argmin()]], cells))
    seconds[gaps] = np.nan
    return seconds


def _too_large(seconds: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (seconds >= _LARGEST_SECONDS) | (seconds <= -_LARGEST_SECONDS)


def day_comes_first(cells: NDArray[Any]) -> bool | None:
    """The order of dates like 31/01/2024, or None if no cell shows it."""
    texts: Any = factorize(cells)[1] if cells.dtype.kind == "O" else []
    dates = [date for text in texts if (date := _YEAR_LAST.match(str(text).strip()))]
    if any(date[2] == "." or int(date[1]) > 12 for date in dates):
        return True
    return False if any(int(date[3]) > 12 for date in dates) else None


def parse_dates(cells: NDArray[Any], dayfirst: bool) -> NDArray[np.float64]:
    """Datetimes and written dates as epoch seconds, with NaN for any other cell."""
    if cells.dtype.kind == "M":
        return np.asarray((cells - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    positions, distinct = factorize(cells)
    texts = np.array(
        [_unambiguous(str(cell).strip().upper(), dayfirst) for cell in distinct] + [""], object
    )
    seconds = np.full(len(texts), np.nan)
    for style in ("ISO8601", "mixed"):  # the second is slow, and reads month names and AM/PM
        left = np.isnan(seconds)
        dates = pd.to_datetime(texts[left], format=style, utc=True, errors="coerce")
        seconds[left] = parse_dates(dates.tz_localize(None).to_numpy(), dayfirst)
    return seconds[positions]


def _unambiguous(text: str, dayfirst: bool) -> str:
    """A date that pandas can read in one way only, or "" for what it would wrongly accept."""
    if date := _YEAR_LAST.match(text):
        day, month = (date[1], date[3]) if dayfirst else (date[3], date[1])
        century = "" if len(date[4]) == 4 else "19" if date[4] > "68" else "20"
        iso = f"{century}{date[4]}-{month:0>2}-{day:0>2}{text[date.end() :]}"
        return iso if int(month) <= 12 else ""
    return text if _YEAR_FIRST.match(text) or _MONTH_NAME.match(text[:50]) else ""
