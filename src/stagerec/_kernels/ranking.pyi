from ..core.arrays import Codes, Doubles, Floats

def ordinal(
    indptr: Codes,
    labels: Floats,
    weights: Floats,
    scores: Floats,
    losses: Doubles,
    pairs: Doubles,
    gradient: Floats,
) -> None: ...
def ndcg(
    indptr: Codes,
    gains: Floats,
    scores: Floats,
    cutoff: int,
    longest: int,
    losses: Doubles,
    gradient: Floats,
) -> None: ...
