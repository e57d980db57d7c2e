"""The stagewise loop that STAGE and FEAT share (eq. 12)."""

from collections.abc import Callable

import numpy as np

from ..blend.combiner import stage_terms, with_offset
from ..blend.held_out import HeldOut
from ..blend.stagewise import Groups, Problem, Search, Stage, best_search
from ..core.arrays import Mask
from ..core.parameters import estimator
from .constant import ConstantWeights

VALIDATION_SHARE = 0.25  # the paper's 20 of 80


@estimator
class Stages(ConstantWeights):
    """Runs one search for each penalty, and keeps the one that validates best."""

    max_stages: int
    patience: int
    start: str

    def _begin(self, held: HeldOut, names: list[str]) -> None:
        if self.start == "zero":
            self.start_ = np.zeros(len(names) + 1, np.float32)
        else:
            super()._learn(held, names)

    def _problem(self, held: HeldOut, validation: Mask) -> Problem:
        basis = with_offset(held.evidence) @ stage_terms(self.start_).T
        return Problem(basis, self._residuals(held), held.weights, validation)

    def _search(
        self,
        held: HeldOut,
        names: list[str],
        draw: Callable[[], Groups],
        describe: Callable[..., str],
    ) -> list[Stage]:
        validation = self._rng().random(len(held)) < VALIDATION_SHARE
        searches = [Search(self._problem(held, validation), p) for p in self.penalties]
        stages = best_search(searches, draw, self.max_stages, self.patience).kept
        self._record(stages, names, describe)
        self.columns_ = np.array([stage.column for stage in stages], np.int32)
        self.betas_ = np.array([stage.beta for stage in stages], np.float32)
        return stages
