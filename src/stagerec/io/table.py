"""The cells of a file, and their conversion to ids, numbers and times."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import Array, Cells
from ..core.checks import NoRatingsError, RowError, refuse_rows
from ..core.parsing.cells import as_cells
from ..core.parsing.names import split_type
from ..core.parsing.numbers import extremes
from ..core.parsing.times import as_optional_timestamps
from ..core.runtime.limits import check_memory

Place = Callable[[int], str]  # where a row is in its file, in words
_TIME_TYPES = (pa.uint32(), pa.int64(), pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC"))
_BYTES_PER_CELL = 16  # in Arrow, and again as ratings
_LAST_DIGIT_DATE = 2099_12_31
_SERIAL_DAYS = (25_569, 73_051)  # 1970 and 2100, as spreadsheets count days
_DATED = re.compile("(?i)date|day")
_ROUNDED = r"[1-9]([.,]\d+)?[eE]\+\d\d"  # such as 9.78031E+12
_ERRORS = ["#N/A!", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"]


@contextmanager
def blaming(path: Path, place: Place = "line {}".format) -> Iterator[None]:
    """Add the file, and the place of the row at fault, to errors raised inside."""
    try:
        yield
    except RowError as error:
        raise ValueError(f"{path}, {place(error.row)}: {error.cause}") from None
    except NoRatingsError as error:
        raise NoRatingsError(f"{path}: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def check_table_size(n_rows: int, n_columns: int) -> None:
    job = f"reading {n_rows:,} rows of {n_columns:,} columns"
    check_memory(_BYTES_PER_CELL * n_rows * n_columns, job)


@dataclass
class FileTable:
    """Columns as Arrow arrays, which for a text file hold text, so that nothing is guessed."""

    names: list[str] | None
    columns: list[pa.ChunkedArray]
    place: Place

    @property
    def names_or_positions(self) -> list[str]:
        return self.names or list(map(str, range(len(self.columns))))

    def ids(self, k: int) -> Cells:
        return typed_ids(self.columns[k])

    def numbers(self, k: int) -> Cells:
        """Numbers if the text is plain, and otherwise the text, for `Ratings` to judge."""
        return _cells(self.columns[k], pa.int8(), pa.float64())

    def counts(self, k: int) -> Cells:
        """The same, but text unless all are whole, since 1.500 may be fifteen hundred."""
        return _cells(self.columns[k], pa.int64())

    def timestamps(self, k: int, dayfirst: bool | None, in_log: bool) -> Array:
        """Epoch seconds, with NaN for a gap, also from the day numbers of a spreadsheet.

        In a log, whole numbers may be positions, so they are days only if the header says so.
        """
        cells = _cells(self.columns[k], *_TIME_TYPES)
        if cells.dtype == np.uint32 and np.min(cells) > _LAST_DIGIT_DATE:
            return np.asarray(cells)  # plain seconds, which need no copy
        seconds = as_optional_timestamps(cells, dayfirst)
        low, high = extremes(seconds)
        if not _SERIAL_DAYS[0] < low <= high < _SERIAL_DAYS[1] or cells.dtype.kind == "M":
            return seconds
        if in_log and not (_DATED.search(self.names_or_positions[k]) or (seconds % 1 > 0).any()):
            return seconds
        logging.getLogger("stagerec").info("read the times as spreadsheet day numbers")
        return ((seconds - _SERIAL_DAYS[0]) * 86_400.0).round()

    def attributes(self, k: int) -> Cells:
        """Numbers if every cell is one or is blank, and otherwise text or lists; a blank is NaN."""
        column = self.columns[k]
        if _is_text(column):
            column = pc.if_else(pc.is_in(column, pa.array(["", *_ERRORS])), None, column)
            kind = split_type(self.names_or_positions[k])[1]
            if kind in ("token_seq", "float_seq"):
                column = pc.utf8_split_whitespace(column)
            if kind == "float_seq":
                column = column.cast(pa.list_(pa.float64()))
        cells = _cells(column, pa.int64(), pa.float64())
        return cells if isinstance(cells, np.ndarray) else cells.to_numpy(object, na_value=np.nan)

    def holds_times(self, k: int) -> bool:
        """Whether a column starts with a date or a recent epoch time."""
        first = str(self.columns[k][0])
        return bool(re.match(r"\d{9}|(19|20)\d{6}$|\w+[-/. ]+\w+[-/., ]+\d\d", first))


def typed_ids(column: pa.ChunkedArray) -> Cells:
    """Integers if every id is one, and otherwise text."""
    if not _is_text(column) or column.null_count:
        return as_cells(column, "id")
    integers = _cast(column, pa.int64())
    # Arrow also takes 007, +7 and 0x7 for integers, all of which sort before "1".
    if integers is not None and _are_integers(column.filter(pc.less(column, "1")).unique()):
        return integers
    encoded = column.dictionary_encode().combine_chunks()
    labels, codes = encoded.dictionary, np.asarray(encoded.indices)
    if _are_integers(labels):
        whole = pc.replace_substring_regex(labels, r"\..*", "")
        return np.asarray(whole.cast(pa.int64()).take(encoded.indices))
    ids = pd.Categorical.from_codes(codes, pd.Index(as_cells(labels, "id")), validate=False)
    faults = {
        "was rounded by a spreadsheet; export its column as text": _match(labels, _ROUNDED),
        "is a spreadsheet's error": pc.is_in(labels, pa.array(_ERRORS)),
    }
    for cause, faulty in faults.items():
        if faulty.true_count:
            refuse_rows(np.asarray(faulty)[codes], f"the id {{}} {cause}", ids)
    return ids


def _is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _match(texts: pa.Array, pattern: str) -> pa.BooleanArray:
    return pc.match_substring_regex(texts, f"^({pattern})$")


def _are_integers(texts: pa.Array) -> bool:
    return not _match(texts, r"(0|-?[1-9][0-9]{0,17})(\.0+)?").false_count


def _cast(column: pa.ChunkedArray, kind: pa.DataType) -> Cells | None:
    with suppress(pa.ArrowInvalid):
        head = np.asarray(column[:100].cast(kind))  # Arrow is slow to fail on a long column
        if column.null_count:  # which turn integers into floats
            return np.asarray(column.cast(kind))
        cells, start = np.empty(len(column), head.dtype), 0
        for chunk in column.chunks:  # one at a time, so that Arrow's copy stays in the cache
            cells[start : start + len(chunk)] = chunk.cast(kind)
            start += len(chunk)
        return cells
    return None


def _cells(column: pa.ChunkedArray, *kinds: pa.DataType) -> Cells:
    """A column as it is or, if it is text, as the first of `kinds` that fits it."""
    for kind in kinds if _is_text(column) else ():
        if (cells := _cast(column, kind)) is not None:
            return cells
    return as_cells(column, "cell")
