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

from ..core.checks import NoRatingsError, RowError, refuse_rows
from ..core.numbers import GAPS, parse_number
from ..core.times import as_timestamps

_TIME_TYPES = (pa.int64(), pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC"))
_DATED = re.compile("(?i)date|day")
_SERIAL_DAYS = (25_569, 73_051)  # 1970 and 2100, as spreadsheets count days


@contextmanager
def blaming(path: Path, place: Callable[[int], str] = "line {}".format) -> Iterator[None]:
    """Add the file, and the place of the row at fault, to errors raised inside."""
    try:
        yield
    except RowError as error:
        raise ValueError(f"{path}, {place(error.row)}: {error.cause}") from None
    except NoRatingsError as error:
        raise NoRatingsError(f"{path}: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@dataclass
class Table:
    """Columns as Arrow arrays, which for a text file hold text, so that nothing is guessed."""

    names: list[str] | None
    columns: list[Any]
    place: Callable[[int], str]  # where a row is in the file

    @property
    def names_or_positions(self) -> list[str]:
        return self.names or list(map(str, range(len(self.columns))))

    def cells(self, k: int, *types: Any) -> Any:
        """A column as an array of the first of `types` that fits its text, or as categories."""
        column = self.columns[k]
        if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
            return np.asarray(column)
        for dtype in types:
            with suppress(pa.ArrowInvalid):
                column[:100].cast(dtype)  # Arrow is slow to fail on a long column
                return np.asarray(column.cast(dtype))
        return column.dictionary_encode().to_pandas().array

    def ids(self, k: int) -> Any:
        """Integers if every id is one, and otherwise text."""
        ids = self.cells(k)
        if not isinstance(ids, pd.Categorical) or ids.isna().any():
            return ids
        labels = ids.categories.astype("string[pyarrow]").str
        if labels.fullmatch(r"(0|-?[1-9][0-9]{0,17})(\.0+)?").all():
            whole = pa.array(labels.replace(r"\..*", "", regex=True))
            return np.asarray(whole.cast(pa.int64()))[ids.codes]
        rounded = np.asarray(labels.fullmatch(r"[1-9]([.,]\d+)?[eE]\+\d\d"), bool)
        cause = "the id {} was rounded by a spreadsheet; export its column as text"
        refuse_rows(rounded[ids.codes], cause, ids)
        return ids

    def numbers(self, k: int) -> Any:
        """Floats if the text is plain, and otherwise the text, for `Ratings` to judge."""
        return self.cells(k, pa.float64())

    def timestamps(self, k: int, dayfirst: bool | None, in_log: bool) -> NDArray[np.float64]:
        """Epoch seconds, also from dates written as 20240131 or as spreadsheet day numbers.

        In a log, whole numbers may be positions, so they are dates only if the header says so.
        """
        cells = self.cells(k, *_TIME_TYPES)
        positions = (
            in_log and cells.dtype.kind == "i" and not _DATED.search(self.names_or_positions[k])
        )
        if cells.dtype.kind in "if":
            low, high = cells.min(), cells.max()
            if not positions and _SERIAL_DAYS[0] < low <= high < _SERIAL_DAYS[1]:
                logging.getLogger("stagerec").info("read the times as spreadsheet day numbers")
                cells = ((cells - _SERIAL_DAYS[0]) * 86_400.0).round()
            elif 19_000_000 < low <= high < 21_000_000:
                with suppress(ValueError):
                    cells = pd.to_datetime(
                        cells.astype(int).astype(str), format="%Y%m%d"
                    ).to_numpy()
        return as_timestamps(cells, dayfirst)

    def attributes(self, k: int) -> NDArray[Any]:
        """Numbers if every cell is one or is blank, and otherwise text; a blank is NaN."""
        if (column := self.columns[k]).type == pa.string():
            self.columns[k] = pc.if_else(pc.equal(column, ""), None, column)
        return np.asarray(self.cells(k, pa.int64(), pa.float64()))

    def is_blank(self, k: int) -> bool:
        """Whether a column is empty text throughout."""
        column = self.columns[k]
        return str(column[0]) == "" and column.unique().to_pylist() == [""]

    def holds_words(self, k: int) -> bool:
        """Whether a column starts with words, and has no number among them."""
        head = [str(cell) for cell in self.columns[k][:100]]
        return head[0].casefold() not in GAPS and all(np.isnan(parse_number(x)) for x in head)

    def holds_times(self, k: int) -> bool:
        """Whether a column starts with a date or a recent epoch time."""
        first = str(self.columns[k][0])
        return bool(re.match(r"\d{9}|(19|20)\d{6}$|\w+[-/. ]+\w+[-/., ]+\d\d", first))
