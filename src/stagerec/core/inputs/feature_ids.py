"""The ids of a table of attributes, and its rows gathered by id."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..arrays import Cells, ColumnLike
from ..checks import refuse_rows
from ..parsing.cells import as_cells, as_column, factorize
from ..parsing.names import Names, id_columns, is_id_name, is_unnamed, plain
from ..parsing.numbers import find_gaps, parse_numbers
from ..parsing.roles import n_distinct, only_match
from .ids import IdIndex

_LEVEL_NAME = re.compile("tag|genre|categor|topic|label|keyword|class")
_LIST_ROWS = 1.5  # with so many rows for each id, repeats are no accident


def find_id_column(names: Names, columns: Sequence[ColumnLike]) -> int | None:
    """The column that its name marks as the ids, or an unnamed index, or else None."""
    usual = id_columns(names)  # such as "id", "user" or "isbn"
    named = usual + [k for k, name in enumerate(names) if is_id_name(name) and k not in usual]
    distinct = [k for k in named if is_distinct(columns[k])]
    keys = [k for k in distinct if k in usual and plain(names[k]).endswith("id")]  # the surest
    # A database numbers its rows in "id", whatever the table is about.
    if any(plain(names[k]) == "id" and are_row_numbers(columns[k]) for k in keys):
        keys += [k for k in distinct if k not in keys and is_id_name(names[k])]
    has_index = is_unnamed(names[0])
    if has_index and not are_row_numbers(columns[0]) and not distinct:
        return 0
    usual_and_distinct = [k for k in distinct if k in usual]
    matches = keys or usual_and_distinct[:1] or usual[:1] or distinct or named[:1]
    if matches and (has_index or usual or matches[0] == 0 or not is_distinct(columns[0])):
        return only_match(names, "id", [0] if 0 in matches and not keys else matches)
    if distinct:  # beside a first column that would do as well
        only_match(names, "id", [0, *distinct])
    return 0 if has_index else None


def is_distinct(column: ColumnLike) -> bool:
    """Whether no two cells are the same."""
    return n_distinct(column) == len(as_cells(column, "id"))


def are_row_numbers(column: ColumnLike, starts: Sequence[int] = (0, 1)) -> bool:
    """Whether a column counts up from one of `starts`, in any order."""
    numbers = np.sort(parse_numbers(as_cells(column, "id")))
    return any(np.array_equal(numbers, np.arange(len(numbers)) + start) for start in starts)


def one_row_for_each_id(
    ids: ColumnLike, columns: dict[str, Cells], advice: str
) -> tuple[Cells, dict[str, Cells]]:
    """A table with a row for each id and level, such as a tag, as one with a list for each id.

    Any other repeat of an id with different attributes is refused, with this advice.
    """
    labels = as_column(ids, "id")
    index, codes = IdIndex.factorize(labels, "id in the feature table")
    repeated = pd.Index(codes).duplicated()
    if not repeated.any():
        return labels, columns
    varying = [name for name, cells in columns.items() if _varies(cells, codes, len(index))]
    if len(varying) > 1 or not all(_holds_levels(x, columns[x], len(index)) for x in varying):
        refuse_rows(repeated, f"the feature table repeats the id {{}}; {advice}", labels)
    gathered = {name: cells[~repeated] for name, cells in columns.items()}
    for name in varying:
        cells = columns[name]
        filled = ~find_gaps(cells)
        lists: list[list[object]] = [[] for _ in range(len(index))]
        for code, level in zip(codes[filled].tolist(), cells[filled].tolist(), strict=True):
            lists[code].append(level)
        gathered[name] = np.fromiter(lists, object)[codes[~repeated]]
    return labels[~repeated], gathered


def _varies(cells: Cells, codes: ColumnLike, n_ids: int) -> bool:
    """Whether some id has different cells in its rows."""
    if cells.dtype == object:  # whose cells may be lists
        cells = np.array([str(cell) for cell in cells], object)
    return n_distinct(codes, cells) > n_ids


def _holds_levels(name: str, cells: Cells, n_ids: int) -> bool:
    """Whether a column has one level to a cell: text, or whole numbers that stand for levels."""
    if any(isinstance(cell, list | np.ndarray) for cell in cells[:100]):
        return False
    distinct = factorize(cells)[1]
    numbers = parse_numbers(distinct[~find_gaps(distinct)])
    if np.isnan(numbers).any():
        return cells.dtype.kind == "O"
    named_as_codes = is_id_name(name) or bool(_LEVEL_NAME.search(plain(name)))
    repeats_on_purpose = n_ids > 2 and len(cells) >= _LIST_ROWS * n_ids
    return (named_as_codes or repeats_on_purpose) and not (numbers % 1).any()
