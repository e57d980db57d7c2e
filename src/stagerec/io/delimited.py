"""Delimited text as a table."""

import io
import logging
import re
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from ..core.checks import RowError
from ..core.parsing.wide import SUMMARY
from ..core.runtime.limits import check_memory
from .dialect import COMMENTS, find_dialect, with_standard_quotes
from .fields import MAX_LINE_BYTES, Body, tokenize
from .header import Expected, find_header
from .table import FileTable

_HEAD_LINES = 200
_BYTES_PER_CELL, _BYTES_PER_ROW = 5, 50


def parse_delimited(text: bytes, expected: Expected) -> FileTable:
    """Find the table in a text. Errors carry the line as their row."""
    text = with_standard_quotes(text)
    head = b"".join(islice(io.BytesIO(text[:MAX_LINE_BYTES]), _HEAD_LINES))
    if len(head) == MAX_LINE_BYTES:
        head = head[: head.rfind(b"\n") + 1]
        if not head:
            raise RowError(1, f"the line is longer than the limit of {MAX_LINE_BYTES:,} bytes")
    dialect, rows, width = find_dialect(head.decode(), expected.min_width)
    n_rows = len(text) * len(rows) // len(head)  # short rows take far more than their text
    check_memory(n_rows * (_BYTES_PER_CELL * width + _BYTES_PER_ROW), f"reading {n_rows:,} rows")
    names, start = find_header(rows, width, expected)
    above = head.splitlines(keepends=True)[:start]
    has_words = names is not None and re.search(rb"[A-Za-z]", above[-1])
    body = Body(text, sum(map(len, above)), start + 1, above[-1] if has_words else b"")
    columns, lines, notes = tokenize(body, dialect, width, COMMENTS)
    titles = [k + 1 for k in rows if k < start]
    if names:
        titles.pop()  # the header
    if skipped := titles + list(notes):
        logging.getLogger("stagerec").info("skipped titles or comments on lines %s", skipped[:20])
    if names is not None and len(names) == width - 1 and _are_row_names(columns[0], body):
        names = ["", *names]
    if names is not None:
        for column in columns[len(names) :]:
            if (row := pc.index(pc.not_equal(column, ""), True).as_py()) >= 0:
                raise RowError(lines[row], f"{width} fields, but the header has {len(names)}")
        if any(names[width:]):
            raise RowError(lines[0], f"{width} fields, but the header has {len(names)}")
        names, columns = names[:width], columns[: len(names)]
    last = columns[0][-1].as_py()
    if SUMMARY.fullmatch(last) and pc.index(columns[0], last).as_py() == len(lines) - 1:
        raise RowError(lines[-1], f"this {last!r} row is a summary, not data; delete it")
    return FileTable(names, columns, lambda row: f"line {lines[row]}")


def _are_row_names(column: pa.ChunkedArray, body: Body) -> bool:
    """Whether this is R's first column, which has quoted row numbers and no name."""
    numbers = body.text.startswith(b'"', body.start) and pc.all(pc.ascii_is_decimal(column)).as_py()
    return bool(numbers) and len(column.unique()) == len(column)
