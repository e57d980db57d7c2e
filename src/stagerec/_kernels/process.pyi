from ..core.arrays import Codes, Doubles, Floats

def solve_rows(
    indptr: Codes,
    indices: Codes,
    values: Floats,
    noise: Floats,
    times: Doubles | None,
    vectors: Floats,
    amplitudes: Floats,
    drifts: Floats,
    tolerance: float,
    out: Floats,
) -> None: ...
def predict_pairs(
    indptr: Codes,
    indices: Codes,
    solution: Floats,
    times: Doubles | None,
    vectors: Floats,
    amplitudes: Floats,
    drifts: Floats,
    rows: Codes,
    columns: Codes,
    query_times: Doubles | None,
    query_vectors: Floats,
    out: Floats,
) -> None: ...
