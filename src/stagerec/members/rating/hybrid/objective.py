"""What a hybrid factorization minimizes, and which solver suits it."""

import numpy as np

from ....core.arrays import Floats
from ....core.dataset import Audiences, Batch
from ....core.records import Record, stored
from ....core.rows import USER, Rows
from .constants import COUNT_FLOOR
from .layout import Layout
from .losses import Loss
from .phases import JointPhase, Phase, RowPhase, SquaredPhase


class Objective(Record, saved_as="hybrid-objective"):
    """A loss, None for the squared one, and the penalties that go with it."""

    loss: Loss | None = stored("loss")
    regularization: float = stored("regularization")
    adaptivity: float = stored("adaptivity")
    graph_regularization: float = stored("graph_regularization")
    l1: bool = stored("l1", default=False)
    count_floor: float = stored("count_floor", default=COUNT_FLOOR)

    def strengths(self, rows: Rows) -> Floats:
        """The weight of each row's penalty."""
        relative = (rows.sums() + self.count_floor) ** -self.adaptivity
        return np.asarray(self.regularization * relative, np.float32)

    def solve(
        self,
        batch: Batch,
        layout: Layout,
        tables: list[Floats],
        centres: Floats,
        start: Floats,
    ) -> Floats:
        """The best learned columns for `batch`, with the other side of `tables` fixed."""
        phase: Phase
        if self.loss is None:
            phase = SquaredPhase(batch, layout, tables)
        elif isinstance(batch, Audiences) and not self.loss.separable:
            phase = JointPhase(batch, layout, tables, self.loss, batch.data.ratings(USER))
        else:
            phase = RowPhase(batch, layout, tables, self.loss)
        minimize = phase.lasso if self.l1 else phase.ridge
        return minimize(centres, self.strengths(batch.ratings), start)
