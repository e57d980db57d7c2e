"""Parquet and Feather files, and folders of Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from ..core.inputs.ids import canonical
from .table import FileTable, check_table_size

_FORMATS = {b"PAR1": "parquet", b"ARRO": "feather"}
_SUFFIXES = {".parquet": "parquet", ".pq": "parquet", ".feather": "feather", ".arrow": "feather"}


def columnar_format(path: Path) -> str | None:
    """The format of a file or a folder, if it is one of these."""
    if path.is_dir():
        return "parquet"
    if path.is_file():  # the start of a pipe cannot be read twice
        with path.open("rb") as file:
            return _FORMATS.get(file.read(4)) or _SUFFIXES.get(path.suffix.lower())
    return None


def read_columnar(path: Path, layout: str) -> FileTable:
    """The table in a file or a folder. A pandas index comes first, as in pandas' CSV."""
    try:
        table = _read(path, layout)
        names, columns = _with_index(table)
        return FileTable(names, list(map(_plain, columns)), lambda row: f"row {row + 1}")
    except (pa.ArrowException, OSError, KeyError, TypeError) as error:
        expected = "a folder of Parquet or Netflix Prize files" if path.is_dir() else layout
        raise ValueError(f"it cannot be read as {expected}: {error}") from None


def _read(path: Path, layout: str) -> pa.Table:
    from pyarrow import dataset

    files = dataset.dataset(path, format=layout)
    if not files.files:
        raise ValueError("the folder has no files")
    # The keys in folder names like item=007 are read as text, so that ids keep their zeros.
    folders = Path(files.files[0]).parts[len(path.parts) : -1]
    keys = [folder.partition("=")[0] for folder in folders if "=" in folder]
    if keys := [key for key in keys if key not in files.schema.names]:
        schema = pa.schema([(key, pa.string()) for key in keys])
        files = dataset.dataset(
            path, format=layout, partitioning=dataset.partitioning(schema, flavor="hive")
        )
    check_table_size(files.count_rows(), len(files.schema))
    table = files.to_table()
    table.validate(full=True)
    if not (table.num_rows and table.num_columns):
        raise ValueError("the table has no rows")
    return table


def _with_index(table: pa.Table) -> tuple[list[str], list[pa.ChunkedArray]]:
    pairs = list(zip(table.column_names, table.columns, strict=True))
    levels = dict(table.schema.pandas_metadata or {}).get("index_columns", [])
    pairs.sort(key=lambda pair: pair[0] not in levels)
    for level in levels:  # a range is stored as its ends alone
        if isinstance(level, dict) and level["name"] not in table.column_names:
            ids = range(level["start"], level["stop"], level["step"])
            if len(ids) == len(table) and (level["name"] or ids != range(len(ids))):
                column = pa.chunked_array([np.arange(ids.start, ids.stop, ids.step)])
                pairs.insert(0, (str(level["name"] or ""), column))
    return [name for name, _ in pairs], [column for _, column in pairs]


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of categories, decimals or bytes as one of plain values or text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        chunks = [_plain(pa.chunked_array([x.dictionary])).take(x.indices) for x in column.chunks]
        return pa.chunked_array([chunk for part in chunks for chunk in part.chunks])
    if pa.types.is_decimal(kind) or pa.types.is_string_view(kind):
        return column.cast(pa.large_string())
    if "binary" in str(kind).partition("<")[0] or "uuid" in str(kind):
        texts = [None if cell is None else str(canonical(cell)) for cell in column.to_pylist()]
        return pa.chunked_array([texts], pa.large_string())
    return column
