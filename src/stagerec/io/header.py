"""Whether a text file has a row of column names, judged by its first lines."""

import re
from collections import Counter
from dataclasses import dataclass
from math import isnan

from ..core.checks import RowError
from ..core.parsing.names import chosen_columns, has_word_id, id_columns, plain, usual_columns
from ..core.parsing.numbers import GAPS, parse_number
from ..core.parsing.roles import Choices
from .dialect import COMMENTS, HeadRows, trimmed

_UNCLEAR = "cannot tell whether this row names the columns; say header=True or header=False"


@dataclass
class Expected:
    """What the caller wants of a table."""

    chosen: Choices  # the roles, among which "id" means a table of features
    header: bool | None = None
    wide: bool = False

    @property
    def min_width(self) -> int:
        needs_ratings = "rating" in self.chosen and "count" not in self.chosen
        return 3 if needs_ratings and not self.wide else 2

    def is_named(self, row: list[str]) -> bool:
        """Whether enough of these are names for the roles."""
        named = {k for role in self.chosen for k in usual_columns(row, role)}
        named.update(k for k, name in enumerate(row) if has_word_id(name) and " " not in name)
        if "id" in self.chosen:  # one name has to do, and "user" or "book" may be a mere value
            named.update(k for k in id_columns(row) if k == 0 or plain(row[k]).endswith("id"))
        for choice in self.chosen.values():
            if isinstance(choice, str) and not choice.isdigit():
                named.update(chosen_columns(row, choice))
        return len(named) >= (1 if "id" in self.chosen else 2)


def find_header(rows: HeadRows, width: int, expected: Expected) -> tuple[list[str] | None, int]:
    """The column names, if any, and the line on which the data starts, from 0."""
    table = {k: row for k, row in rows.items() if not _is_note(row, width)}
    if not table:
        raise ValueError("the table has no rows")
    (line, names), *others = table.items()
    below = [row for _, row in others]
    header = expected.header
    if header is not False:
        if expected.wide:
            if below and _has_three_header_rows(names, rows.get(line + 2)):
                line, names = line + 2, [rows[line + 2][0], *below[0][1:]]
            elif below and len(trimmed(names)) == 2 < len(trimmed(below[0])):
                line, names = others[0]  # below Excel's "Sum of rating, Column Labels"
            elif header is None and _looks_rated(names, below):
                raise RowError(line + 1, _UNCLEAR)
            header = True
        elif named := _named_row(rows, table, width, expected):
            (line, names), header = named, True
    if header is None:
        header = _heads(names, below, expected)
        if header is None:
            raise RowError(line + 1, _UNCLEAR)
    if not header:
        return None, line
    return names, line + 1 + "".join(names).count("\n")  # a name may span lines


def is_numbered(names: list[str]) -> bool:
    """Whether these are 0, 1, 2, ... as pandas names columns, perhaps after an unnamed index."""
    numbers = names if names[0] else names[1:]
    return numbers == list(map(str, range(len(numbers))))


def _named_row(
    rows: HeadRows, table: HeadRows, width: int, expected: Expected
) -> tuple[int, list[str]] | None:
    """The first full row of usual names before any numbers, which may follow titles."""
    filled = Counter(len(trimmed(row)) for row in table.values()).most_common(1)[0][0]
    for line, row in rows.items():
        row = row[1:] if row[0] == "#" and len(row) > width else row
        if filled <= len(trimmed(row)) <= width:
            if any(map(_is_number, row)):
                break
            if expected.is_named(row):
                return line, row
    return None


def _heads(first: list[str], below: list[list[str]], expected: Expected) -> bool | None:
    """Whether the first row is a header; None if it may as well be data."""
    features = "id" in expected.chosen
    if expected.is_named(first):
        return True
    if is_numbered(first):
        return _numbers_head(first, below, features)
    if _is_number(first[0]):
        return False
    if features and not first[0]:  # as pandas saves an unnamed index
        return True
    if re.fullmatch("(user|item|movie)(id)?", plain(first[0])):  # as in a pivot table
        return True
    columns = list(zip(first, *(row for row in below if len(row) >= len(first)), strict=False))
    for top, *cells in columns:
        if cells and all(map(_is_number, cells)):
            return not (_is_number(top) or top.casefold() in GAPS)
    if not features or any(top in cells for top, *cells in columns):
        return False
    # Ids like tt001 or "a:" have a shape that a name lacks.
    shape = _shape(first[0])
    return not (below and re.search(r"[^a _]", shape) and shape == _shape(below[0][0]))


def _numbers_head(first: list[str], below: list[list[str]], features: bool) -> bool | None:
    """The same for a first row of 0, 1, 2, ..."""
    if features or not first[0] or not all(_is_number(cell) for row in below for cell in row[:2]):
        return True
    # Where users count from 0, "0,1,2" may be a rating, and "0 1" is how lists of links start.
    has_user_zero = any(row[0] == "0" for row in below)
    if len(first) == 2:
        return False if has_user_zero else None
    return None if has_user_zero or not below else True


def _has_three_header_rows(first: list[str], third: list[str] | None) -> bool:
    """Whether pandas wrote a pivot table as the values' name, the items, and the users' name."""
    return not first[0] and len(set(first[1:])) == 1 and third is not None and not any(third[1:])


def _looks_rated(first: list[str], below: list[list[str]]) -> bool:
    """Whether the first row of a wide table looks like the ratings in the other rows."""
    if not first[0] or usual_columns(first[:1], "user") or usual_columns(first[:1], "item"):
        return False
    names = [parse_number(name) for name in first[1:] if name.casefold() not in GAPS]
    ratings = [parse_number(cell) for row in below for cell in row[1:] if _is_number(cell)]
    if any(map(isnan, names)) or not ratings or names == list(range(1, len(first))):
        return False
    return all(min(ratings) - 1 <= name <= max(ratings) + 1 for name in names)


def _shape(cell: str) -> str:
    """With "a" for each run of letters and "9" for each of digits."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", cell))


def _is_note(row: list[str], width: int) -> bool:
    """Whether a row is a comment, or a title in its first cell alone."""
    comment = row[0].startswith(COMMENTS) and (len(row) != width or row[0][1:2] in " ")
    return comment or (not any(row[1:]) and not _is_number(row[0]))


def _is_number(cell: str) -> bool:
    return not isnan(parse_number(cell))
