"""Where the table is in a text file, judged by its first lines."""

import csv
import io
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import isnan
from typing import Any

from ..core.numbers import GAPS, parse_number

COLONS = "\x1f"  # stands for "::", since CSV readers take one character
COMMENTS = ("#", "```")
Rows = dict[int, list[str]]  # by the line on which each starts, from 0


@dataclass
class Dialect:
    """How a line is cut into fields."""

    separator: str
    quoted: bool

    def reader(self, text: str) -> Any:
        """A reader that stops with csv.Error at a broken quote."""
        return csv.reader(
            io.StringIO(text.replace("::", COLONS) if self.separator == COLONS else text),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )

    def split(self, text: str) -> Rows:
        """The rows that are not blank, up to the first broken quote."""
        reader, rows, line = self.reader(text), {}, 0
        with suppress(csv.Error):
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    rows[line] = _trimmed(cells) if self.separator == " " else cells
                line = reader.line_num
        return rows


def find_dialect(head: str, min_width: int) -> tuple[Dialect, Rows, int]:
    """The dialect that cuts the most lines into equally many fields, its rows and that width."""
    best, most = None, 0.0
    for separator in (COLONS, "\t", ";", ",", "|", " "):
        for dialect in (Dialect(separator, True), Dialect(separator, False)):
            rows = dialect.split(head)
            widths = Counter[int]()
            for row in reversed(rows.values()):  # in a tie, data outvotes the title
                if len(row) > 1 and not row[0].startswith("# "):
                    widths[len(row)] += 1 + "".join(row).count("\n")
            for width, count in widths.most_common(1):
                # Names and dates hold spaces, and ratings hold decimal commas.
                score = count * (0.6 if separator == " " else 1) * (0.5 if width < min_width else 1)
                if score > most:
                    best, most = (dialect, rows, width), score
    if best is None:
        raise ValueError("found no table with several columns" if head.strip() else "it is empty")
    return best


def find_header(
    rows: Rows, width: int, is_named: Callable[[list[str]], bool], header: bool | None, usual: bool
) -> tuple[list[str] | None, int]:
    """The column names, if any, and the line on which the data starts.

    `is_named` recognises a header by its names, and `usual` decides when nothing else does.
    """
    table = {k: row for k, row in rows.items() if not _is_note(row, width)}
    if not table:
        raise ValueError("the table has no rows")
    start, first = next(iter(table.items()))
    filled = Counter(len(_trimmed(row)) for row in table.values()).most_common(1)[0][0]
    for line, row in rows.items() if header is not False else ():
        row = row[1:] if row[0] == "#" and len(row) > width else row
        if filled <= len(_trimmed(row)) <= width:
            if any(map(_is_number, row)):
                break
            if is_named(row):
                start, first, header = line, row, True
                break
    if header is None:
        header = is_named(first) or _heads(first, list(table.values())[1:], usual)
    return (first, start + 1 + "".join(first).count("\n")) if header else (None, start)


def _heads(first: list[str], below: list[list[str]], usual: bool) -> bool:
    """Whether a row of unfamiliar words is a header."""
    if _is_number(first[0]):
        return False
    if usual and not first[0]:  # as pandas saves an unnamed index
        return True
    columns = list(zip(first, *(row for row in below if len(row) >= len(first)), strict=False))
    for top, *cells in columns:
        if cells and all(map(_is_number, cells)):
            return not (_is_number(top) or top.casefold() in GAPS)
    return usual and not any(top in cells for top, *cells in columns)


def _is_note(row: list[str], width: int) -> bool:
    comment = row[0].startswith(COMMENTS) and (len(row) != width or row[0][1:2] in " ")
    return comment or (not any(row[1:]) and not _is_number(row[0]))


def _is_number(cell: str) -> bool:
    return not isnan(parse_number(cell))


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((k for k, cell in enumerate(row, 1) if cell), default=0)]
