"""Numbers as people write them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .checks import as_column, refuse_rows


def parse_numbers(cells: NDArray[Any]) -> NDArray[np.float64]:
    """A new array of the cells as numbers, with NaN for a cell that is not one."""
    if cells.dtype.kind in "iufb":
        return cells.astype(np.float64)
    positions, distinct = pd.factorize(cells)
    return np.array([*map(_number, distinct), np.nan])[positions]


def _number(cell: Any) -> float:
    try:
        return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def as_numbers(values: Any, what: str) -> NDArray[np.float64]:
    """A new array of finite numbers; anything else is refused."""
    cells = as_column(values, what)
    numbers = parse_numbers(cells)
    refuse_rows(~np.isfinite(numbers), f"the {what} {{}} is not a finite number", cells)
    return numbers
