"""How the lines of a text file are cut into fields, judged by its first lines."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _csv import Reader


COLONS = "\x1f"  # stands for "::", since CSV readers take one character
COMMENTS = ("#", "```")
_SPACE_DISCOUNT = 0.6  # names and dates hold spaces too
_NARROW_DISCOUNT = 0.5  # too few fields may come from cutting at a decimal comma
_QUOTED_FIELD = re.compile(rb'(?<![^,;\t| :\n])"(?:[^"]++|"")*+"(?![^,;\t| :\n])')
HeadRows = dict[int, list[str]]  # by the line on which each starts, from 0


@dataclass
class Dialect:
    """How a line is cut into fields."""

    separator: str
    quoted: bool

    def reader(self, text: str) -> "Reader":
        """A reader that stops with csv.Error at a broken quote."""
        return csv.reader(
            io.StringIO(text.replace("::", COLONS) if self.separator == COLONS else text),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )

    def split(self, text: str) -> HeadRows:
        """The rows that are not blank, up to the first broken quote."""
        reader, rows, line = self.reader(text), {}, 0
        with suppress(csv.Error):
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    rows[line] = trimmed(cells) if self.separator == " " else cells
                line = reader.line_num
        return rows


def with_standard_quotes(text: bytes) -> bytes:
    """The text with quotes doubled, if it escapes them with backslashes as MySQL and R do."""
    if b"\\" not in text or b'\\"' not in text:
        return text
    doubled = re.sub(rb'\\([\\"])', lambda x: b'""' if x[1] == b'"' else x[1], text)
    # A path like "C:\data\" escapes nothing, so take the reading that leaves fewer stray quotes.
    return min(text, doubled, key=lambda reading: _QUOTED_FIELD.sub(b"", reading).count(b'"'))


def find_dialect(head: str, min_width: int) -> tuple[Dialect, HeadRows, int]:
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
                score = count * (_SPACE_DISCOUNT if separator == " " else 1)
                score *= _NARROW_DISCOUNT if width < min_width else 1
                if score > most:
                    best, most = (dialect, rows, width), score
    if best is None:
        raise ValueError("found no table with several columns" if head.strip() else "it is empty")
    return best


def trimmed(row: list[str]) -> list[str]:
    """A row without its trailing blank cells."""
    return row[: max((k for k, cell in enumerate(row, 1) if cell), default=0)]
