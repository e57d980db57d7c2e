from ..core.arrays import Codes, Floats
from ..core.rows import Rows

def angles(rows: Rows, first: int, columns: Rows, out: Floats) -> None: ...
def strongest_links(
    rows: Rows,
    first: int,
    columns: Rows,
    shrinkage: float,
    links: Codes,
    strengths: Floats,
    offsets: Floats | None = None,
) -> None: ...
def linked_sums(
    ratings: Rows,
    raters: Codes,
    targets: Codes,
    links: Codes,
    strengths: Floats,
    offsets: Floats | None,
    limit: int,
    sums: Floats,
    totals: Floats,
) -> None: ...
