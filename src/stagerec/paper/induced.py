"""Weights that vary with mixtures of triangular kernels: FEAT."""

import numpy as np

from ..blend.induced.angles import Angles, Directions
from ..blend.induced.features import InducedFeatures
from ..blend.induced.spaces import Coordinates
from ..blend.rating.folds import RatingFolds
from ..blend.rating.held_out import HeldOut, MetaFeatures
from ..blend.rating.weights import Weights, stage_terms
from ..core.arrays import Codes, Floats
from ..core.context import FitContext
from ..core.contract import UserStates
from ..core.records import stored, stored_input
from ..core.rows import SIDES

MAX_LANDMARKS = 1 << 13  # users or items that may be modes


class InducedWeights(Weights, saved_as="induced-weights"):
    """Stage k adds `betas[k]` times feature k times the term `columns[k]` of `stage_terms`."""

    start: Floats = stored("start")
    features: InducedFeatures = stored_input("features")
    columns: Codes = stored("columns")
    betas: Floats = stored("betas")

    def at(self, users: UserStates, meta: MetaFeatures) -> Floats:
        steps = self.betas[:, None] * stage_terms(self.start)[self.columns]
        return self.start + self.features.values(users, Coordinates(meta.pairs, {})).T @ steps


def rating_angles(
    context: FitContext, held: HeldOut, policy: RatingFolds, rng: np.random.Generator
) -> list[Angles]:
    """The paper's two spaces (eq. 9), with each held-out row measured on its own fold."""
    folds = np.unique(held.folds).tolist()
    visible = [context.data] * len(folds)
    if policy.n_folds:
        visible = [policy.split(context.data, context.seed, fold)[0] for fold in folds]
    directions, spaces = Directions("ratings", -context.scale.mean / context.scale.spread), []
    for side in SIDES:
        codes = [held.meta.pairs.codes(side)[held.folds == fold] for fold in folds]
        runs = list(zip(visible, codes, strict=True))
        spaces.append(Angles(context, side, directions, runs, rng, MAX_LANDMARKS))
    return spaces
