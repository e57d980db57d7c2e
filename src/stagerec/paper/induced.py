"""Weights that vary with mixtures of triangular kernels: FEAT."""

import math

import numpy as np

from ..blend.combiner import stage_terms
from ..blend.held_out import Evidence, HeldOut
from ..blend.induction import Survey, feature_values
from ..blend.spaces import Angles, Situation, Space
from ..blend.stagewise import Group
from ..blend.triangular import Mixtures
from ..core.arrays import Floats
from ..core.parameters import estimator
from ..core.rows import ITEM, USER
from .stages import Stages

MAX_LANDMARKS = 1 << 13  # users or items that may be modes


@estimator
class InducedStages(Stages):
    """Each stage chooses among fresh mixtures, half over users and half over items."""

    n_candidates: int
    mode_share: float
    bandwidths: tuple[float, ...]
    mixture: str

    def _learn(self, held: HeldOut, names: list[str]) -> None:
        self._begin(held, names)
        rng = self._rng().spawn(1)[0]
        spaces: list[Space] = [
            Angles(side, "ratings", MAX_LANDMARKS)._fitted_alone(self.data_)
            for side in (USER, ITEM)
        ]
        survey = Survey(spaces, Situation(held.evidence.pairs, {}), rng)

        def group(side: int) -> Group:
            n = (self.n_candidates + 1 - side) // 2
            return survey.group((side, self._draw(n, survey.n_landmarks(side), rng)))

        stages = self._search(
            held, names, lambda: [group(USER), group(ITEM), survey.constant], survey.describe
        )
        self.spaces_, self.key_ = survey.freeze([stage.feature for stage in stages])

    def _draw(self, n: int, n_landmarks: int, rng: np.random.Generator) -> Mixtures:
        n_modes = math.ceil(self.mode_share * n_landmarks)
        modes = [rng.choice(n_landmarks, n_modes, replace=False) for _ in range(n)]
        bandwidths = rng.choice(np.array(self.bandwidths, np.float32), n)
        return Mixtures(np.array(modes, np.int32), bandwidths, self.mixture == "max")

    def _features(self, evidence: Evidence) -> Floats:
        return feature_values(self.spaces_, self.key_, Situation(evidence.pairs, {}))

    def _weights(self, evidence: Evidence) -> Floats:
        steps = self.betas_[:, None] * stage_terms(self.start_)[self.columns_]
        weights: Floats = self.start_ + self._features(evidence).T @ steps
        return weights
