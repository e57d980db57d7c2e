from typing import Any

from ..core.arrays import Codes, Floats

def angles(rows: Any, first: int, columns: Any, out: Floats) -> None: ...
def strongest_links(
    rows: Any,
    first: int,
    columns: Any,
    shrinkage: float,
    links: Codes,
    strengths: Floats,
    offsets: Floats | None = None,
) -> None: ...
def linked_sums(
    ratings: Any,
    raters: Codes,
    targets: Codes,
    links: Codes,
    strengths: Floats,
    offsets: Floats | None,
    limit: int,
    sums: Floats,
    totals: Floats,
) -> None: ...
