"""What every way of weighting members has in common."""

from typing import Any, Self

import numpy as np
import pandas as pd

from .._kernels.arrays import Doubles, Floats
from ..data.training import TrainingSet
from ..models.part import Part
from .held_out import Evidence, HeldOut


class Combiner(Part):
    """Learns weights from arrays of member predictions, and never sees a member."""

    record_: list[tuple[str, str, float, float]]

    def _learn(self, held: HeldOut, names: list[str]) -> None:
        """Fit the weights, and `_note` any stages. `names` are the members'."""
        raise NotImplementedError

    def _weights(self, evidence: Evidence) -> Floats:
        """For each pair, one weight per member and then an offset."""
        raise NotImplementedError

    def _learned_from(self, data: TrainingSet, held: HeldOut, names: list[str]) -> Self:
        combiner = self._fitted_alone(data)
        combiner.record_ = []
        combiner._learn(held, names)
        return combiner

    def _note(self, term: str, where: str, beta: float, error: float) -> None:
        """Record a stage: `beta` times `term`, at full strength in the middle of `where`."""
        self.record_.append((term, where, beta, error * self.data_.scale.spread))

    def _stage_table(self) -> pd.DataFrame:
        stages = pd.DataFrame(self.record_, columns=["member", "where", "beta", "validation_rmse"])
        return stages.set_axis(pd.RangeIndex(1, len(stages) + 1, name="stage"))

    def _combine(self, evidence: Evidence) -> Floats:
        combined: Floats = np.einsum("ij,ij->i", self._weights(evidence), with_offset(evidence))
        return combined


def with_offset(evidence: Evidence) -> Floats:
    """The members' predictions and a column of ones: what the weights multiply."""
    return np.column_stack([evidence.predictions, np.ones(len(evidence), np.float32)])


def ridge(design: Any, targets: Any, weights: Any, penalty: Any, centre: Any = 0.0) -> Doubles:
    """Minimize `sum weights (targets - design @ x)^2 + sum penalty (x - centre)^2`."""
    design = np.asarray(design, np.float64)
    weighted, penalty = design.T * weights, np.broadcast_to(penalty, design.shape[1])
    return np.linalg.solve(
        weighted @ design + np.diag(penalty), weighted @ targets + penalty * centre
    )
