import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Codes, Floats

def solve_rows(
    indptr: Codes,
    indices: Codes,
    values: Floats,
    weights: Floats | None,
    table: Floats,
    column_scale: Floats,
    row_weight: Floats,
    precision: Floats,
    prior_mean: Floats,
    noise: NDArray[np.uint16] | None,
    mean: Floats,
    sample: Floats,
    errors: Floats,
    previous: Floats | None = ...,
    relaxation: float = ...,
) -> None: ...
