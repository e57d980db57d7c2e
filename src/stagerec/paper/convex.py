"""Weights that are probabilities at every pair (eq. 7)."""

import numpy as np
from scipy.optimize import nnls

from ..blend.induced.spaces import Coordinates
from ..blend.losses import SquaredLoss
from ..blend.rating.held_out import HeldOut, MetaFeatures
from ..core.arrays import Array, Floats, as_floats
from ..core.contract import UserStates
from .induced import InducedWeights


class ConvexLoss(SquaredLoss):
    """The basis is each member less the current blend, and a step goes at most all the way."""

    def solve(self, numerators: Array, denominators: Array) -> tuple[Array, Array]:
        betas = np.clip(numerators / denominators, 0, 1)
        return betas, betas * (2 * numerators - betas * denominators)

    def step(self, feature: Floats, column: int, beta: float) -> None:
        super().step(feature, column, beta)
        self.set_basis((self.columns - beta * feature * self.columns[column]).T, self.weights)


class ConvexWeights(InducedWeights, saved_as="convex-weights"):
    """Stage k takes the share `beta * h` of all weights and gives it to the member `columns[k]`."""

    def at(self, users: UserStates, meta: MetaFeatures) -> Floats:
        weights = np.tile(self.start, (len(meta), 1))
        # A user or item that the search did not see may lie above a feature's height.
        values = np.minimum(self.features.values(users, Coordinates(meta.pairs, {})), 1)
        for share, member in zip(self.betas[:, None] * values, self.columns, strict=True):
            weights *= 1 - share[:, None]
            weights[:, member] += share
        return weights


def convex_start(held: HeldOut) -> Floats:
    """The best constant weights that are non-negative and sum to one."""
    # Among weights that sum to one, the error is |errors @ w|. It is homogeneous in w, so asking
    # softly for a sum of one, and rescaling, solves the constrained problem exactly.
    shares = held.weights / (held.weights.sum() + 1e-30)
    errors = (held.meta.predictions - held.ratings[:, None]) * np.sqrt(shares)[:, None]
    system = np.vstack([errors, np.ones(errors.shape[1])])
    weights, _ = nnls(system, np.append(np.zeros(len(held)), 1))
    return as_floats(np.append(weights / weights.sum(), 0))
