"""Readers of ratings, of pairs to predict and of feature tables."""

import logging
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..checks import refuse_rows
from ..columns import chosen_columns, find_columns, id_columns, usual_columns
from ..ids import IdIndex
from ..numbers import GAPS
from ..ratings import Duplicates, Ratings, as_ratings
from ..splits import Split, split_rows
from .delimited import parse_delimited
from .netflix import MOVIE_LINE, netflix_files, parse_netflix
from .prea import RELATION_LINE, parse_prea
from .source import read_text
from .table import Table, blaming

Column = str | int | None
logger = logging.getLogger("stagerec")


def read_ratings(
    path: str | PathLike[str],
    *,
    user: Column = None,
    item: Column = None,
    rating: Column = None,
    timestamp: Column = None,
    weight: Column = None,
    scale: tuple[float, float] | None = None,
    duplicates: Duplicates = "latest",
    wide: bool = False,
    dayfirst: bool | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Ratings:
    """Read ratings from delimited text, Parquet, xlsx, PREA's ARFF or the Netflix Prize files.

    Parameters
    ----------
    path : str or path
        A file, which may be compressed, or a folder of Netflix Prize files.
    user, item, rating, timestamp, weight : str or int, optional
        A column's name, or its position from 0. By default columns are found by their usual
        names or, without a header, in this order. False ignores the timestamps or the weights.
    scale, duplicates
        See `Ratings`.
    wide : bool
        The table has a row for each user and a column for each item, blank where not rated.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February. Needed only if no date in the file settles it.
    header : bool, optional
        Whether there is a row of column names, if that is misjudged.
    encoding : str, optional
        Needed for text that is not UTF-8, UTF-16 or Windows-1252.

    Raises
    ------
    ValueError
        Naming the file, the line and the cause.
    """
    path = Path(path).expanduser()
    chosen = {
        "user": user,
        "item": item,
        "rating": rating,
        "timestamp": timestamp,
        "weight": weight,
    }
    parts = []
    for file in netflix_files(path) if path.is_dir() else [path]:
        table = _read_table(file, {} if wide else chosen, wide or header, encoding)
        with blaming(file, table.place):
            table = _melted(table) if wide else table
        with blaming(file, table.place):
            parts.append(_role_columns(table, chosen, dayfirst))
    if len(parts) > 1:
        parts = [{role: np.concatenate([part[role] for part in parts]) for role in parts[0]}]
    columns: Any = map(parts[0].get, chosen)
    with blaming(path, "rating {}".format if path.is_dir() else table.place):
        return Ratings(*columns, scale=scale, duplicates=duplicates)


def read_pairs(
    path: str | PathLike[str],
    *,
    user: Column = None,
    item: Column = None,
    timestamp: Column = None,
    dayfirst: bool | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read pairs to predict as a frame with columns user, item and, if present, timestamp.

    Every row is kept, in order, and other columns are ignored. See `read_ratings` for the options.
    """
    path = Path(path).expanduser()
    chosen = {"user": user, "item": item, "timestamp": timestamp}
    table = _read_table(path, chosen, header, encoding)
    with blaming(path, table.place):
        columns = _role_columns(table, chosen, dayfirst)
        for role in ("user", "item"):
            IdIndex.factorize(columns[role], f"{role} id")
    return pd.DataFrame({role: np.asarray(cells) for role, cells in columns.items()})


def read_split(path: str | PathLike[str], ratings: Any) -> Split:
    """Return (train, test), where test is the pairs listed in a file such as PREA's split files."""
    pairs, ratings = read_pairs(path), as_ratings(ratings)
    listed = ratings.users.lookup(pairs["user"]), ratings.items.lookup(pairs["item"])
    rated = pd.MultiIndex.from_arrays([ratings.user_codes, ratings.item_codes])
    rows = rated.get_indexer(pd.MultiIndex.from_arrays(listed))
    with blaming(Path(path), lambda row: f"pair {row + 1}"):
        refuse_rows(rows < 0, "the ratings do not have this pair")
    return split_rows(ratings, np.isin(np.arange(len(ratings)), rows))


def read_features(
    path: str | PathLike[str],
    *,
    id: Column = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read attributes of users or items as a frame indexed by id.

    `id` names the id column; by default it is the one with a usual name, or else the first.
    Without a header, columns are named by their position. See `read_ratings` for the rest.
    """
    path = Path(path).expanduser()
    table = _read_table(path, {"id": id}, header, encoding)
    names = [name or f"unnamed {k}" for k, name in enumerate(table.names_or_positions)]
    with blaming(path, table.place):
        if len(set(names)) < len(names):
            raise ValueError(f"the header repeats a name: {names[:30]}")
        key = [*id_columns(names), 0][0] if id is None else find_columns(names, {"id": id})["id"]
        ids = np.asarray(table.ids(key))
        repeated = pd.Index(IdIndex.factorize(ids, "id")[1]).duplicated()
        refuse_rows(repeated, f"the id {{}} in column {names[key]!r} is repeated", ids)
    logger.info("%s: took the ids from column %r", path, names[key])
    columns = {name: table.attributes(k) for k, name in enumerate(names) if k != key}
    return pd.DataFrame(columns, pd.Index(ids, name=names[key]))


def _read_table(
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
        return parse_delimited(text, 2 + ("rating" in chosen), is_named, header, "id" in chosen)


def _read_parquet(path: Path) -> Table:
    frame = pd.read_parquet(path)
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    columns = pa.Table.from_pandas(frame, preserve_index=False).columns
    return Table(list(map(str, frame.columns)), columns, lambda row: f"row {row + 1}")


def _melted(table: Table) -> Table:
    """A wide table as one with a row for each rating."""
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


def _role_columns(table: Table, chosen: dict[str, Column], dayfirst: bool | None) -> dict[str, Any]:
    """The converted column for each role that the table fills."""
    names = table.names_or_positions
    found = find_columns(names, chosen if table.names else _by_position(table, chosen))
    if "timestamp" in found and table.is_blank(found["timestamp"]):
        del found["timestamp"]
    logger.info("took the columns %s", {role: names[k] for role, k in found.items()})
    convert: dict[str, Any] = {
        "user": table.ids,
        "item": table.ids,
        "timestamp": lambda k: table.timestamps(k, dayfirst),
    }
    return {role: convert.get(role, table.numbers)(found[role]) for role in chosen if role in found}


def _by_position(table: Table, chosen: dict[str, Column]) -> dict[str, Column]:
    """The choices for a table without a header: the columns left over, in the usual order."""
    taken = set(map(str, chosen.values()))
    free = [k for k in range(len(table.columns)) if str(k) not in taken and not table.is_blank(k)]
    open_roles = [role for role in ("user", "item", "rating") if chosen.get(role, 0) is None]
    placed = dict(zip(open_roles, free, strict=False))
    rest = free[len(placed) :]
    times = [k for k in rest if table.holds_times(k)]
    if "rating" in placed and rest and rest[0] not in times and chosen["timestamp"] is not False:
        raise ValueError(
            f"cannot tell the {len(table.columns)} columns apart without a header; "
            "give their positions from 0 with user=, item= and rating="
        )
    if times and chosen["timestamp"] is None:
        placed["timestamp"] = times[0]
    return chosen | placed
