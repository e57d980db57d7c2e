"""The users, items, ratings, times and counts in a file."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.arrays import Cells, ColumnLike
from ..core.checks import refuse_rows
from ..core.parsing.cells import as_cells
from ..core.parsing.names import Column
from ..core.parsing.numbers import holds_words, is_blank, parse_numbers
from ..core.parsing.roles import Choices, find_roles, n_distinct
from ..core.parsing.unrated import MIN_ROWS
from ..core.parsing.wide import melt, wide_ids
from ..core.runtime.threads import run, threads
from .formats import read_table
from .header import Expected, is_numbered
from .netflix import netflix_files
from .table import FileTable, Place, blaming, typed_ids

_HEAD_ROWS = 10_000


def read_roles(
    path: Path, expected: Expected, dayfirst: bool | None, encoding: str | None
) -> tuple[dict[str, ColumnLike], Place]:
    """The column for each role that a file or a folder fills, and where a row is in it."""
    found, parts = None, []
    for file in netflix_files(path) or [path]:
        table = read_table(file, expected, encoding)
        with blaming(file, table.place):
            if expected.wide:
                return _melted(table, expected.chosen, dayfirst)
            if found is None:  # the files of a folder are alike
                found = _find_roles(table, expected.chosen)
                _report_roles(path, table.names_or_positions, found)
            parts.append(_convert(table, found, dayfirst, "count" in expected.chosen))
    if len(parts) == 1:
        return dict(parts[0]), table.place
    joined = {role: np.concatenate([np.asarray(x[role]) for x in parts]) for role in parts[0]}
    return dict(joined), "rating {}".format


def _find_roles(table: FileTable, chosen: Choices) -> dict[str, int]:
    names = table.names_or_positions
    if not names[0] and is_numbered(names):  # an index, and then no names
        found = _find_roles(replace(table, names=None, columns=table.columns[1:]), chosen)
        return {role: k + 1 for role, k in found.items()}
    return find_roles(
        names, table.columns, _by_position(table, chosen) if is_numbered(names) else chosen
    )


def _report_roles(path: Path, names: list[str], found: dict[str, int]) -> None:
    taken = [role if names[k] == role else f"{names[k]} (as {role})" for role, k in found.items()]
    logging.getLogger("stagerec").info("%s: took the columns %s", path, ", ".join(taken))


def _convert(
    table: FileTable, found: dict[str, int], dayfirst: bool | None, in_log: bool
) -> dict[str, Cells]:
    def convert(role: str) -> Cells:
        if role == "timestamp":
            return table.timestamps(found[role], dayfirst, in_log)
        if role in ("user", "item", "kind"):
            return table.ids(found[role])
        if role == "count":
            return table.counts(found[role])
        return table.numbers(found[role])

    roles = list(found)
    # Written dates can be slow, and only this thread hears Ctrl-C.
    alone = [x for x in roles if x == "timestamp" and holds_words(table.columns[found[x]])]
    shared = [role for role in roles if role not in alone]
    with threads(-1):  # Arrow releases the GIL
        columns = dict(zip(shared + alone, run(convert, shared) + run(convert, alone), strict=True))
    return {role: columns[role] for role in roles}


def _by_position(table: FileTable, chosen: Choices) -> dict[str, Column]:
    """The choices for a table without names: the columns left over, in the usual order."""
    taken = set(map(str, chosen.values()))
    free = [k for k, x in enumerate(table.columns) if str(k) not in taken and not is_blank(x)]
    placed = dict(zip([x for x in ("user", "item") if chosen[x] is None], free, strict=False))
    rest = free[len(placed) :]
    times = [k for k in rest if table.holds_times(k)]
    if times and chosen["timestamp"] is None:
        placed["timestamp"] = times[0]
    others = [k for k in rest if k not in times]
    wants_rating = chosen.get("rating", False) is None
    if not others or not wants_rating or any(chosen.get(x) is not None for x in ("kind", "count")):
        return {**chosen, **placed}
    if others[0] + 1 in others and chosen["timestamp"] is not False:
        raise ValueError(
            f"cannot tell the {len(table.columns)} columns apart without a header; give their "
            "positions from 0 with user=, item= and rating=, or pass wide=True for a wide table"
        )
    if holds_words(table.columns[others[0]]):
        if "kind" in chosen:
            placed["kind"] = others[0]
    else:
        untimed = chosen["timestamp"] is None and not times
        if untimed and "user" in placed and _may_be_positions(table, placed["user"], others[0]):
            raise ValueError(
                f"cannot tell whether column {others[0]} is an order, a count or a rating; "
                "name it with timestamp=, count= or rating="
            )
        placed["rating"] = others[0]
    return {**chosen, **placed}


def _may_be_positions(table: FileTable, user: int, k: int) -> bool:
    """Whether users have several rows, yet none has a number twice, and they count from 0 or 1."""
    users, cells = table.columns[user][:_HEAD_ROWS], table.columns[k][:_HEAD_ROWS]
    if len(users) < max(MIN_ROWS, 3 * n_distinct(users)) or n_distinct(users, cells) < len(users):
        return False
    numbers = parse_numbers(np.asarray(cells))
    return numbers.min() in (0, 1) and not (numbers % 1).any()


def _melted(
    table: FileTable, chosen: Choices, dayfirst: bool | None
) -> tuple[dict[str, ColumnLike], Place]:
    names = table.names_or_positions
    role, key, time = wide_ids(names, table.columns, chosen)
    columns: list[ColumnLike] = list(table.columns)
    if key is not None:
        columns[key] = ids = table.ids(key)
        if table.names is None:  # the first column may as well be ratings
            cause = f"the {role} {{}} is repeated; user=False numbers rows that have no ids"
            refuse_rows(pd.Index(ids).duplicated(), cause, ids)
    if time is not None:
        columns[time] = table.timestamps(time, dayfirst, in_log=False)
    found, rows = melt(names, columns, chosen)
    # The names of the columns are ids too, and become integers by the same rule.
    other = "item" if role == "user" else "user"
    named = pd.Categorical(as_cells(found[other], other))
    found[other] = typed_ids(pa.chunked_array([list(named.categories)]))[named.codes]
    return found, lambda row: table.place(rows[row])
