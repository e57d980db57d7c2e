from ..core.arrays import Codes, Floats

def add_product(
    indptr: Codes,
    indices: Codes,
    values: Floats,
    right_indptr: Codes,
    right_indices: Codes,
    right_values: Floats,
    out: Floats,
    diagonal: int | None = None,
) -> None: ...
def product(
    indptr: Codes,
    indices: Codes,
    values: Floats,
    right_indptr: Codes,
    right_indices: Codes,
    right_values: Floats,
    n_columns: int,
    out_indptr: Codes,
    out_indices: Codes,
    out_values: Floats,
) -> None: ...
def strongest_products(
    indptr: Codes,
    indices: Codes,
    values: Floats,
    right_indptr: Codes,
    right_indices: Codes,
    right_values: Floats,
    n_columns: int,
    skipped: Codes,
    columns: Codes,
    strengths: Floats,
) -> None: ...
