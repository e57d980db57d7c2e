"""Numbers as shops and accountants write them: counts, prices, percentages and measures."""

import re
import unicodedata

import numpy as np

from .arrays import Doubles
from .checks import Cells, ColumnLike, as_cells, factorize, refuse_rows
from .numbers import as_numbers, parse_numbers

_QUANTITY = re.compile(
    r"(?P<open>\()?(?P<sign>[-+])?(?P<currency>[^\W\d]{0,3}[$€£¥₹₩₽₺]|(?:usd|eur|gbp|chf|rs)\.?)?\s*"
    r"(?P<later_sign>-)?(?P<digits>\d{1,3}(?:[ '\u2019]\d{3})+(?:[.,]\d+)?|\d[\d.,]*|\.\d+)"
    r"(?P<last_sign>-)?\s*(?P<unit>[%$€£¥₹₩₽₺]|°?[^\W\d]{1,12}[23]?(?:/\w{1,4})?\.?)?(?(open)\))"
)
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
    """The number in each cell, or NaN, and its unit, or ""."""
    if cells.dtype.kind != "O":
        return parse_numbers(cells), np.full(len(cells), "", object)
    positions, distinct = factorize(cells)
    parts = np.array([*map(split_quantity, distinct), (None, "")], object)
    return parse_numbers(parts[:, 0])[positions], parts[positions, 1]


def as_counts(values: ColumnLike) -> Doubles:
    """A new array of plays or quantities, in which a gap counts as 1."""
    cells = as_cells(values, "count")
    if cells.dtype.kind != "O":
        return as_numbers(cells, "count", gap=1)
    positions, distinct = factorize(cells)
    pairs = zip(distinct, map(split_quantity, distinct), strict=True)
    bare = np.array([*(cell if unit else digits for cell, (digits, unit) in pairs), None], object)
    pointed = np.array([isinstance(cell, str) and "." in cell for cell in bare])
    if not pointed[:-1].all() and all(map(_POINT_THOUSANDS.fullmatch, bare[pointed])):
        cause = "the count {} is ambiguous; write thousands plainly"
        refuse_rows(pointed[positions], cause, cells)
    return as_numbers(bare[positions], "count", gap=1)
