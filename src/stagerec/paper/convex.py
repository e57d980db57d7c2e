"""Weights that are probabilities at every pair (eq. 7)."""

from typing import Any

import numpy as np
from scipy.optimize import nnls

from ..blend.held_out import Evidence, HeldOut
from ..blend.stagewise import Problem
from ..core.arrays import Floats, Mask
from .induced import InducedStages


class ConvexProblem(Problem):
    """The basis is each member less the current blend, and a step goes at most all the way."""

    def solve(self, numerators: Any, denominators: Any) -> tuple[Any, Any]:
        betas = np.clip(numerators / denominators, 0, 1)
        return betas, betas * (2 * numerators - betas * denominators)

    def step(self, feature: Floats, column: int, beta: float) -> None:
        super().step(feature, column, beta)
        self._set_basis((self.columns - beta * feature * self.columns[column]).T)


class ConvexStages(InducedStages):
    """Each stage takes the share `beta * h` of all weights and gives it to one member."""

    def _begin(self, held: HeldOut, names: list[str]) -> None:
        # Among weights that sum to one, the error is |errors @ w|. It is homogeneous in w, so
        # asking softly for a sum of one, and rescaling, solves the constrained problem exactly.
        shares = held.weights / (held.weights.sum() + 1e-30)
        errors = (held.evidence.predictions - held.ratings[:, None]) * np.sqrt(shares)[:, None]
        system = np.vstack([errors, np.ones(len(names))])
        weights, _ = nnls(system, np.append(np.zeros(len(held)), 1))
        self.start_ = np.append(weights / weights.sum(), 0).astype(np.float32)

    def _problem(self, held: HeldOut, validation: Mask) -> Problem:
        residuals = self._residuals(held)
        basis = held.evidence.predictions - (held.ratings - residuals)[:, None]
        return ConvexProblem(basis, residuals, held.weights, validation)

    def _weights(self, evidence: Evidence) -> Floats:
        weights = np.tile(self.start_, (len(evidence), 1))
        # A user or item that the search did not see may lie above a feature's height.
        shares = self.betas_[:, None] * np.minimum(self._features(evidence), 1)
        for share, member in zip(shares, self.columns_, strict=True):
            weights *= 1 - share[:, None]
            weights[:, member] += share
        return weights
