from ..core.arrays import Bytes, Codes, Floats

def find_bins(values: Floats, edges: Floats, out: Bytes) -> None: ...
def histograms(
    bins: Bytes,
    pairs: Codes,
    first_row: int,
    basis: Floats,
    gradients: Floats,
    curvatures: Floats,
    out: Floats,
) -> None: ...
def look_up(first: Bytes, second: Bytes, table: Floats, out: Floats) -> None: ...
def add_stages(
    inputs: Floats,
    start: Floats,
    chances: Floats,
    log_chances: Floats,
    n_terms: int,
    edges: Floats,
    spaces: Codes,
    modes: Floats,
    slopes: Floats,
    columns: Codes,
    steps: Floats,
    out: Floats,
) -> None: ...
