"""JSON and JSON Lines as a table."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import pyarrow as pa

from ..core.checks import RowError
from ..core.runtime.limits import check_memory
from .flat_json import parse_flat_records
from .table import FileTable, Place, check_table_size

JSON_NAME = re.compile(r"(?i)\.(jsonl?|ndjson)(\.(gz|bz2|xz|zip))?$")
JSON_START = re.compile(rb'\s*(\{\s*"|\[\s*[\[{])')
Json = str | bool | list["Json"] | dict[str, "Json"] | None
JsonRecord = dict[str, Json]
# Numbers stay text, as in any other text file, so that long ids keep their digits.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False).decode
_BLOCK = 1 << 16
_BYTES_PER_ENTRY = 100  # of a dict
_MEMORY_PER_BYTE = 15  # of a document that is held whole, as Python objects


def parse_json(text: bytes, is_named: Callable[[list[str]], bool]) -> FileTable:
    """The table in a line for each record, or in one document. Errors carry the line."""
    try:
        if _has_record_on_each_line(text):
            if flat := parse_flat_records(text):
                return flat
            lines: list[int] = []
            return _as_table(_records_by_line(text, lines), lambda row: f"line {lines[row]}")
        check_memory(_MEMORY_PER_BYTE * len(text), "reading it as one JSON document")
        records = _records_of(_parsed(text, 1), is_named)
        return _as_table(map(_as_record, records), lambda row: f"record {row + 1}")
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def _has_record_on_each_line(text: bytes) -> bool:
    return bool(re.match(rb"\s*[\[{][^\n]*[\]}][ \t]*\n\s*[\[{]", text))


def _parsed(text: bytes, first_line: int) -> Json:
    try:
        value: Json = _decode(text.decode())
    except json.JSONDecodeError as error:
        raise RowError(first_line + error.lineno - 1, f"this is not JSON: {error.msg}") from None
    return value


def _records_by_line(text: bytes, lines: list[int]) -> Iterator[JsonRecord]:
    for number, line in enumerate(io.BytesIO(text), 1):
        if line := line.strip():
            lines.append(number)
            yield _as_record(_parsed(line, number))


def _records_of(document: Json, is_named: Callable[[list[str]], bool]) -> list[Json]:
    """The rows of a list, or of the objects that web services and pandas write."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list):
        cells = [_as_record(row).values() for row in rows]
        if any(len(row) != len(names) for row in cells):
            raise ValueError(f"expected {len(names)} cells in each row of 'data'")
        return [dict(zip(map(str, names), row, strict=True)) for row in cells]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = [rows for rows in lists.values() if rows and isinstance(rows[0], dict)]
    if len(tables) > 1:
        raise ValueError(f"the document has several lists of records, among {list(lists)[:10]}")
    if tables:
        return tables[0]
    if len(lists) == len(document):  # a list for each column
        if len(set(map(len, lists.values()))) > 1:
            raise ValueError("expected records, or columns of equal length")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    objects = {key: value for key, value in document.items() if isinstance(value, dict)}
    if len(objects) < len(document):
        return [document]
    if is_named(list(objects)[:100]):  # an object for each column, keyed by row
        keys = dict.fromkeys(key for column in objects.values() for key in column)
        check_memory(_BYTES_PER_ENTRY * len(keys) * len(objects), "the table")
        return [{"": k, **{name: column.get(k) for name, column in objects.items()}} for k in keys]
    return [{"": key, **row} for key, row in objects.items()]


def _as_record(value: Json) -> JsonRecord:
    """A row with nested objects spread over names like ``user.id``, and a list by position."""
    if isinstance(value, list):
        value = {str(k): cell for k, cell in enumerate(value)}
    if not isinstance(value, dict):
        raise ValueError(f"expected a record, found {str(value)[:30]!r}")
    if dict not in map(type, value.values()):
        return value
    record: JsonRecord = {}
    for name, cell in value.items():
        if isinstance(cell, dict):
            record |= {f"{name}.{key}": inner for key, inner in _as_record(cell).items()}
        else:
            record[name] = cell
    return record


def _as_table(records: Iterable[JsonRecord], place: Place) -> FileTable:
    blocks: list[tuple[int, dict[str, pa.Array]]] = []
    names: dict[str, None] = {}
    records, n_rows = iter(records), 0
    while block := list(islice(records, _BLOCK)):
        present = dict.fromkeys(name for record in block for name in record)
        names, n_rows = names | present, n_rows + len(block)
        check_table_size(n_rows, len(names))
        blocks.append((len(block), {x: _as_texts([r.get(x) for r in block]) for x in present}))
    if not names:
        raise ValueError("the table has no rows")
    columns = [
        pa.chunked_array([cells.get(name, pa.repeat("", n)) for n, cells in blocks])
        for name in names
    ]
    return FileTable(list(names), columns, place)


def _as_texts(cells: list[Json]) -> pa.Array:
    return pa.array([cell if type(cell) is str else _as_text(cell) for cell in cells], pa.string())


def _as_text(cell: Json) -> str:
    """A cell as delimited text would hold it, where a bar joins the entries of a list."""
    if isinstance(cell, list | dict):
        return "|".join(map(_as_text, cell.values() if isinstance(cell, dict) else cell))
    return "" if cell is None else str(cell)
