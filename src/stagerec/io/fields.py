"""Cutting the lines of a text into columns of text."""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from csv import Error as CsvError
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from ..core.checks import RowError
from ..core.runtime.threads import run, threads
from .dialect import COLONS, Dialect

MAX_LINE_BYTES = 1 << 22
_BLOCK_BYTES = 1 << 21
Lines = Sequence[int] | NDArray[np.int64]
OddRows = dict[int, csv.InvalidRow]  # by position among the records


@dataclass
class Body:
    """A text from some byte on. Most texts are read without being copied."""

    text: bytes
    start: int = 0
    first_line: int = 1
    header: bytes = b""  # its line, which files that were joined repeat

    def __contains__(self, part: bytes) -> bool:
        return self.text.find(part, self.start) >= 0

    def __bytes__(self) -> bytes:
        return self.text[self.start :]

    def rewritten(self, rewrite: Callable[[bytes], bytes]) -> "Body":
        return Body(rewrite(bytes(self)), 0, self.first_line, rewrite(self.header))


def tokenize(
    body: Body, dialect: Dialect, width: int, marks: str | tuple[str, ...]
) -> tuple[list[pa.ChunkedArray], Lines, dict[int, str]]:
    """The columns of text, the line of each row, and the notes by line.

    A note is a line of another width that starts with one of `marks`. Blank rows are dropped.
    """
    body = _normalized(body, dialect)
    table, odd = _read_cells(body, dialect, width)
    lines = _record_lines(body, dialect, len(table) + len(odd))
    notes = {
        int(lines[k]): row for k, row in odd.items() if row.text.strip(" \t" + dialect.separator)
    }
    for line, row in notes.items():
        if not row.text.lstrip().startswith(marks):
            raise RowError(line, f"expected {width} fields, found {row.actual_columns}")
    filled = np.concatenate([np.zeros(0, bool), *map(_filled_rows, table.to_batches())])
    if not filled.any():
        raise ValueError("the table has no rows")
    if not filled.all():
        logging.getLogger("stagerec").info("skipped %d blank rows", (~filled).sum())
        table = table.filter(filled)
    if len(lines) > len(table):
        numbers = np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines
        lines = np.delete(numbers, list(odd))[filled]
    return table.columns, lines, {k: row.text for k, row in notes.items()}


def _filled_rows(rows: pa.RecordBatch) -> NDArray[np.bool_]:
    filled = np.zeros(len(rows), bool)
    for column in rows.columns:
        if not filled.all():
            filled |= np.asarray(pc.binary_length(column)) > 0
    return filled


def _read_cells(body: Body, dialect: Dialect, width: int) -> tuple[pa.Table, OddRows]:
    """The rows of `width` fields as a table of text, and the other rows."""
    with threads(-1):
        blocks = run(partial(_read_block, body, dialect, width), line_blocks(body, dialect.quoted))
    odd: OddRows = {}
    n_records = 0
    for table, rows in blocks:
        odd |= {n_records + k: row for k, row in rows.items()}
        n_records += len(table) + len(rows)
    return pa.concat_tables(table for table, _ in blocks), odd


def line_blocks(body: Body, quoted: bool) -> list[slice]:
    """Runs of whole lines, cut only where an even number of quotes has gone before."""
    text, cuts = body.text, [body.start]
    has_quotes = quoted and b'"' in body
    while 0 < (end := text.find(b"\n", cuts[-1] + _BLOCK_BYTES) + 1) < len(text):
        if has_quotes and text.count(b'"', cuts[-1], end) % 2:
            break
        cuts.append(end)
    return [slice(start, end) for start, end in pairwise([*cuts, len(text)])]


def owned_by_arrow(text: bytes) -> pa.Buffer:
    """Arrow's threads may drop a buffer late, and abort an exiting process if Python owns it."""
    buffer = pa.allocate_buffer(len(text))
    pa.FixedSizeBufferWriter(buffer).write(text)
    return buffer


def _read_block(body: Body, dialect: Dialect, width: int, block: slice) -> tuple[pa.Table, OddRows]:
    text = body.text[block] or b"\n"
    if body.header and body.header in text:
        text = re.sub(b"(?m)^" + re.escape(body.header), b"\n", text)
    odd: OddRows = {}
    names = list(map(str, range(width)))

    def set_aside(row: csv.InvalidRow) -> str:
        odd[row.number - 1] = row
        return "skip"

    buffer = owned_by_arrow(text)
    for handler in (None, set_aside):  # Python is lent only if needed, as with the buffer
        with suppress(pa.ArrowInvalid):
            table = csv.read_csv(
                pa.BufferReader(buffer),
                csv.ReadOptions(use_threads=False, block_size=MAX_LINE_BYTES, column_names=names),
                csv.ParseOptions(
                    delimiter=dialect.separator,
                    quote_char='"' if dialect.quoted else False,
                    newlines_in_values=dialect.quoted and b'"' in text,
                    ignore_empty_lines=False,
                    invalid_row_handler=handler,
                ),
                csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.string())
                ),
            )
            blanks = [blank.encode() for blank in " \t" if blank != dialect.separator]
            if not text.isascii() or any(blank in text for blank in blanks):
                table = pa.table(list(map(pc.utf8_trim_whitespace, table.columns)), names)
            return table, odd
    raise ValueError(f"a line or a quote runs on for over {MAX_LINE_BYTES:,} bytes")


def _record_lines(body: Body, dialect: Dialect, n_records: int) -> Lines:
    """The line on which each record starts."""
    first, text = body.first_line, body.text
    unended = 0 if text.endswith(b"\n") else 1
    if b'"' not in body or text.count(b"\n", body.start) + unended == n_records:
        return range(first, first + n_records)
    # Some cell spans lines. Arrow would let a stray quote swallow rows; a strict reader does not.
    reader, starts = dialect.reader(bytes(body).decode()), [first]
    with suppress(CsvError):
        for _ in reader:
            starts.append(first + reader.line_num)
    if len(starts) != n_records + 1:
        raise RowError(starts[-1], "a quote is not closed at the end of its field")
    return np.array(starts[:-1])


def _normalized(body: Body, dialect: Dialect) -> Body:
    """The text with one-character separators, and without padding that would mislead Arrow."""
    separator = dialect.separator.encode()
    if dialect.separator == COLONS:
        body = body.rewritten(lambda text: text.replace(b"::", separator))
    if b" " not in body:
        return body
    if separator == b" ":
        padded = any(sign in body for sign in (b"  ", b" \n", b"\n "))
    else:
        padded = b'"' in body and separator + b' "' in body
    if not (padded or body.text.startswith(b" ", body.start) or body.text.endswith(b" ")):
        return body
    # Quoted cells stay as they are. Spaces go from the start of a field and the end of a line.
    quoted = b'"[^"]*"' if dialect.quoted else b"(?!)"
    padding = rb"(?<![^%b\n]) +|(?<! ) +(?![^\n])" % separator
    return body.rewritten(lambda text: re.sub(b"(%b)|%b" % (quoted, padding), rb"\1", text))
