from ..core.arrays import Codes, Floats

def likelihood_gradient(
    indptr: Codes,
    points: Floats,
    values: Floats,
    noise: Floats,
    height: float,
    constant: float,
    out: Floats,
) -> tuple[float, float, float]: ...
