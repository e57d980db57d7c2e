from ..core.arrays import Bytes, Codes, Floats

def find_bins(values: Floats, edges: Floats, out: Bytes) -> None: ...
def histogram(
    first: Bytes, second: Bytes, basis: Floats, gradients: Floats, curvatures: Floats, out: Floats
) -> None: ...
def add_stages(
    bins: Bytes,
    terms: Floats,
    spaces: Codes,
    modes: Floats,
    slopes: Floats,
    columns: Codes,
    steps: Floats,
    out: Floats,
) -> None: ...
