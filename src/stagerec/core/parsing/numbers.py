"""Numbers as people write them."""

import re
from typing import SupportsFloat

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Cells, ColumnLike, Mask
from ..checks import refuse_rows
from .cells import as_cells, factorize

GAPS = {"", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "<na>", "?", "-", "\\n", "[]"}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]*,\d+([eE][-+]?\d+)?")


def parse_numbers(cells: Cells) -> NDArray[np.float64]:
    """A new array of the cells as numbers, with NaN for a cell that is not one.

    Commas group thousands, unless some cell shows that they mark decimals.
    """
    if cells.dtype.kind in "iufb":
        return np.array(cells, np.float64)
    if cells.dtype.kind != "O":
        return np.full(len(cells), np.nan)
    positions, distinct = factorize(cells)
    commas = (cell.strip() for cell in distinct if isinstance(cell, str) and "," in cell)
    decimal = any(_DECIMAL_COMMA.fullmatch(x) and not _THOUSANDS.fullmatch(x) for x in commas)
    numbers = np.array([*(parse_number(cell, decimal) for cell in distinct), np.nan])
    return np.asarray(numbers[positions])


def parse_number(cell: object, decimal_comma: bool = True) -> float:
    """One cell as a number, or NaN."""
    if isinstance(cell, str) and "," in cell:
        if decimal_comma:
            cell = re.sub(r"\.(?=\d{3}[.,])", "", cell).replace(",", ".")
        elif _THOUSANDS.fullmatch(cell.strip()):
            cell = cell.replace(",", "")
    try:
        return float(cell) if isinstance(cell, str | bytes | SupportsFloat) else np.nan
    except (TypeError, ValueError, OverflowError):
        return np.nan


def extremes(numbers: NDArray[np.float64]) -> tuple[float, float]:
    """The least and the greatest number, passing over NaN."""
    return np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)


def find_gaps(cells: Cells) -> Mask:
    """Which cells are missing, or say so in words."""
    if cells.dtype.kind != "O":
        return np.asarray(pd.isna(cells))
    positions, distinct = factorize(cells)
    gaps = np.array([*(str(cell).strip().casefold() in GAPS for cell in distinct), True])
    return np.asarray(gaps[positions])


def is_blank(column: ColumnLike) -> bool:
    """Whether a column has cells, and all of them are gaps."""
    first = _head(column)[:1]
    if not len(first) or str(first[0]).strip().casefold() not in GAPS:
        return False
    return bool(find_gaps(_head(column)).all() and find_gaps(as_cells(column, "cell")).all())


def holds_words(column: ColumnLike) -> bool:
    """Whether a column starts with cells that are neither numbers nor gaps, and with no number."""
    head = _head(column)
    return bool(np.isnan(parse_numbers(head)).all() and not find_gaps(head).all())


def _head(column: ColumnLike) -> Cells:
    if isinstance(column, pa.ChunkedArray):  # which is slow to convert whole
        return as_cells(column.slice(0, 100), "cell")
    return as_cells(column, "cell")[:100]


def as_numbers(values: ColumnLike, what: str, gap: float | None = None) -> NDArray[np.float64]:
    """A new array of finite numbers. A missing one becomes `gap`, or else is refused."""
    cells = as_cells(values, what)
    numbers = parse_numbers(cells)
    invalid = ~np.isfinite(numbers)
    if gap is not None and invalid.any():
        gaps = find_gaps(cells)
        numbers[gaps] = gap
        invalid &= ~gaps
    refuse_rows(invalid, f"the {what} {{}} is not a finite number", cells)
    if cells.dtype.kind == "O":  # 1,234 was read as thousands, but may have a decimal comma
        unsure = abs(numbers) >= 1000
        unsure[unsure] = [bool(re.fullmatch(r"[^,.]*,\d{3}\s*", str(x))) for x in cells[unsure]]
        cause = f"the {what} {{}} is ambiguous; write decimals with a point and thousands plainly"
        refuse_rows(unsure, cause, cells)
    return numbers
