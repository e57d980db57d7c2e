"""Numbers as shops and accountants write them: counts, prices, percentages and measures."""

import re
import unicodedata

import numpy as np

from ..arrays import Cells, ColumnLike, Doubles
from ..checks import refuse_rows
from .cells import as_cells, factorize
from .numbers import as_numbers, parse_numbers

_QUANTITY = re.compile(
    r"(?P<open>\()?(?P<sign>[-+])?(?P<currency>[^\W\d]{0,3}[$€£¥₹₩₽₺]|(?:usd|eur|gbp|chf|rs)\.?)?\s*"
    r"(?P<later_sign>-)?(?P<digits>\d{1,3}(?:[ '\u2019]\d{3})+(?:[.,]\d+)?|\d[\d.,]*|\.\d+)"
    r"(?P<last_sign>-)?\s*(?P<unit>[%$€£¥₹₩₽₺]|°?[^\W\d]{1,12}[23]?(?:/\w{1,4})?\.?)?(?(open)\))"
)
# Of a base unit, so that 800 g and 1.2 kg compare.
_MULTIPLES: dict[str, dict[str, float]] = {
    "g": {"mg": 1e-3, "kg": 1e3, "oz": 28.35, "lb": 453.6},
    "m": {"mm": 1e-3, "cm": 1e-2, "km": 1e3},
    "l": {"ml": 1e-3, "cl": 1e-2},
    "min": {"minute": 1, "h": 60, "hr": 60, "hour": 60},
    "mb": {"kb": 1e-3, "gb": 1e3, "tb": 1e6},
}
_BASE_UNITS = {unit: (base, n) for base, units in _MULTIPLES.items() for unit, n in units.items()}
_POINT_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def split_quantity(cell: object) -> tuple[object, str]:
    """A cell like ``($1 200.50)`` as ``-1200.50`` and its unit; any other as it is, and ""."""
    if not isinstance(cell, str):
        return cell, ""
    text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").strip().casefold()
    if not (parts := _QUANTITY.fullmatch(text)):
        return cell, ""
    negative = parts["open"] or "-" in parts.group("sign", "later_sign", "last_sign")
    digits = re.sub("[ '\u2019]", "", parts["digits"])
    unit = (parts["currency"] or "") + (parts["unit"] or "")
    return f"-{digits}" if negative else digits, unit.rstrip(".s")  # "1 page" and "2 pages"


def parse_quantities(cells: Cells) -> tuple[Doubles, Cells]:
    """The number in each cell, or NaN, and its unit, or "". 2 kg is 2000 g."""
    if cells.dtype.kind != "O":
        return parse_numbers(cells), np.full(len(cells), "", object)
    positions, distinct = factorize(cells)
    parts = np.array([*map(split_quantity, distinct), (None, "")], object)
    units, factors = zip(*(_BASE_UNITS.get(unit, (unit, 1)) for unit in parts[:, 1]), strict=True)
    with np.errstate(over="ignore"):
        numbers = parse_numbers(parts[:, 0]) * factors
    return numbers[positions], np.array(units, object)[positions]


def as_counts(values: ColumnLike) -> Doubles:
    """A new array of plays or quantities, in which a gap counts as 1."""
    cells = as_cells(values, "count")
    if cells.dtype.kind != "O":
        return as_numbers(cells, "count", gap=1)
    positions, distinct = factorize(cells)
    pairs = zip(distinct, map(split_quantity, distinct), strict=True)
    bare = np.array([*(cell if unit else digits for cell, (digits, unit) in pairs), None], object)
    pointed = np.array([isinstance(cell, str) and "." in cell for cell in bare])
    # Beside whole numbers, 1.500 may be fifteen hundred.
    if not pointed[:-1].all() and all(map(_POINT_THOUSANDS.fullmatch, bare[pointed])):
        cause = "the count {} is ambiguous; write thousands plainly"
        refuse_rows(pointed[positions], cause, cells)
    return as_numbers(bare[positions], "count", gap=1)
