"""Triangular features: bumps around chosen modes in a space of distances."""

from typing import Self

import numpy as np

from ..._kernels import triangular
from ...core.arrays import Codes, Floats
from ...core.records import Record, stored
from ...core.runtime.threads import even_ranges, run

TERMS_PER_TASK = 1 << 23


class Mixtures(Record, saved_as="mixtures"):
    """Features that each add (eq. 10), or take the maximum of (eq. 11), triangular kernels.

    Row k of `modes` lists the landmarks on which feature k is centred.
    """

    modes: Codes = stored("modes")
    bandwidths: Floats = stored("bandwidths")
    use_max: bool = stored("use_max", default=False)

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


def scaled_values(features: list[Mixtures], heights: Floats, distances: Floats) -> Floats:
    """Single features, each divided by its height, as (entities, features)."""
    values = np.concatenate([feature.values(distances) for feature in features])
    return np.ascontiguousarray(values.T / heights)
