"""Induced triangular features (eqs. 5 and 12): drawing candidates, and keeping the chosen ones."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Codes, Floats, as_floats
from ...core.contract import Part, UserStates
from ...core.records import stored, stored_input
from ..candidates import OneSided, Product, constant_feature
from ..search import Group
from .spaces import Coordinates, Space, SpaceFeatures
from .triangular import Mixtures


@dataclass(frozen=True)
class Factor:
    """One triangular mixture in one space. A feature is a product of none, one or two."""

    space: Space
    mixture: Mixtures
    height: float


Feature = tuple[Factor, ...]


class InducedFeatures(Part, saved_as="induced-features"):
    """Feature k is the product of the factors `factors[k]`.

    Factor 0 is the constant 1, and the others are the features of `spaces`, one after another.
    """

    spaces: tuple[SpaceFeatures, ...] = stored_input("spaces")
    factors: Codes = stored("factors")

    def values(self, users: UserStates, at: Coordinates) -> Floats:
        """An array (features, pairs)."""
        ones = np.ones((1, len(at.pairs)), np.float32)
        table = np.concatenate([ones, *(space.values(users, at).T for space in self.spaces)])
        left, right = self.factors.T
        return as_floats(table[left] * table[right])


def constant_group(n_rows: int) -> Group[Feature]:
    return Group(constant_feature(n_rows), lambda _: ())


def mixture_group(*factors: tuple[Space, Mixtures]) -> Group[Feature]:
    """Candidates from mixtures in one space, or the products of those in two.

    Each mixture is scaled to a height of 1, so that one penalty suits all.
    """
    sides, heights = [], []
    for space, mixtures in factors:
        values = mixtures.values(space.distances)
        heights.append(np.maximum(values.max(axis=1), 1e-9))
        values /= heights[-1][:, None]
        sides.append(OneSided(values, space.entities))

    def name(k: int) -> Feature:
        named = zip(factors, heights, strict=True)
        return tuple(Factor(space, m.pick(k), float(h[k])) for (space, m), h in named)

    return Group(sides[0] if len(sides) == 1 else Product(*sides), name)


def describe(feature: Feature) -> str:
    return " and ".join(f.space.describe(f.mixture) for f in feature) or "everywhere"


def keep_features(features: list[Feature]) -> InducedFeatures:
    """The chosen features, in a form that any pair can be scored with."""
    by_space: dict[Space, list[tuple[int, int]]] = {}
    for k, feature in enumerate(features):
        for place, factor in enumerate(feature):
            by_space.setdefault(factor.space, []).append((k, place))
    spaces, numbers, n_factors = [], np.zeros((len(features), 2), np.int32), 1
    for space, places in by_space.items():
        factors = [features[k][place] for k, place in places]
        for k, place in places:
            numbers[k, place] = n_factors
            n_factors += 1
        spaces.append(
            space.keep([f.mixture for f in factors], as_floats([f.height for f in factors]))
        )
    return InducedFeatures(tuple(spaces), numbers)
