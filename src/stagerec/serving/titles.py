"""Items' titles, to show beside their ids."""

from collections.abc import Hashable, Mapping

import pandas as pd

from ..core.arrays import ColumnLike
from ..core.inputs.ids import IdIndex, as_ids
from ..core.parsing.frames import Frame, is_frame
from ..core.parsing.names import title_columns
from ..features.table import by_id

TitlesLike = Mapping[Hashable, str] | pd.Series | Frame
PREFIXES = {"item": "", "similar_item": "similar_"}  # of the title that follows each id column


def as_titles(titles: TitlesLike | None, known: IdIndex) -> pd.Series | None:
    """Titles by item id. A table gives the column that is named like a title, or its first."""
    if titles is None or isinstance(titles, pd.Series):
        return titles
    if isinstance(titles, Mapping):
        return pd.Series(dict(titles), dtype=object)
    if not is_frame(titles):
        raise ValueError(
            f"titles must be a dict, a series or a data frame, got {type(titles).__name__}; "
            "read a file with read_features"
        )
    ids, columns, _ = by_id(titles, known)
    if not (names := list(columns)):
        raise ValueError("the table of titles has only ids")
    likeliest = title_columns(names) or [0]
    return pd.Series(columns[names[likeliest[0]]], ids.labels)


def looked_up(column: pd.Series, items: ColumnLike) -> pd.Series:
    """The cell of each item in a column by item id, or a gap."""
    column = column[~column.index.duplicated()]
    positions = IdIndex(column.index.to_numpy()).lookup(items, "item id")
    return column.reset_index(drop=True).convert_dtypes().reindex(positions)


def titles_or_ids(titles: pd.Series | None, items: ColumnLike) -> list[str]:
    ids = as_ids(items, "item id")
    found = ids if titles is None else looked_up(titles, ids)
    return [str(item if pd.isna(title) else title) for item, title in zip(ids, found, strict=True)]


def add_titles(lists: pd.DataFrame, titles: pd.Series) -> None:
    """Put a column of titles after each column of item ids. An id stands for a missing title."""
    for ids, prefix in PREFIXES.items():
        if ids in lists:
            column = pd.Series(titles_or_ids(titles, lists[ids]), lists.index, "string")
            lists.insert(list(lists).index(ids) + 1, f"{prefix}title", column)
