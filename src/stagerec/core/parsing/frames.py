"""The columns of a data frame of any library."""

from collections.abc import Hashable
from typing import Protocol

import pandas as pd
import pyarrow as pa

from ..arrays import ColumnLike
from .cells import refuse_dask_frame
from .names import Column, usual_columns
from .roles import Choices, find_roles
from .wide import melt


class ArrowFrame(Protocol):
    """An Arrow table, a polars frame, or another that Arrow can take."""

    def __arrow_c_stream__(self) -> object: ...


class LazyFrame(Protocol):
    """A polars query."""

    def collect_schema(self) -> object: ...


Frame = pd.DataFrame | ArrowFrame | LazyFrame


def is_frame(table: object) -> bool:
    """Whether this is a pandas, polars or Arrow table. A Dask frame is refused."""
    refuse_dask_frame(table)
    if isinstance(table, pd.DataFrame | pa.Table | pa.RecordBatch):
        return True
    return hasattr(type(table), "collect_schema")


def named_columns(frame: object) -> tuple[list[Hashable], list[ColumnLike]]:
    """The names and the columns of a frame. A pandas index comes first; "" is its lack of name."""
    if not is_frame(frame):
        raise ValueError(f"expected a pandas, polars or Arrow table, got {type(frame).__name__}")
    if isinstance(frame, pd.DataFrame):
        levels = [k for k, name in enumerate(frame.index.names) if name not in frame.columns]
        pairs: list[tuple[Hashable, ColumnLike]] = [
            (frame.index.names[k] or "", frame.index.get_level_values(k)) for k in levels
        ]
        pairs += frame.items()
        return [name for name, _ in pairs], [column for _, column in pairs]
    if hasattr(frame, "collect"):
        frame = frame.collect()
    if hasattr(frame, "get_columns"):
        return [column.name for column in frame.get_columns()], frame.get_columns()
    table = pa.table(frame)
    return table.column_names, table.columns


def frame_columns(frame: object, **chosen: Column) -> dict[str, ColumnLike]:
    """The column of a frame for each role; see `find_roles`."""
    names, columns = named_columns(frame)
    n_index = len(names) - frame.shape[1] if isinstance(frame, pd.DataFrame) else 0
    kept = [k for k, name in enumerate(names) if k >= n_index or name]  # positions skip an index
    names, columns = [names[k] for k in kept], [columns[k] for k in kept]
    return {role: columns[k] for role, k in find_roles(names, columns, chosen).items()}


def event_columns(frame: object, chosen: Choices, wide: bool) -> dict[str, ColumnLike]:
    """The same for ratings or a log, which may be a table with a column for each item."""
    if not (wide or _is_pivot(frame)):
        return frame_columns(frame, **chosen)
    if isinstance(frame, pd.DataFrame) and frame.columns.nlevels == 2:
        if len(frame.columns.unique(0)) > 1:
            raise ValueError("the pivot table has several values for each pair; select one")
        frame = frame.droplevel(0, axis="columns")
    return melt(*named_columns(frame), chosen)[0]


def _is_pivot(frame: object) -> bool:
    """Whether the axes are named for the users and the items, as `DataFrame.pivot` leaves them."""
    if not isinstance(frame, pd.DataFrame) or not frame.index.name or not frame.columns.names[-1]:
        return False
    axes = [frame.index.name, frame.columns.names[-1]]
    return len(usual_columns(axes, "user")) == 1
