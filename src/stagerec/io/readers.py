"""Readers of ratings, of logs, of pairs to predict and of feature tables."""

from __future__ import annotations

import logging
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.arrays import ColumnLike
from ..core.checks import NoRatingsError, refuse_rows
from ..core.inputs.feature_ids import are_row_numbers, find_id_column, one_row_for_each_id
from ..core.inputs.ids import IdIndex
from ..core.inputs.interactions import Interactions, interactions_from_columns
from ..core.inputs.ratings import (
    Duplicates,
    Ratings,
    RatingsLike,
    Split,
    as_ratings,
    ratings_from_columns,
    split_rows,
)
from ..core.parsing.names import Column, chosen_columns, is_unnamed, split_type
from ..core.parsing.roles import only_match
from ..core.parsing.unrated import MIN_ROWS, Unrated
from ..core.runtime.threads import threads
from .formats import read_table
from .header import Expected
from .roles import read_roles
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
    unrated: Unrated = None,
    duplicates: Duplicates = "latest",
    wide: bool = False,
    dayfirst: bool | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Ratings:
    """Read ratings from delimited text, JSON, Parquet, Feather, xlsx, ARFF or Netflix Prize files.

    Parameters
    ----------
    path : str or path
        A file, which may be compressed, or a folder of Parquet or Netflix Prize files.
    user, item, rating, timestamp, weight : str or int, optional
        A column's name, or its position from 0. By default columns are found by their usual
        names or, without a header, in this order. False ignores the timestamps or the weights.
    scale, unrated, duplicates
        See `Ratings`.
    wide : bool
        The table has a row for each user and a column for each item, blank where not rated.
        `user` then names the column of users, or `item` that of items if the rows are items.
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
    found, place = read_roles(path, Expected(chosen, header, wide), dayfirst, encoding)
    with blaming(path, place), threads(-1):
        if scale is None and _are_all_ones(found["rating"]):
            raise NoRatingsError.because("every rating is 1")
        return ratings_from_columns(found, scale, unrated, duplicates)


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
    unrated: Unrated = None,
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
    found, place = read_roles(path, Expected(chosen, header, wide), dayfirst, encoding)
    if rating is None and scale is None and "rating" in found and _are_all_ones(found["rating"]):
        del found["rating"]
    with blaming(path, place), threads(-1):
        return interactions_from_columns(found, chosen, scale, unrated)


def _are_all_ones(ratings: ColumnLike) -> bool:
    """Whether a file marks its events with a 1, as tools that want three columns ask."""
    cells = np.asarray(ratings)
    return len(cells) >= MIN_ROWS and bool((cells[:MIN_ROWS] == 1).all() and (cells == 1).all())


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
    columns, place = read_roles(path, Expected(chosen, header), dayfirst, encoding)
    with blaming(path, place):
        for role in ("user", "item"):
            IdIndex.factorize(columns[role], f"{role} id")
    if "timestamp" in columns:
        columns["timestamp"] = np.asarray(columns["timestamp"], np.float64)
    return pd.DataFrame({role: np.asarray(cells) for role, cells in columns.items()})


def read_split(path: str | PathLike[str], ratings: RatingsLike) -> Split:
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

    `id` names the id column; by default it is the one with a usual name, or else the first. A
    table with a row for each id and level, such as a tag, gives a list for each id. Without a
    header, columns are named by their position. See `read_ratings` for the rest.
    """
    path = Path(path).expanduser()
    table = read_table(path, Expected({"id": id}, header), encoding)
    names = [split_type(x)[0] or f"unnamed {k}" for k, x in enumerate(table.names_or_positions)]
    with blaming(path, table.place):
        if len(set(names)) < len(names):
            raise ValueError(f"the header repeats a name: {names[:30]}")
        if id is None:
            key = find_id_column(names, table.columns) or 0
            if is_unnamed(names[key]) and are_row_numbers(table.columns[key], starts=[0]):
                raise ValueError(
                    "the first column has row numbers and no name; name the ids with id=, "
                    "which is 0 if they are those numbers"
                )
        else:
            key = only_match(names, "id", chosen_columns(names, id), id)
        kept = [k for k, name in enumerate(names) if k != key and (k > 0 or not is_unnamed(name))]
        advice = f"if column {names[key]!r} does not hold the ids, name another with id="
        ids, columns = one_row_for_each_id(
            table.ids(key), {names[k]: table.attributes(k) for k in kept}, advice
        )
    logging.getLogger("stagerec").info("%s: took the ids from column %r", path, names[key])
    return pd.DataFrame(columns, pd.Index(ids, name=names[key]))
