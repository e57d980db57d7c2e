from ..core.arrays import Codes, Floats

def entity_sums(entities: Codes, table: Floats, factors: Floats, out: Floats) -> None: ...
def product_sums(
    left: Floats,
    right: Floats,
    left_entities: Codes,
    right_entities: Codes,
    basis: Floats,
    squares: Floats,
    residuals: Floats,
    out: Floats,
) -> None: ...
