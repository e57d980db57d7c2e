"""Names for the array types that kernels take."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Codes = NDArray[np.int32]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Array = NDArray[Any]  # of any element type
Positions = NDArray[np.integer[Any]]
Subset = slice | Mask | Positions  # some rows of an array


def as_floats(array: ArrayLike) -> Floats:
    return np.ascontiguousarray(array, np.float32)


def as_codes(array: ArrayLike) -> Codes:
    return np.ascontiguousarray(array, np.int32)
