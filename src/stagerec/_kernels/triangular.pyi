from ..core.arrays import Codes, Floats

def mixtures(
    distances: Floats, modes: Codes, bandwidths: Floats, use_max: bool, out: Floats
) -> None: ...
