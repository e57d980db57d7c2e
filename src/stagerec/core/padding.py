"""Tables laid out for kernels that read whole vectors."""

import math

import numpy as np

from .arrays import Doubles, Floats

WIDEST = 16  # floats in the widest vector, and in a cache line


def aligned_zeros(n_rows: int, width: int) -> Floats:
    """A table that starts at a cache line, so that no vector of a whole row straddles two."""
    room = np.zeros(n_rows * width + WIDEST, np.float32)
    start = -room.ctypes.data // room.itemsize % WIDEST
    return room[start : start + n_rows * width].reshape(n_rows, width)


def whole_vectors(width: int) -> int:
    """The width, rounded up to a multiple of the widest vector."""
    return math.ceil(width / WIDEST) * WIDEST


def padded(table: Floats | Doubles, spare: int = 0) -> Floats:
    """A copy whose rows fill whole cache lines, with at least `spare` added columns of zeros."""
    n, d = table.shape
    out = aligned_zeros(n, whole_vectors(d + spare))
    out[:, :d] = table
    return out
