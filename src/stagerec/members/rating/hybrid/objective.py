"""What a hybrid factorization minimizes, and which solver suits it."""

from dataclasses import dataclass

import numpy as np

from ....core.arrays import Floats
from ....core.rows import USER, Rows
from ....core.training import Batch
from .layout import Layout
from .losses import Loss
from .phases import JointPhase, Phase, RowPhase, SquaredPhase

COUNT_FLOOR = 20  # added to each count, so that rows with few ratings stay well damped


@dataclass(frozen=True)
class Objective:
    """A loss, None for the squared one, and the penalties that go with it."""

    loss: Loss | None
    regularization: float
    adaptivity: float
    graph_regularization: float
    l1: bool = False

    def strengths(self, rows: Rows) -> Floats:
        """The weight of each row's penalty."""
        relative = (rows.sums() + COUNT_FLOOR) ** -self.adaptivity
        return np.asarray(self.regularization * relative, np.float32)

    def solve(
        self,
        batch: Batch,
        by_user: Rows,
        layout: Layout,
        tables: list[Floats],
        centres: Floats,
        start: Floats,
    ) -> Floats:
        """The best learned columns for `batch`, with the other side of `tables` fixed."""
        phase: Phase
        if self.loss is None:
            phase = SquaredPhase(batch, layout, tables)
        elif batch.side == USER or self.loss.separable:
            phase = RowPhase(batch, layout, tables, self.loss)
        else:
            phase = JointPhase(batch, layout, tables, self.loss, by_user)
        return (phase.lasso if self.l1 else phase.ridge)(centres, self.strengths(batch.rows), start)
