import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Codes, Floats

RATING: np.dtype[np.void]

def deal(
    indptr: Codes,
    first_user: int,
    items: Codes,
    values: Floats,
    weights: Floats | None,
    item_blocks: Codes,
    random_bits: NDArray[np.uint32],
    starts: Codes,
    out: NDArray[np.void],
) -> None: ...
def descend(
    ratings: NDArray[np.void],
    user_factors: Floats,
    item_factors: Floats,
    user_terms: Floats,
    item_terms: Floats,
    rate: float,
    bias_share: float,
    max_error: float,
) -> None: ...
