import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Codes, Floats

def draw_positions(
    indptr: Codes,
    items: Codes,
    levels: NDArray[np.uint8],
    weights: Floats | None,
    user_table: Floats,
    item_table: Floats,
    user_root: Floats,
    item_root: Floats,
    edges: Floats,
    shifts: NDArray[np.int16],
    jitter: float,
    positions: Floats,
    sums: Floats,
) -> None: ...
def latent_values(
    indptr: Codes, levels: NDArray[np.uint8], positions: Floats, edges: Floats, out: Floats
) -> None: ...
def gammas(shapes: Floats, bits: NDArray[np.uint16], out: Floats) -> None: ...
def reorder(values: Floats, order: Codes, out: Floats) -> None: ...
def expected_ratings(
    users: Codes, means: Floats, spreads: Floats, edges: Floats, values: Floats, out: Floats
) -> None: ...
