"""What every way of weighting rating members has in common."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from ...core.arrays import Array, Codes, Doubles, Floats, as_floats
from ...core.contract import Part, UserStates
from ...core.records import stored
from ...core.rows import USER
from ..induced.angles import without_ids
from ..search import Name, Stage
from .held_out import MetaFeatures

StageRow = tuple[str, str, float, float]  # member, where, beta, validation RMSE


class Weights(Part):
    """A weight for each member at each pair. It sees arrays of predictions, never a member."""

    stages: list[StageRow] | None = stored("stages", default=None, kw_only=True)

    def at(self, users: UserStates, meta: MetaFeatures) -> Floats:
        """For each pair, one weight per member and then an offset."""
        raise NotImplementedError

    def combine(self, users: UserStates, meta: MetaFeatures) -> Floats:
        return as_floats(np.einsum("ij,ij->i", self.at(users, meta), meta.with_offset()))

    def forgetting(self, side: int, codes: Codes) -> Self:
        rows = [(term, without_ids(where, side), *rest) for term, where, *rest in self.stages or []]
        return replace(self, stages=rows)  # type: ignore[arg-type]

    def for_serving(self) -> Part:
        return self.forgetting(USER, np.zeros(0, np.int32))

    def stage_table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.stages, columns=["member", "where", "beta", "validation_rmse"])
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="stage"))


def stage_rows(
    stages: list[Stage[Name]], names: list[str], where: Callable[[Name], str], spread: float
) -> list[StageRow]:
    """An account of stages on `stage_terms`. `where` puts a feature in words."""
    terms = [*names, "(stretch)", "(offset)"]
    return [(terms[s.column], where(s.feature), s.beta, s.error * spread) for s in stages]


def stage_terms(start: Floats) -> Floats:
    """What a feature may multiply, each as a change to the weights `start`.

    These are each member's difference from the start, the start, and 1. They span what the
    members and 1 do, but are far less correlated.
    """
    units = np.eye(len(start), dtype=np.float32)
    return np.vstack([units[:-1] - start, start, units[-1]])


def ridge(
    design: Array,
    targets: Array,
    weights: Array,
    penalty: Array | float,
    centre: Array | float = 0.0,
) -> Doubles:
    """Minimize `sum weights (targets - design @ x)^2 + sum penalty (x - centre)^2`."""
    design = np.asarray(design, np.float64)
    weighted, penalty = design.T * weights, np.broadcast_to(penalty, design.shape[1])
    return np.linalg.solve(
        weighted @ design + np.diag(penalty), weighted @ targets + penalty * centre
    )
