from ..core.arrays import Codes, Floats

def update_rows(
    indptr: Codes,
    indices: Codes,
    values: Floats,
    weights: Floats | None,
    other: Floats,
    prior: Floats,
    penalties: Floats,
    n_steps: int,
    factors: Floats,
) -> None: ...
