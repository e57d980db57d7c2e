"""What a search for list stages works with: the loss on binned rows, and triangles over bins."""

from dataclasses import dataclass

import numpy as np

from ..._kernels import bins as kernel
from ...core.arrays import Bytes, Floats, as_floats
from ..losses import Loss
from .loss import Lists
from .weights import N_BINS

# The mode and the slope of each triangle, in bins. The last is flat: its space plays no part.
TRIANGLES = as_floats(
    [(mode, 1 / width) for mode in (0, 3, 6, 9, 12, 15) for width in (3, 8)]
    + [(mode, 1 / width) for mode in (0, 15) for width in (1, 16)]
    + [(0, 0)]
)
MODES, SLOPES = TRIANGLES[:, :1], TRIANGLES[:, 1:]
HEIGHTS = as_floats(np.maximum(1 - SLOPES * np.abs(np.arange(N_BINS) - MODES), 0))


class ListLoss(Loss):
    """The loss of `Lists` as stages are added. The lists from `n_training` on only measure them."""

    def __init__(self, lists: Lists, basis: Floats, scores: Floats, n_training: int) -> None:
        self.lists, self.basis, self.scores = lists, basis, scores.copy()
        self.n_training_rows = int(lists.lengths[:n_training].sum())
        self.validation_hits = lists.hits >= self.n_training_rows
        self._update()

    def step(self, feature: Floats, column: int, beta: float) -> None:
        self.scores += np.float32(beta) * feature * self.basis[:, column]
        self._update()

    def validation_error(self) -> float:
        return self.error

    def _update(self) -> None:
        chances = self.lists.chances(self.scores)
        self.gradients, self.curvatures = self.lists.derivatives(chances)
        losses, gains = self.lists.losses(chances), self.lists.gains[self.lists.hits]
        total = max(float(gains[self.validation_hits].sum()), 1e-30)
        self.error = float(losses[self.validation_hits].sum() / total)


@dataclass(frozen=True)
class TrianglePairs:
    """Every product of a triangle in one space and one in another, scored by one histogram."""

    first: Bytes
    second: Bytes

    def sums(self, loss: Loss) -> tuple[Floats, Floats]:
        assert isinstance(loss, ListLoss)
        n_basis, rows = loss.basis.shape[1], slice(loss.n_training_rows)
        cells = np.zeros((N_BINS, N_BINS, 2, n_basis), np.float32)
        derivatives = loss.gradients, loss.curvatures
        kernel.histogram(self.first[rows], self.second, loss.basis, *derivatives, cells)
        numerators = HEIGHTS @ np.tensordot(HEIGHTS, cells[:, :, 0], 1)
        denominators = HEIGHTS**2 @ np.tensordot(HEIGHTS**2, cells[:, :, 1], 1)
        return numerators.reshape(-1, n_basis), denominators.reshape(-1, n_basis)

    def feature(self, k: int) -> Floats:
        a, b = divmod(k, len(HEIGHTS))
        return as_floats(HEIGHTS[a].take(self.first) * HEIGHTS[b].take(self.second))
