"""The ids in a frame of attributes, found by their names and by what matches the known ids."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Array, ColumnLike
from ..core.inputs.feature_ids import (
    are_row_numbers,
    find_id_column,
    is_distinct,
    one_row_for_each_id,
)
from ..core.inputs.ids import IdIndex, canonical
from ..core.parsing.cells import as_column
from ..core.parsing.frames import is_frame, named_columns
from ..core.parsing.names import id_columns, is_id_name, is_unnamed, plain
from ..core.schema import Features

_ADVICE = (
    "use table.set_index(column), name the column 'id', or use table.rename_axis('id') if the "
    "row numbers are the ids"
)
Columns = dict[str, Array]


class Attributes(NamedTuple):
    """A table with one row for each id. Row k belongs to the id at position k."""

    ids: IdIndex
    columns: Columns
    id_column: str | None  # None for an index without a name


def by_id(
    table: Features, known: IdIndex | None = None, id_column: str | None = None
) -> Attributes:
    """The ids of a table and its other columns.

    At a fit, `known` has the ids with events. Later, `id_column` is the column found then.
    """
    columns, index = _columns(table)
    if id_column is None or id_column not in columns:
        id_column = _find_ids(columns, index, known)
    labels = columns.pop(id_column)
    if index is not None and is_unnamed(index):
        columns.pop(index, None)
    advice = f"if {id_column or 'the index'!r} does not hold the ids, {_ADVICE}"
    distinct, gathered = one_row_for_each_id(labels, dict(columns), advice)
    ids, codes = IdIndex.factorize(distinct, "id in the feature table")
    if known is not None:
        _refuse_lost_zeros(ids, known)
    order = np.argsort(codes)
    columns = {name: np.asarray(cells)[order] for name, cells in gathered.items()}
    return Attributes(ids, columns, id_column or None)


def describing(table: Features, known: IdIndex | None) -> Attributes:
    """`by_id`, with only the columns that describe something."""
    found = by_id(table, known)
    return found._replace(columns={k: v for k, v in found.columns.items() if not is_row_key(k)})


def is_row_key(name: str) -> bool:
    """Whether a column is a saved index or a database's key, which describe nothing."""
    return is_unnamed(name) or plain(name) in ("index", "level0", "id")


def require(columns: Columns, needed: Iterable[str]) -> None:
    if absent := sorted(set(needed) - set(columns)):
        raise ValueError(f"the feature table lacks the columns {absent[:30]}")


def _columns(table: Features) -> tuple[Columns, str | None]:
    """The columns by name, with a pandas index among them, and the name that it has there."""
    frame = table.to_frame() if isinstance(table, pd.Series) else table
    if not is_frame(frame):
        raise ValueError(f"features must be a data frame indexed by id, got {type(table).__name__}")
    if isinstance(frame, pd.DataFrame) and frame.index.name in frame.columns:
        frame = frame.drop(columns=[frame.index.name])
    names, given = named_columns(frame)
    has_index = isinstance(frame, pd.DataFrame) and frame.index.nlevels == 1
    texts = [str(name).strip() for name in names]
    if has_index and not texts[0]:
        texts[1:] = [text or "unnamed 0" for text in texts[1:]]
    if len(set(texts)) < len(texts):
        raise ValueError("the feature table has two columns of the same name")
    return dict(zip(texts, map(_as_array, given), strict=True)), texts[0] if has_index else None


def _as_array(column: ColumnLike) -> Array:
    if getattr(getattr(column, "dtype", None), "size", None):  # polars' vectors of a fixed size
        return np.fromiter(np.asarray(column), object)
    return as_column(column, "attribute")


def _find_ids(columns: Columns, index: str | None, known: IdIndex | None) -> str:
    """An index that was set comes first, then a column with the name of an id, then any other."""
    others = [name for name in columns if name != index and _may_be_ids(columns[name])]
    usual = [others[k] for k in id_columns(others)]
    named = [name for name in others if name in usual or is_id_name(name)]
    indexes = [] if index is None or _is_default_index(index, columns[index]) else [index]
    # Only `set_index` gives an index a name or text; filtering leaves unnamed integers.
    was_set = any(name or columns[name].dtype.kind not in "iu" for name in indexes)
    if was_set:  # then only a column that can replace it is a rival
        named = [name for name in named if is_distinct(columns[name])]
    if known is not None:
        matching = _best_matching([*indexes, *named], columns, known)
        if not matching or (matching == indexes and not was_set):
            unmarked = [name for name in others if _holds_known_ids(columns[name], known)]
            if len(unmarked) + len(matching) > 1:
                raise _unclear()
            matching += unmarked
        if matching:
            indexes = [name for name in indexes if name in matching]
            named = [name for name in matching if name != index]
    elif indexes:
        named = [name for name in named if name in usual]
    distinct = [name for name in named if is_distinct(columns[name])]
    if indexes and (was_set or not (distinct or set(named) & set(usual))):
        return indexes[0]
    # An index without a name may be the ids, or the row numbers of a filtered table.
    if not named or (indexes and not distinct):
        raise _unclear()
    names = distinct or named
    try:
        return names[find_id_column(names, [columns[name] for name in names]) or 0]
    except ValueError:
        raise _unclear() from None


def _unclear() -> ValueError:
    return ValueError(f"cannot tell the ids of the feature table: {_ADVICE}")


def _best_matching(names: list[str], columns: Columns, known: IdIndex) -> list[str]:
    """The columns that have some known ids, and over half as many as the best one."""
    counts = {name: _n_known(columns[name], known) for name in names}
    return [name for name in names if 2 * counts[name] > max(counts.values())]


def _may_be_ids(cells: Array) -> bool:
    if cells.dtype.kind == "O":
        return not {list, tuple, set, dict, np.ndarray} & set(map(type, cells))
    return cells.dtype.kind in "iu" or (
        cells.dtype.kind == "f" and np.array_equal(cells, np.floor(cells))
    )


def _is_default_index(name: str, cells: Array) -> bool:
    """Whether an index has no name and runs from 0, however the frame was sorted since."""
    if name or cells.dtype.kind not in "iu":
        return False
    distinct = np.unique(cells)  # `explode` repeats the numbers
    return np.array_equal(distinct, np.arange(len(distinct)))


def _n_known(cells: Array, known: IdIndex) -> int:
    try:
        return int((known.lookup(pd.unique(cells[~pd.isna(cells)])) >= 0).sum())
    except ValueError:  # some cell is no id
        return 0


def _holds_known_ids(cells: Array, known: IdIndex) -> bool:
    """Whether a column of any name is plainly the ids. Ranks may only seem to be."""
    if not is_distinct(cells) or 2 * _n_known(cells, known) <= min(len(cells), len(known)):
        return False
    return cells.dtype.kind == "O" or not are_row_numbers(cells)


def _refuse_lost_zeros(ids: IdIndex, known: IdIndex) -> None:
    codes = known.lookup(ids.labels)
    if (codes >= 0).all() or ids.labels.dtype.kind == known.labels.dtype.kind == "i":
        return
    unmatched = ids.labels[codes < 0], np.delete(known.labels, codes[codes >= 0])
    here, there = ({str(canonical(x)).lstrip("0"): x for x in part.tolist()} for part in unmatched)
    if (shared := min(here.keys() & there.keys(), default=None)) is not None:
        raise ValueError(
            f"the id {here[shared]!r} of the feature table is {there[shared]!r} in the events; "
            "leading zeros count, so read both as text"
        )
