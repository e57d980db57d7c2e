"""JSON Lines whose records are flat and alike, as logs are. Arrow reads those far faster."""

import io
import json
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from ..core.runtime.threads import run, threads
from .fields import MAX_LINE_BYTES, Body, line_blocks, owned_by_arrow
from .table import FileTable, check_table_size

_HEAD_LINES = 1000
_LARGEST_FLOAT = 1e10  # Arrow writes larger ones with an exponent, and they may be rounded ids


def parse_flat_records(text: bytes) -> FileTable | None:
    """The table of text, or None unless every line is a record like those of the first lines."""
    try:
        schema = _schema_of_head(text)
        n_lines = text.count(b"\n") + (0 if text.endswith(b"\n") else 1)
        check_table_size(n_lines, len(schema))
        with threads(-1):
            blocks = run(partial(_read_block, text, schema), line_blocks(Body(text), quoted=False))
    except (ValueError, OverflowError, pa.ArrowException):  # the general reader names any fault
        return None
    table = pa.concat_tables(blocks)
    if len(table) != n_lines:
        return None
    return FileTable(table.column_names, table.columns, lambda row: f"line {row + 1}")


def _schema_of_head(text: bytes) -> pa.Schema:
    kinds: dict[str, set[type]] = {}
    for line in islice(io.BytesIO(text), _HEAD_LINES):
        if not isinstance(record := json.loads(line), dict) or not record:
            raise ValueError("not a record")
        for name, cell in record.items():
            kinds.setdefault(name, set()).add(type(cell))
    return pa.schema([(name, _arrow_type(found)) for name, found in kinds.items()])


def _arrow_type(kinds: set[type]) -> pa.DataType:
    """The type to try. A cell of any other makes the reading fail."""
    if kinds & {list, dict}:
        raise ValueError("not flat")
    for kind, arrow in ((float, pa.float64()), (int, pa.int64()), (bool, pa.bool_())):
        if kind in kinds:
            return arrow
    return pa.string()


def _read_block(text: bytes, schema: pa.Schema, block: slice) -> pa.Table:
    table = arrow_json.read_json(
        pa.BufferReader(owned_by_arrow(text[block])),
        arrow_json.ReadOptions(use_threads=False, block_size=MAX_LINE_BYTES),
        arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
    )
    table.validate(full=True)
    return pa.table([_as_text(column).fill_null("") for column in table.columns], schema.names)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type == pa.bool_():
        return pc.if_else(column, "True", "False")
    if column.type == pa.float64() and (pc.max(pc.abs(column)).as_py() or 0) >= _LARGEST_FLOAT:
        raise ValueError("a number would lose its digits")
    return column.cast(pa.string())
