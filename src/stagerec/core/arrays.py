"""Names for the types of arrays and columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Codes = NDArray[np.int32]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Array = NDArray[Any]  # of any element type
Positions = NDArray[np.integer[Any]]
Subset = slice | Mask | Positions  # some rows of an array
ColumnLike = ArrayLike | Iterable[object]  # a scalar, list, array or series, as users give it
Cells = Array | pd.api.extensions.ExtensionArray  # one column, of whatever type it has


def as_floats(array: ArrayLike) -> Floats:
    return np.ascontiguousarray(array, np.float32)


def as_codes(array: ArrayLike) -> Codes:
    return np.ascontiguousarray(array, np.int32)
