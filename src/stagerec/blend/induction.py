"""Weights that vary with induced triangular features (eqs. 5 and 12)."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Codes, Floats
from .spaces import Situation, Space
from .stagewise import Group, OneSided, Product, constant_feature
from .triangular import Mixtures


@dataclass(frozen=True)
class Factor:
    """One triangular mixture in one space. A feature is a product of none, one or two."""

    space: int
    mixture: Mixtures
    height: float


Feature = tuple[Factor, ...]


class Survey:
    """Spaces laid over the rows that weights learn from, ready to offer candidates."""

    def __init__(self, spaces: list[Space], situation: Situation, rng: np.random.Generator) -> None:
        self.spaces = spaces
        self.distances, self.entities = zip(
            *(s._survey(situation, rng) for s in spaces), strict=True
        )
        self.constant: Group = (constant_feature(len(situation.pairs)), lambda _: ())

    def n_landmarks(self, space: int) -> int:
        return len(self.distances[space])

    def group(self, *factors: tuple[int, Mixtures]) -> Group:
        """Candidates from mixtures in one space, or the products of those in two.

        Each mixture is scaled to a height of 1, so that one penalty suits all.
        """
        sides, heights = [], []
        for space, mixtures in factors:
            values = mixtures.values(self.distances[space])
            heights.append(np.maximum(values.max(axis=1), 1e-9))
            values /= heights[-1][:, None]
            sides.append(OneSided(values, self.entities[space]))

        def name(k: int) -> Feature:
            named = zip(factors, heights, strict=True)
            return tuple(Factor(space, m.pick(k), float(h[k])) for (space, m), h in named)

        return sides[0] if len(sides) == 1 else Product(*sides), name

    def describe(self, feature: Feature) -> str:
        parts = [self.spaces[factor.space]._describe(factor.mixture) for factor in feature]
        return " and ".join(parts) or "everywhere"

    def freeze(self, features: list[Feature]) -> tuple[list[Space], Codes]:
        """The spaces that these features use, made to keep them, and their `feature_values` key."""
        used: list[Space] = []
        columns, n_columns = np.zeros((len(features), 2), np.int32), 1
        for index, space in enumerate(self.spaces):
            kept = []
            for row, feature in enumerate(features):
                for place, factor in enumerate(feature):
                    if factor.space == index:
                        kept.append(factor)
                        columns[row, place], n_columns = n_columns, n_columns + 1
            if kept:
                heights = np.array([factor.height for factor in kept], np.float32)
                space._keep([factor.mixture for factor in kept], heights)
                used.append(space)
        return used, columns


def feature_values(spaces: list[Space], columns: Codes, situation: Situation) -> Floats:
    """The frozen features of any pairs, as (features, pairs)."""
    ones = np.ones((1, len(situation.pairs)), np.float32)
    factors = np.concatenate([ones, *(space._values(situation).T for space in spaces)])
    values: Floats = factors[columns[:, 0]] * factors[columns[:, 1]]
    return values
