"""Timestamps, as seconds since 1970 in UTC."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .checks import as_column, refuse_rows
from .numbers import parse_numbers

_LARGEST_SECONDS = 1e11  # the year 5138; as milliseconds, 1973


def as_timestamps(values: Any) -> NDArray[np.float64]:
    """Epoch times, datetimes or written dates as a new array of epoch seconds."""
    cells = as_column(values, "timestamp")
    seconds = parse_dates(cells) if cells.dtype.kind == "M" else parse_numbers(cells)
    written = np.isnan(seconds)
    if cells.dtype == object and written.any():
        seconds[written] = parse_dates(cells[written])
    refuse_rows(~np.isfinite(seconds), "the timestamp {} is not a date or a number", cells)
    for _ in ("milliseconds", "microseconds", "nanoseconds"):
        seconds[(seconds >= _LARGEST_SECONDS) | (seconds <= -_LARGEST_SECONDS)] /= 1000
    return seconds


def parse_dates(cells: NDArray[Any]) -> NDArray[np.float64]:
    dates = pd.to_datetime(cells, format="mixed", utc=True, errors="coerce")
    return np.array((dates - pd.Timestamp(0, tz="UTC")).total_seconds())
