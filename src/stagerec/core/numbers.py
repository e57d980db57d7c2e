"""Numbers as people write them."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .arrays import Mask
from .checks import Cells, ColumnLike, as_cells, factorize, refuse_rows

GAPS = {"", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "<na>", "?", "-", "\\n", "[]"}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]*,\d+([eE][-+]?\d+)?")


def parse_numbers(cells: NDArray[Any]) -> NDArray[np.float64]:
    """A new array of the cells as numbers, with NaN for a cell that is not one.

    Commas group thousands, unless some cell shows that they mark decimals.
    """
    if cells.dtype.kind != "O":
        return (
            cells.astype(np.float64) if cells.dtype.kind in "iufb" else np.full(len(cells), np.nan)
        )
    positions, distinct = factorize(cells)
    commas = (cell.strip() for cell in distinct if isinstance(cell, str) and "," in cell)
    decimal = any(_DECIMAL_COMMA.fullmatch(x) and not _THOUSANDS.fullmatch(x) for x in commas)
    return np.array([*(parse_number(cell, decimal) for cell in distinct), np.nan])[positions]


def parse_number(cell: Any, decimal_comma: bool = True) -> float:
    """One cell as a number, or NaN."""
    if isinstance(cell, str) and "," in cell:
        if decimal_comma:
            cell = re.sub(r"\.(?=\d{3}[.,])", "", cell).replace(",", ".")
        elif _THOUSANDS.fullmatch(cell.strip()):
            cell = cell.replace(",", "")
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def find_gaps(cells: Cells) -> Mask:
    """Which cells are missing, or say so in words."""
    if cells.dtype.kind != "O":
        return np.asarray(pd.isna(cells))
    positions, distinct = factorize(cells)
    return np.array([*(str(cell).strip().casefold() in GAPS for cell in distinct), True])[positions]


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
    if cells.dtype.kind == "O":
        unsure = abs(numbers) >= 1000
        unsure[unsure] = [bool(re.fullmatch(r"[^,.]*,\d{3}\s*", str(x))) for x in cells[unsure]]
        cause = f"the {what} {{}} is ambiguous; write decimals with a point and thousands plainly"
        refuse_rows(unsure, cause, cells)
    return numbers
