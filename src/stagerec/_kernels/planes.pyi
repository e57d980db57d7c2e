from ..core.arrays import Codes, Doubles, Floats

def add_planes(
    problems: Codes,
    n_added: int,
    points: Floats,
    losses: Doubles,
    gradients: Floats,
    tolerances: Doubles,
    slopes: Floats,
    heights: Doubles,
    gram: Doubles,
    shares: Doubles,
    minima: Floats,
    bounds: Doubles,
) -> None: ...
