"""Triangular features: bumps around chosen modes in a space of distances."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._kernels import triangular
from ..core.arrays import Codes, Floats
from ..core.storable import Storable
from ..core.threads import even_ranges, run

TERMS_PER_TASK = 1 << 23


@dataclass(eq=False)
class Mixtures(Storable):
    """Features that each add (eq. 10), or take the maximum of (eq. 11), triangular kernels.

    Row k of `modes` lists the landmarks on which feature k is centred.
    """

    modes: Codes
    bandwidths: Floats
    use_max: bool = False

    def __len__(self) -> int:
        return len(self.modes)

    def pick(self, k: int) -> Self:
        return type(self)(self.modes[[k]], self.bandwidths[[k]], self.use_max)

    def values(self, distances: Floats) -> Floats:
        """(features, entities), given the distances (landmarks, entities)."""
        out = np.empty((len(self), distances.shape[1]), np.float32)

        def fill(part: slice) -> None:
            modes, bandwidths = self.modes[part], self.bandwidths[part]
            triangular.mixtures(distances, modes, bandwidths, self.use_max, out[part])

        per_feature = self.modes.shape[1] * distances.shape[1] + 1
        run(fill, even_ranges(len(self), TERMS_PER_TASK // per_feature + 1))
        return out
