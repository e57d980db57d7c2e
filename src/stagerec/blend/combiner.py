"""What every way of weighting members has in common."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd

from ..core.arrays import Doubles, Floats
from ..core.part import Part
from ..core.training import TrainingSet
from .held_out import Evidence, HeldOut
from .stagewise import Stage


class Combiner(Part):
    """Learns weights from arrays of member predictions, and never sees a member."""

    record_: list[tuple[str, str, float, float]]

    def _learn(self, held: HeldOut, names: list[str]) -> None:
        """Fit the weights, and `_record` any stages. `names` are the members'."""
        raise NotImplementedError

    def _weights(self, evidence: Evidence) -> Floats:
        """For each pair, one weight per member and then an offset."""
        raise NotImplementedError

    def _learned_from(self, data: TrainingSet, held: HeldOut, names: list[str]) -> Self:
        combiner = self._fitted_alone(data)
        combiner.record_ = []
        combiner._learn(held, names)
        return combiner

    def _record(self, stages: list[Stage], names: list[str], where: Callable[[Any], str]) -> None:
        """Keep an account of stages on `stage_terms`. `where` puts a feature in words."""
        terms, spread = [*names, "(stretch)", "(offset)"], self.data_.scale.spread
        self.record_ = [
            (terms[stage.column], where(stage.feature), stage.beta, stage.error * spread)
            for stage in stages
        ]

    def _stage_table(self) -> pd.DataFrame:
        stages = pd.DataFrame(self.record_, columns=["member", "where", "beta", "validation_rmse"])
        return stages.set_axis(pd.RangeIndex(1, len(stages) + 1, name="stage"))

    def _combine(self, evidence: Evidence) -> Floats:
        combined: Floats = np.einsum("ij,ij->i", self._weights(evidence), with_offset(evidence))
        return combined


def with_offset(evidence: Evidence) -> Floats:
    """The members' predictions and a column of ones: what the weights multiply."""
    return np.column_stack([evidence.predictions, np.ones(len(evidence), np.float32)])


def stage_terms(start: Floats) -> Floats:
    """What a feature may multiply, each as a change to the weights `start`.

    These are each member's difference from the start, the start, and 1. They span what the
    members and 1 do, but are far less correlated.
    """
    units = np.eye(len(start), dtype=np.float32)
    return np.vstack([units[:-1] - start, start, units[-1]])


def ridge(design: Any, targets: Any, weights: Any, penalty: Any, centre: Any = 0.0) -> Doubles:
    """Minimize `sum weights (targets - design @ x)^2 + sum penalty (x - centre)^2`."""
    design = np.asarray(design, np.float64)
    weighted, penalty = design.T * weights, np.broadcast_to(penalty, design.shape[1])
    return np.linalg.solve(
        weighted @ design + np.diag(penalty), weighted @ targets + penalty * centre
    )
