"""Tables with a row for each user and a column for each item, or the reverse."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import ColumnLike
from ..checks import RowError
from .cells import as_cells
from .names import Names, chosen_columns, is_id_name, is_unnamed, plain, usual_columns
from .numbers import as_numbers, holds_words, is_blank, parse_numbers
from .roles import Choices, only_match

_LEAST_TIME = 10_000  # smaller numbers are ratings
SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|average|mean):?")


def melt(
    names: Names, columns: Sequence[ColumnLike], chosen: Choices
) -> tuple[dict[str, ColumnLike], NDArray[np.intp]]:
    """Columns with a row for each filled cell, and the row of the table that each came from."""
    role, key, time = wide_ids(names, columns, chosen)
    rated = [k for k in range(_n_indexes(names), len(names)) if k not in (key, time)]
    rated = [k for k in rated if not (is_unnamed(names[k]) and is_blank(columns[k]))]
    if not rated:
        raise ValueError("a wide table needs a column for each item")
    labels = [names[k] for k in rated]
    if any(map(is_unnamed, labels)) or len(set(labels)) < len(labels):
        raise ValueError(f"names are blank or repeated in {labels[:30]}; is it header=False?")
    n_rows = len(as_cells(columns[0], "cell"))
    ids = np.arange(n_rows) if key is None else as_cells(columns[key], f"{role} id")
    last_column = str(labels[-1])
    if SUMMARY.fullmatch(last_column) or (n_rows and last_column == str(ids[-1]) == "All"):
        raise ValueError(f"the column {last_column!r} is a summary, not data; delete it")
    filled = [_filled_cells(names[k], columns[k]) for k in rated]
    rows = np.concatenate([rows for rows, _ in filled])
    places = np.repeat(np.arange(len(rated)), [len(rows) for rows, _ in filled])
    found: dict[str, ColumnLike] = {
        role: ids[rows],
        "item" if role == "user" else "user": pd.Categorical.from_codes(places, pd.Index(labels)),
        "rating": np.concatenate([values for _, values in filled]),
    }
    if time is not None and chosen.get("timestamp") is not False:
        found["timestamp"] = as_cells(columns[time], "timestamp")[rows]
    return found, rows


def wide_ids(
    names: Names, columns: Sequence[ColumnLike], chosen: Choices
) -> tuple[str, int | None, int | None]:
    """Whether the rows are users or items, the column of their ids, and that of their times."""
    time = _time_column(names, columns, chosen)
    return *_row_ids(names, columns, chosen, time), time


def _row_ids(
    names: Names, columns: Sequence[ColumnLike], chosen: Choices, time: int | None
) -> tuple[str, int | None]:
    for role in ("user", "item"):
        if (choice := chosen[role]) is False:
            return role, None  # the rows are numbered
        if choice is not None:
            return role, only_match(names, role, chosen_columns(names, choice), choice)
    # Only the first column can hold the ids unasked: an item may be called "Player" or "Film".
    start = max(_n_indexes(names) - 1, 0)
    first, *others = [k for k in range(start, len(names)) if k != time] or [0]
    if is_unnamed(names[first]) and others:
        name = names[others[0]]
        usual = usual_columns([name], "user") or plain(name) == "id" or is_id_name(name)
        if usual or holds_words(columns[others[0]]):
            first = others[0]
    is_item = usual_columns([names[first]], "item") and plain(names[first]) != "name"
    return "item" if is_item else "user", first


def _n_indexes(names: Names) -> int:
    """The unnamed columns at the left; each round trip through pandas' CSV adds one."""
    return len(list(takewhile(is_unnamed, names)))


def _time_column(names: Names, columns: Sequence[ColumnLike], chosen: Choices) -> int | None:
    choice = chosen.get("timestamp", False)
    if choice is not None and choice is not False:
        return only_match(names, "timestamp", chosen_columns(names, choice), choice)
    # Forms have the time of each response. With small numbers below it, "Time" is a title.
    for k in usual_columns(names, "timestamp"):
        if not (abs(parse_numbers(as_cells(columns[k], "timestamp"))) < _LEAST_TIME).any():
            return k
    return None


def _filled_cells(name: object, column: ColumnLike) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    try:
        values = as_numbers(column, "rating", gap=np.nan)
    except RowError as error:
        raise RowError(error.row, f"in column {name!r}, {error.cause}") from None
    rows = np.flatnonzero(~np.isnan(values))
    return rows, values[rows]
