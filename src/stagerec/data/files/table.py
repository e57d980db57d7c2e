"""The cells of a file, and their conversion to ids, numbers and times."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..checks import RowError, refuse_rows
from ..ids import canonical
from ..times import as_timestamps

_SERIAL_DAYS = (25_569, 73_051)  # 1970 and 2100, as spreadsheets count days


@contextmanager
def blaming(path: Path, place: Callable[[int], str] = "line {}".format) -> Iterator[None]:
    """Add the file, and the place of the row at fault, to errors raised inside."""
    try:
        yield
    except RowError as error:
        raise ValueError(f"{path}, {place(error.row)}: {error.cause}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@dataclass
class Table:
    """Columns as Arrow arrays, which for a text file hold text, so that nothing is guessed."""

    names: list[str] | None
    columns: list[Any]
    place: Callable[[int], str]  # where a row is in the file

    def cells(self, k: int, *types: Any) -> NDArray[Any]:
        """A column as the first of `types` that fits all its text, or else as it is."""
        column = self.columns[k]
        for dtype in types if column.type == pa.string() else ():
            with suppress(pa.ArrowInvalid):
                column[:100].cast(dtype)  # Arrow is slow to fail on a long column
                return np.asarray(column.cast(dtype))
        return np.asarray(column)

    def ids(self, k: int) -> NDArray[Any]:
        """Integers if every id is one, and otherwise text."""
        if self.columns[k].type != pa.string() or self.columns[k].null_count:
            return self.cells(k)
        encoded = self.columns[k].dictionary_encode().combine_chunks()
        distinct, positions = encoded.dictionary, np.asarray(encoded.indices)
        if pc.all(pc.match_substring_regex(distinct, "^(0|-?[1-9][0-9]{0,17})$")).as_py():
            return np.asarray(distinct.cast(pa.int64()))[positions]
        labels = np.asarray(distinct)
        rounded = np.asarray(pc.match_substring_regex(distinct, r"^\d([.,]\d+)?[eE]\+\d\d$"))
        if rounded.any():
            cause = "the id {} was rounded by a spreadsheet; export its column as text"
            refuse_rows(rounded[positions], cause, labels[positions])
        if all(isinstance(key := canonical(x), int) and abs(key) < 2**63 for x in labels):
            labels = np.array([canonical(label) for label in labels], np.int64)
        return labels[positions]

    def numbers(self, k: int) -> NDArray[Any]:
        """Floats if the text is plain, and otherwise the text, for `Ratings` to judge."""
        return self.cells(k, pa.float64())

    def timestamps(self, k: int, dayfirst: bool | None) -> NDArray[np.float64]:
        """Epoch seconds, also from dates written as 20240131 or as spreadsheet day numbers."""
        cells = self.cells(k, pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC"))
        if cells.dtype.kind in "if":
            low, high = cells.min(), cells.max()
            if _SERIAL_DAYS[0] < low <= high < _SERIAL_DAYS[1]:
                logging.getLogger("stagerec").info("read the times as spreadsheet day numbers")
                return ((cells - _SERIAL_DAYS[0]) * 86_400.0).round()
            if 19_000_000 < low <= high < 21_000_000:
                with suppress(ValueError):
                    cells = pd.to_datetime(cells.astype(int), format="%Y%m%d").to_numpy()
        return as_timestamps(cells, dayfirst)

    def holds_times(self, k: int) -> bool:
        """Whether there is such a column, and it starts with a date or a recent epoch time."""
        first = str(self.columns[k][0]) if k < len(self.columns) else ""
        return bool(re.match(r"\d{9}|(19|20)\d{6}$|\w+[-/. ]+\w+[-/., ]+\d\d", first))
