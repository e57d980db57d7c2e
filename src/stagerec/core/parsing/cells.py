"""One column, as users give it, becomes an array."""

import sys
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..arrays import Array, Cells, ColumnLike
from ..checks import refuse_rows


def is_dask_frame(table: object) -> bool:
    """This does not import Dask, which whoever has such a frame has done."""
    return isinstance(table, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def refuse_dask_frame(table: object) -> None:
    """NumPy would load it without a word, however large it is."""
    if is_dask_frame(table):
        raise ValueError(
            "this cannot take a Dask frame; if it fits in memory, pass frame.compute(). Only "
            "StagewiseRanker.fit(frame) and recommend(frame) leave events on the cluster, and "
            "DaskInteractions(frame, ...) names their columns"
        )


def as_cells(values: ColumnLike, what: str) -> Cells:
    """Like `as_column`, but text and categories stay packed, for speed."""
    values = _from_arrow(values)
    packed = values.array if isinstance(values, pd.Series | pd.Index) else values
    if isinstance(packed, pd.api.extensions.ExtensionArray) and isinstance(
        packed.dtype, pd.CategoricalDtype | pd.StringDtype
    ):
        return packed
    return as_column(values, what)


def _from_arrow(values: ColumnLike) -> ColumnLike:
    """An Arrow array as a series. NumPy would give a null category another row's value."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    text = dict.fromkeys([pa.string(), pa.large_string()], pd.StringDtype("pyarrow"))
    series: pd.Series = values.to_pandas(types_mapper=text.get, integer_object_nulls=True)
    return series


def as_column(values: ColumnLike, what: str) -> Array:
    """A scalar, list, array or series as a 1-D array in which no number has become text."""
    refuse_dask_frame(values)
    values = _from_arrow(values)
    if isinstance(values, Mapping):  # of which a loop would see only the keys
        raise ValueError(f"expected one {what} per row, got a dict; pass a list or a data frame")
    if np.ma.isMaskedArray(values):
        refuse_rows(np.ma.getmaskarray(values), f"the {what} is masked")
    if isinstance(getattr(values, "dtype", None), pd.DatetimeTZDtype):
        column = np.asarray(values, "datetime64[us]")
    elif hasattr(values, "__array__"):
        column = np.asarray(values)
    else:
        cells: list[object] = [values]
        if isinstance(values, Iterable) and not isinstance(values, str | bytes):
            cells = list(values)
        column = np.fromiter(cells, object, len(cells))
        if len(set(map(type, cells))) == 1 and isinstance(cells[0], int | float | np.number):
            typed = np.array(cells)
            if typed.dtype.kind != "f" or not isinstance(cells[0], int):  # huge integers round
                column = typed
    if column.ndim > 1:
        raise ValueError(f"expected one {what} per row, got an array of shape {column.shape}")
    return np.atleast_1d(column.astype(object) if column.dtype.kind in "UST" else column)


def factorize(cells: Cells) -> tuple[NDArray[np.signedinteger], Array]:
    """Each cell's position among the distinct cells (-1 for a gap), and those cells."""
    if len(cells) <= 100 and isinstance(cells.dtype, pd.StringDtype):  # not worth a call to Arrow
        cells = np.asarray(cells)
    if isinstance(cells, pd.Categorical):
        used = np.zeros(len(cells.categories) + 1, bool)
        used[cells.codes] = True
        if used[:-1].all():  # then its codes will do
            return cells.codes, np.asarray(cells.categories)
    try:
        positions, distinct = (
            pd.factorize(cells) if isinstance(cells, np.ndarray) else cells.factorize()
        )
    except TypeError as error:
        raise ValueError(f"expected a single value in each row ({error})") from None
    return positions, np.asarray(distinct)
