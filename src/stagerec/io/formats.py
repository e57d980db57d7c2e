"""The table in a file of any format."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..core.columns import Column, chosen_columns, id_columns, usual_columns
from ..core.numbers import GAPS
from .delimited import parse_delimited
from .netflix import MOVIE_LINE, parse_netflix
from .prea import RELATION_LINE, parse_prea
from .source import read_text
from .table import Table, blaming


def read_table(
    path: Path, chosen: dict[str, Column], header: bool | None, encoding: str | None
) -> Table:
    """The table in a file of any format; `chosen` has the roles that its header should name."""

    def is_named(row: list[str]) -> bool:
        named = {k for role in chosen for k in usual_columns(row, role)}
        if "id" in chosen:  # one name has to do, and "user" or "book" may be a mere value
            named.update(k for k in id_columns(row) if k == 0 or row[k].lower().endswith("id"))
        for choice in chosen.values():
            if isinstance(choice, str) and not choice.isdigit():
                named.update(chosen_columns(row, choice))
        return len(named) >= (1 if "id" in chosen else 2)

    with blaming(path):
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path)
        text = read_text(path, encoding)
        if MOVIE_LINE.match(text):
            return parse_netflix(text)
        if RELATION_LINE.match(text):
            return parse_prea(text)
        return parse_delimited(
            text,
            2 + ("rating" in chosen and "count" not in chosen),
            is_named,
            header,
            "id" in chosen,
        )


def _read_parquet(path: Path) -> Table:
    frame = pd.read_parquet(path)
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    columns = pa.Table.from_pandas(frame, preserve_index=False).columns
    return Table(list(map(str, frame.columns)), columns, lambda row: f"row {row + 1}")


def melted(table: Table) -> Table:
    """A wide table as one with a row for each rating."""
    if len(table.columns) < 2:
        raise ValueError("a wide table needs a column for each item")
    items = np.array(table.names, object)[1:]
    cells = pa.chunked_array([x.cast(pa.string()).combine_chunks() for x in table.columns[1:]])
    rated = ~np.asarray(pc.is_in(pc.utf8_lower(cells.fill_null("")), pa.array(GAPS)))
    columns, rows = np.divmod(np.flatnonzero(rated), len(table.columns[0]))
    melted = [
        table.columns[0].take(rows),
        pa.chunked_array([items[columns]], pa.string()),
        cells.filter(rated),
    ]
    return Table(["user", "item", "rating"], melted, lambda row: table.place(rows[row]))
