"""Tables laid out for kernels that read whole vectors."""

import numpy as np

from .arrays import Doubles, Floats

WIDEST = 16  # floats in the widest vector, and in a cache line


def padded(table: Floats | Doubles, spare: int = 0) -> Floats:
    """A copy whose rows fill whole cache lines, with at least `spare` added columns of zeros."""
    n, d = table.shape
    width = -(-(d + spare) // WIDEST) * WIDEST
    room = np.zeros(n * width + WIDEST, np.float32)
    start = -room.ctypes.data // room.itemsize % WIDEST
    out = room[start : start + n * width].reshape(n, width)
    out[:, :d] = table
    return out
