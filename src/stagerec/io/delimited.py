"""Delimited text as a table."""

import io
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from csv import Error as CsvError
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from ..core.checks import RowError
from .layout import COLONS, COMMENTS, Dialect, find_dialect, find_header
from .table import Table

MAX_LINE_BYTES = 1 << 22
_HEAD_LINES = 200
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|average|mean):?")


def parse_delimited(
    text: bytes,
    min_width: int,
    is_named: Callable[[list[str]], bool],
    header: bool | None,
    usual: bool,
) -> Table:
    """Find the table in a text (see `find_header`). Errors carry the line as their row."""
    head = b"".join(islice(io.BytesIO(text[:MAX_LINE_BYTES]), _HEAD_LINES))
    if len(head) == MAX_LINE_BYTES:
        head = head[: head.rfind(b"\n") + 1]
        if not head:
            raise RowError(1, f"the line is longer than the limit of {MAX_LINE_BYTES:,} bytes")
    dialect, rows, width = find_dialect(head.decode(), min_width)
    names, start = find_header(rows, width, is_named, header, usual)
    offset = sum(map(len, head.splitlines(keepends=True)[:start]))
    body = _normalized(text[offset:], dialect)
    columns, lines, notes = tokenize(body, dialect, width, start + 1, COMMENTS)
    if skipped := [k + 1 for k in rows if k < start][: -1 if names else None] + list(notes):
        logging.getLogger("stagerec").info("skipped titles or comments on lines %s", skipped[:20])
    if names is not None:
        for column in columns[len(names) :]:
            if (row := pc.index(pc.not_equal(column, ""), True).as_py()) >= 0:
                raise RowError(lines[row], f"{width} fields, but the header has {len(names)}")
        if any(names[width:]):
            raise RowError(lines[0], f"{width} fields, but the header has {len(names)}")
        names, columns = names[:width], columns[: len(names)]
    last = columns[0][-1].as_py()
    if _TOTAL.fullmatch(last) and pc.index(columns[0], last).as_py() == len(lines) - 1:
        raise RowError(lines[-1], f"this {last!r} row is a summary, not data; delete it")
    return Table(names, columns, lambda row: f"line {lines[row]}")


def tokenize(
    text: bytes, dialect: Dialect, width: int, first_line: int, marks: str | tuple[str, ...]
) -> tuple[list[Any], NDArray[np.int64], dict[int, str]]:
    """The columns of text, the line of each row, and the notes by line.

    A note is a line of another width that starts with one of `marks`. Blank rows are dropped.
    """
    table, odd = _read_cells(text, dialect, width)
    lines = _record_lines(text, dialect, len(table) + len(odd), first_line)
    notes = {
        int(lines[k]): row for k, row in odd.items() if row.text.strip(" \t" + dialect.separator)
    }
    for line, row in notes.items():
        if not row.text.lstrip().startswith(marks):
            raise RowError(line, f"expected {width} fields, found {row.actual_columns}")
    columns = table.columns
    if not text.isascii() or any(x.encode() in text for x in " \t" if x != dialect.separator):
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    filled = np.zeros(len(table), bool)
    for column in columns:
        if not filled.all():
            filled |= np.asarray(pc.binary_length(column)) > 0
    if not filled.any():
        raise ValueError("the table has no rows")
    if not filled.all():
        logging.getLogger("stagerec").info("skipped %d blank rows", (~filled).sum())
        columns = [column.filter(filled) for column in columns]
    if len(lines) > filled.sum():
        lines = np.delete(lines, list(odd))[filled]
    return columns, lines, {k: row.text for k, row in notes.items()}


def _read_cells(text: bytes, dialect: Dialect, width: int) -> tuple[Any, dict[int, Any]]:
    """The rows of `width` fields as a table of text, and the other rows by their position."""
    odd: dict[int, Any] = {}
    names = list(map(str, range(width)))

    def set_aside(row: Any) -> str:
        odd[row.number - 1] = row
        return "skip"

    # Arrow's threads may drop the buffer late, and abort an exiting process if Python owns it.
    buffer = pa.allocate_buffer(len(text) or 1)
    pa.FixedSizeBufferWriter(buffer).write(text or b"\n")
    # Arrow numbers the odd rows only on one thread, so only a file with some is read that way.
    for handler in (None, set_aside):
        with suppress(pa.ArrowInvalid):
            return csv.read_csv(
                pa.BufferReader(buffer),
                csv.ReadOptions(
                    use_threads=not handler, block_size=MAX_LINE_BYTES, column_names=names
                ),
                csv.ParseOptions(
                    delimiter=dialect.separator,
                    quote_char=dialect.quoted and '"',
                    newlines_in_values=dialect.quoted and b'"' in text,
                    ignore_empty_lines=False,
                    invalid_row_handler=handler,
                ),
                csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.string())
                ),
            ), odd
    raise ValueError(f"a line or a quote runs on for over {MAX_LINE_BYTES:,} bytes")


def _record_lines(text: bytes, dialect: Dialect, n_records: int, first: int) -> NDArray[np.int64]:
    """The line on which each record starts."""
    if b'"' not in text or text.count(b"\n") + (not text.endswith(b"\n")) == n_records:
        return np.arange(first, first + n_records)
    # Some cell spans lines. Arrow would let a stray quote swallow rows; a strict reader does not.
    reader, starts = dialect.reader(text.decode()), [first]
    with suppress(CsvError):
        for _ in reader:
            starts.append(first + reader.line_num)
    if len(starts) != n_records + 1:
        raise RowError(starts[-1], "a quote is not closed at the end of its field")
    return np.array(starts[:-1])


def _normalized(text: bytes, dialect: Dialect) -> bytes:
    """The text with one-character separators, and without padding that would mislead Arrow."""
    separator = dialect.separator.encode()
    if dialect.separator == COLONS:
        text = text.replace(b"::", separator)
    signs = [b"  ", b" \n", b"\n "] if separator == b" " else [separator + b' "'] * (b'"' in text)
    if b" " in text and (any(sign in text for sign in signs) or b" " in (text[:1], text[-1:])):
        quoted = b'"[^"]*"' if dialect.quoted else b"(?!)"
        padding = rb"(?<![^%b\n]) +|(?<! ) +(?![^\n])" % separator
        text = re.sub(b"(%b)|%b" % (quoted, padding), rb"\1", text)
    return text
