"""Spaces in which rows have distances, and so triangular features; and the simplest, a line."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Codes, Floats, as_codes
from ...core.contract import Pairs, Part, UserStates
from ...core.records import stored
from .triangular import Mixtures, scaled_values

N_BINS = 128
RANGE_QUANTILES = (0.002, 0.998)  # a line ends here, so that outliers do not use up its bins
NARROWEST = 0.15  # triangle on a line, as a share of its length


@dataclass(frozen=True)
class Coordinates:
    """Pairs with named numbers that describe them, such as the user's log count."""

    pairs: Pairs
    numbers: dict[str, Floats]


class SpaceFeatures(Part):
    """The features that a search kept in one space."""

    def values(self, users: UserStates, at: Coordinates) -> Floats:
        """An array (pairs, features)."""
        raise NotImplementedError


class Space:
    """Gives each held-out row an entity (its user, its item or a bin), and those distances.

    Attributes
    ----------
    distances : ndarray, (landmarks, entities)
    entities : ndarray, (rows,)
    """

    distances: Floats
    entities: Codes

    def draw(self, n: int, rng: np.random.Generator) -> Mixtures:
        """`n` random features of sizes that suit this space."""
        raise NotImplementedError

    def describe(self, feature: Mixtures) -> str:
        raise NotImplementedError

    def keep(self, features: list[Mixtures], heights: Floats) -> SpaceFeatures:
        """These features for any pair, each divided by its height."""
        raise NotImplementedError


class LineFeatures(SpaceFeatures, saved_as="line-features"):
    number: str = stored("number")
    low: float = stored("low")
    width: float = stored("width")  # of a bin
    by_bin: Floats = stored("by_bin")

    def values(self, users: UserStates, at: Coordinates) -> Floats:
        bins = _bins(at.numbers[self.number], self.low, self.width, len(self.by_bin))
        return self.by_bin.take(bins, axis=0)


class Line(Space):
    """One named number, cut into bins. Distances are shares of its range.

    A description shows it as `origin + unit * number`.
    """

    def __init__(self, name: str, numbers: Floats, origin: float = 0.0, unit: float = 1.0) -> None:
        self.name, self.origin, self.unit = name, origin, unit
        self.low, high = np.quantile(numbers[:: len(numbers) // 8192 + 1], RANGE_QUANTILES).tolist()
        self.width = max(high - self.low, 1e-3) / (N_BINS - 1)
        places = np.linspace(0, 1, N_BINS, dtype=np.float32)
        self.distances = np.abs(places[:, None] - places)
        self.entities = _bins(numbers, self.low, self.width, N_BINS)

    def draw(self, n: int, rng: np.random.Generator) -> Mixtures:
        # Half of the modes sit at an end of the line, where a triangle is a ramp.
        modes = np.clip(rng.integers(-N_BINS // 2, N_BINS * 3 // 2, (n, 1)), 0, N_BINS - 1)
        return Mixtures(as_codes(modes), NARROWEST ** rng.random(n, np.float32))

    def describe(self, feature: Mixtures) -> str:
        centre = self.origin + self.unit * (self.low + feature.modes[0, 0] * self.width)
        reach = self.unit * feature.bandwidths[0] * (N_BINS - 1) * self.width
        digits = max(1 - int(np.floor(np.log10(reach))), 0)  # two that matter
        return f"{self.name} within {reach:.{digits}f} of {centre:z.{digits}f}"

    def keep(self, features: list[Mixtures], heights: Floats) -> SpaceFeatures:
        by_bin = scaled_values(features, heights, self.distances)
        return LineFeatures(self.name, self.low, self.width, by_bin)


def _bins(numbers: Floats, low: float, width: float, n_bins: int) -> Codes:
    return as_codes(np.clip((numbers - low) / width + 0.5, 0, n_bins - 1))
