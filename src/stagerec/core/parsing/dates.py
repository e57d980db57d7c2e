"""Dates as people write them.

A text is cut into its day, its clock time and its zone. Days and zones are few, so each is read on
its own, while the clock times are read all at once.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Cells, Doubles

_PARTS = (
    r"^(?P<day>[^:]*)[T\s](?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r"\s*(?:(?P<half>[AP])\.?M\.?)?(?P<zone>.*)$"
)
# The year follows the zone in "Wed Jan 31 10:00:00 +0000 2024".
_ZONE = re.compile(r"(?:Z|UTC|GMT)?\s*(?:([-+])(\d\d?):?([0-5]\d)?)?\s*(\d{4})?\s*(?:\(.*\))?")
_YEAR_FIRST = re.compile(r"\d{4}([-/.]\d\d?[-/.]\d|\d{4}T)")
_YEAR_LAST = r"^(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?P<year>\d{4}|\d\d)(?:\b|T)"
_MONTH_NAME = re.compile(
    r"(?=.*\d.*\d\d)(\w+\W+){0,2}(JAN|FEB|MA[RY]|APR|JU[NL]|AUG|SEP|OCT|NOV|DEC)"
)
_BLOCK = 1 << 17  # Ctrl-C acts between blocks


def parse_dates(cells: Cells, dayfirst: bool) -> Doubles:
    """Datetimes and written dates as epoch seconds, with NaN for any other cell."""
    if cells.dtype.kind == "M":
        return np.asarray((np.asarray(cells) - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if cells.dtype.kind != "O":
        return np.full(len(cells), np.nan)
    read_day = cache(partial(_read_day, dayfirst=dayfirst))
    blocks = (_texts(cells[start : start + _BLOCK]) for start in range(0, len(cells), _BLOCK))
    return np.concatenate([[], *(_parse_block(block, read_day) for block in blocks)])


def day_comes_first(cells: Cells) -> bool | None:
    """The order of dates like 31/01/2024, or None if no cell shows it."""
    dates = numbered_dates(cells)
    if any(date["mark"] == "." or int(date["first"]) > 12 for date in dates):
        return True
    return False if any(int(date["second"]) > 12 for date in dates) else None


def year_may_come_first(cells: Cells) -> bool:
    """Whether all the dates in numbers are like 24-01-31, which may be in 2024 or in 2031."""
    dates = numbered_dates(cells)
    return bool(dates) and all(
        len(date["first"]) == len(date["year"]) == 2
        and int(date["second"]) <= 12
        and 1 <= int(date["year"]) <= 31
        for date in dates
    )


def numbered_dates(cells: Cells) -> list[re.Match[str]]:
    """The distinct days that are written like 31/01/2024."""
    if cells.dtype.kind != "O":
        return []
    days = pc.utf8_slice_codeunits(_texts(cells), 0, len("31/01/2024 ")).unique()
    return [date for day in days.to_pylist() if (date := re.match(_YEAR_LAST, day))]


def _texts(cells: Cells) -> pa.Array:
    texts = pa.chunked_array(pa.array(pd.Series(cells).astype("string[pyarrow]"))).combine_chunks()
    return pc.ascii_upper(pc.utf8_trim_whitespace(texts.fill_null(""))).cast(pa.string())


def _parse_block(texts: pa.Array, read_day: Callable[[str], float]) -> Doubles:
    for zone in (None, "UTC"):  # ISO times, without or with offsets, which Arrow reads itself
        with suppress(pa.ArrowInvalid):
            texts[:1].cast(pa.timestamp("us", zone))  # Arrow is slow to fail on many
            moments = texts.cast(pa.timestamp("us", zone))
            return parse_dates(np.asarray(moments), dayfirst=False)
    parts = pc.extract_regex(texts, _PARTS)
    hour, minute, second = (_numbers(parts, name) for name in ("hour", "minute", "second"))
    half = pc.struct_field(parts, "half").fill_null("")
    morning, afternoon = np.asarray(pc.equal(half, "A")), np.asarray(pc.equal(half, "P"))
    hour = hour - 12 * (morning & (hour == 12)) + 12 * (afternoon & (hour < 12))
    clock = np.where(hour < np.where(morning, 12, 24), 3600 * hour + 60 * minute + second, np.nan)
    day, zone = pc.struct_field(parts, "day"), pc.struct_field(parts, "zone")
    days = pc.coalesce(pc.binary_join_element_wise(day, zone, "\0"), texts).dictionary_encode()
    midnights = np.array([read_day(text) for text in days.dictionary.to_pylist()])
    return np.asarray(midnights[np.asarray(days.indices)] + clock)


def _numbers(parts: pa.StructArray, name: str) -> Doubles:
    digits = pc.utf8_lpad(pc.struct_field(parts, name).fill_null(""), 1, "0")
    return np.asarray(digits.cast(pa.float64()))


def _read_day(text: str, dayfirst: bool) -> float:
    """The start of a day, which is followed by a NUL and its zone, if it has one."""
    day, _, zone = text.partition("\0")
    if not (parts := _ZONE.fullmatch(zone.strip())):
        return np.nan
    sign, hours, minutes, year = parts.groups("")
    offset = 3600 * int(hours or 0) + 60 * int(minutes or 0)
    day = _unambiguous(f"{day.removesuffix(' AT').rstrip(', ')} {year}".strip(), dayfirst)
    try:
        start = pd.Timestamp(day).timestamp() if day else np.nan
    except (ValueError, OverflowError):
        return np.nan
    return start + offset if sign == "-" else start - offset


def _unambiguous(text: str, dayfirst: bool) -> str:
    """A date that pandas can read in one way only, or "" for what it would wrongly accept."""
    if date := re.match(_YEAR_LAST, text):
        first, second, year = date["first"], date["second"], date["year"]
        day, month = (first, second) if dayfirst else (second, first)
        if len(year) == 2:
            year = ("19" if year > "68" else "20") + year  # as strptime reads %y
        iso = f"{year}-{month:0>2}-{day:0>2}{text[date.end('year') :]}"
        return iso if int(month) <= 12 else ""
    return text if _YEAR_FIRST.match(text) or _MONTH_NAME.match(text[:50]) else ""
