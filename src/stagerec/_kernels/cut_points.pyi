from ..core.arrays import Doubles, Floats

def sample_widths(
    edges: Floats,
    sums: Floats,
    typical: Doubles,
    anchor: int,
    shapes: Doubles,
    gammas: Doubles,
    thresholds: Doubles,
    concentration: float,
    rate: float,
) -> None: ...
