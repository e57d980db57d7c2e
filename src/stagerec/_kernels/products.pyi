from ..core.arrays import Codes, Floats

def pair_products(
    left: Floats, right: Floats, rows: Codes, columns: Codes, out: Floats
) -> None: ...
def sparse_product(
    indptr: Codes, indices: Codes, values: Floats | None, table: Floats, out: Floats
) -> None: ...
