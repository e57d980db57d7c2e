"""Weights that are linear in hand-made features: FWLS and STAGE."""

from dataclasses import dataclass, field

import numpy as np

from ..blend.combiner import stage_terms, with_offset
from ..blend.held_out import Evidence, HeldOut
from ..blend.stagewise import Problem
from ..blend.statistics import STATISTICS
from ..core.arrays import Floats
from ..core.storable import Storable
from .constant import ConstantWeights
from .stages import Stages

FEATURE_NAMES = ("everywhere", *(f"per standard deviation of {name}" for name in STATISTICS))


class ManualFeatures(Storable):
    """1 and the `STATISTICS`, standardized and kept to the range that the weights learned from."""

    def __init__(self, evidence: Evidence) -> None:
        table = evidence.statistics
        self.low, self.high = table.min(axis=0), table.max(axis=0)
        self.mean = table.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.spread = table.std(axis=0) + 1e-3

    def of(self, evidence: Evidence) -> Floats:
        scaled = (np.clip(evidence.statistics, self.low, self.high) - self.mean) / self.spread
        return np.column_stack([np.ones(len(evidence), np.float32), scaled])


class FeatureWeights(ConstantWeights):
    """One ridge regression on every product of a feature and a term."""

    def _learn(self, held: HeldOut, names: list[str]) -> None:
        super()._learn(held, names)
        self.features_, terms = ManualFeatures(held.evidence), stage_terms(self.start_)

        def products(evidence: Evidence) -> Floats:
            basis = with_offset(evidence) @ terms.T
            table = self.features_.of(evidence)[:, :, None] * basis[:, None, :]
            return table.reshape(len(evidence), len(FEATURE_NAMES) * len(terms))

        self.slopes_ = self._ridge(held, products).reshape(-1, len(terms)) @ terms

    def _weights(self, evidence: Evidence) -> Floats:
        weights: Floats = self.start_ + self.features_.of(evidence) @ self.slopes_
        return weights


class ManualStages(Stages, FeatureWeights):
    """The same products, added one at a time and with replacement."""

    def _learn(self, held: HeldOut, names: list[str]) -> None:
        self._begin(held, names)
        self.features_ = ManualFeatures(held.evidence)
        listed = Listed(np.ascontiguousarray(self.features_.of(held.evidence).T))
        stages = self._search(held, names, lambda: [(listed, int)], FEATURE_NAMES.__getitem__)
        self.slopes_ = np.zeros((len(FEATURE_NAMES), len(names) + 1), np.float32)
        terms = stage_terms(self.start_)
        for stage in stages:
            self.slopes_[stage.feature] += stage.beta * terms[stage.column]


@dataclass
class Listed:
    """Candidates given as (features, rows), for problems that share a basis and weights."""

    values: Floats
    denominators: Floats | None = field(default=None, init=False)

    def sums(self, problem: Problem) -> tuple[Floats, Floats]:
        if self.denominators is None:
            self.denominators = (self.values**2 @ problem.squares)[:, : problem.n_basis]
        return (self.values * problem.weighted_residuals) @ problem.columns.T, self.denominators

    def feature(self, k: int) -> Floats:
        feature: Floats = self.values[k]
        return feature
