"""Weights that are linear in the paper's manual features: FWLS and STAGE."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..blend.losses import Loss
from ..blend.rating.held_out import MetaFeatures
from ..blend.rating.statistics import STATISTICS
from ..blend.rating.weights import Weights
from ..core.arrays import Floats, as_floats
from ..core.contract import UserStates
from ..core.records import Record, stored

FEATURE_NAMES = ("everywhere", *(f"per standard deviation of {name}" for name in STATISTICS))


class ManualFeatures(Record, saved_as="manual-features"):
    """1 and the `STATISTICS`, standardized and kept to the range that the weights learned from."""

    low: Floats = stored("low")
    high: Floats = stored("high")
    mean: Floats = stored("mean")
    spread: Floats = stored("spread")

    @classmethod
    def measure(cls, meta: MetaFeatures) -> Self:
        table = meta.statistics
        mean = as_floats(table.mean(axis=0, dtype=np.float64))
        return cls(table.min(axis=0), table.max(axis=0), mean, table.std(axis=0) + 1e-3)

    def of(self, meta: MetaFeatures) -> Floats:
        scaled = (np.clip(meta.statistics, self.low, self.high) - self.mean) / self.spread
        return np.column_stack([np.ones(len(meta), np.float32), scaled])

    def times_terms(self, meta: MetaFeatures, terms: Floats) -> Floats:
        """Every product of a feature and one of the `stage_terms`."""
        table = self.of(meta)[:, :, None] * (meta.with_offset() @ terms.T)[:, None, :]
        return table.reshape(len(meta), len(FEATURE_NAMES) * len(terms))


class LinearWeights(Weights, saved_as="linear-weights"):
    start: Floats = stored("start")
    features: ManualFeatures = stored("features")
    slopes: Floats = stored("slopes")

    def at(self, users: UserStates, meta: MetaFeatures) -> Floats:
        return self.start + self.features.of(meta) @ self.slopes


@dataclass
class DenseCandidates:
    """Candidates given as (features, rows), for losses that share a basis and curvatures."""

    values: Floats
    denominators: Floats | None = field(default=None, init=False)

    def sums(self, loss: Loss) -> tuple[Floats, Floats]:
        if self.denominators is None:
            self.denominators = (self.values**2 @ loss.squares)[:, : loss.n_basis]
        return (self.values * loss.gradients) @ loss.columns.T, self.denominators

    def feature(self, k: int) -> Floats:
        return as_floats(self.values[k])
