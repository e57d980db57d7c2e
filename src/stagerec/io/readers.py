"""Readers of ratings, of pairs to predict and of feature tables."""

import logging
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.checks import refuse_rows
from ..core.columns import Column, find_columns, id_columns
from ..core.ids import IdIndex
from ..core.interactions import Interactions
from ..core.ratings import Duplicates, Ratings, Split, as_ratings, split_rows
from .formats import melted, read_table
from .netflix import netflix_files
from .roles import convert_roles, find_roles
from .table import blaming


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
    columns, place = _read_roles(path, chosen, wide, dayfirst, header, encoding)
    with blaming(path, place):
        ids, extras = (
            (columns["user"], columns["item"]),
            (columns.get("timestamp"), columns.get("weight")),
        )
        return Ratings(*ids, columns["rating"], *extras, scale=scale, duplicates=duplicates)


def read_interactions(
    path: str | PathLike[str],
    *,
    user: Column = None,
    item: Column = None,
    timestamp: Column = None,
    rating: Column = None,
    kind: Column = None,
    count: Column = None,
    weight: Column = None,
    scale: tuple[float, float] | None = None,
    wide: bool = False,
    dayfirst: bool | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Interactions:
    """Read a log of clicks, purchases or plays. A user and an item column are enough.

    Every row is kept. `kind` is the column that tells views from purchases, and `count` holds
    plays or quantities; False ignores a column. See `read_ratings` for the formats and the rest.
    """
    path = Path(path).expanduser()
    chosen = {
        "user": user,
        "item": item,
        "timestamp": timestamp,
        "rating": rating,
        "kind": kind,
        "count": count,
        "weight": weight,
    }
    columns, place = _read_roles(path, chosen, wide, dayfirst, header, encoding)
    with blaming(path, place):
        return Interactions(**{f"{role}s": cells for role, cells in columns.items()}, scale=scale)


def _read_roles(
    path: Path,
    chosen: dict[str, Column],
    wide: bool,
    dayfirst: bool | None,
    header: bool | None,
    encoding: str | None,
) -> tuple[dict[str, Any], Callable[[int], str]]:
    """The column for each role, and where a row is in the file."""
    found, parts = None, []
    for file in netflix_files(path) if path.is_dir() else [path]:
        table = read_table(file, {} if wide else chosen, wide or header, encoding)
        with blaming(file):
            table = melted(table) if wide else table
            found = found or find_roles(table, chosen)
        with blaming(file, table.place):
            parts.append(convert_roles(table, found, dayfirst, "count" in chosen))
    if len(parts) > 1:
        parts = [{role: np.concatenate([part[role] for part in parts]) for role in parts[0]}]
    return parts[0], "rating {}".format if path.is_dir() else table.place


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
    table = read_table(path, chosen, header, encoding)
    with blaming(path, table.place):
        columns = convert_roles(table, find_roles(table, chosen), dayfirst)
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
    table = read_table(path, {"id": id}, header, encoding)
    names = [name or f"unnamed {k}" for k, name in enumerate(table.names_or_positions)]
    with blaming(path, table.place):
        if len(set(names)) < len(names):
            raise ValueError(f"the header repeats a name: {names[:30]}")
        key = [*id_columns(names), 0][0] if id is None else find_columns(names, {"id": id})["id"]
        ids = np.asarray(table.ids(key))
        repeated = pd.Index(IdIndex.factorize(ids, "id")[1]).duplicated()
        refuse_rows(repeated, f"the id {{}} in column {names[key]!r} is repeated", ids)
    logging.getLogger("stagerec").info("%s: took the ids from column %r", path, names[key])
    columns = {name: table.attributes(k) for k, name in enumerate(names) if k != key}
    return pd.DataFrame(columns, pd.Index(ids, name=names[key]))
