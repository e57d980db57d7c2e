from ..core.arrays import Codes, Floats

def softmax_loss(
    starts: Codes,
    scores: Floats,
    first_hits: Codes,
    hits: Codes,
    gains: Floats,
    usual_chance: float,
    chances: Floats,
    gradients: Floats,
    curvatures: Floats,
    losses: Floats,
) -> None: ...
def sampled_softmax(targets: Floats, negatives: Floats, misses: Floats) -> None: ...
