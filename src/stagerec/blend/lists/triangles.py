"""The candidate features of a list blend's stages: products of two triangles over bins."""

from dataclasses import dataclass

import numpy as np

from ..._kernels import bins as kernel
from ...core.arrays import Bytes, Codes, Floats, as_floats
from ...core.padding import aligned_zeros
from ...core.runtime.threads import even_ranges, run
from ..losses import Loss
from .loss import ListLoss
from .weights import N_BINS

N_TASKS = 4  # each fills histograms of its own

Feature = tuple[int, int, int, int]  # two spaces, and a triangle in each

# The mode and the slope of each triangle, in bins. The last is flat: its space plays no part.
TRIANGLES = as_floats(
    [(mode, 1 / width) for mode in (0, 3, 6, 9, 12, 15) for width in (3, 8)]
    + [(mode, 1 / width) for mode in (0, 15) for width in (1, 16)]
    + [(0, 0)]
)
MODES, SLOPES = TRIANGLES[:, :1], TRIANGLES[:, 1:]
HEIGHTS = as_floats(np.maximum(1 - SLOPES * np.abs(np.arange(N_BINS) - MODES), 0))


@dataclass(frozen=True)
class TrianglePairs:
    """For some pairs of spaces, every product of a triangle in one and a triangle in the other.

    One histogram scores all products of a pair. `bins` is (spaces, rows).
    """

    bins: Bytes
    pairs: Codes

    def name(self, k: int) -> Feature:
        pair, a, b = np.unravel_index(k, (len(self.pairs), len(HEIGHTS), len(HEIGHTS)))
        return int(self.pairs[pair, 0]), int(self.pairs[pair, 1]), int(a), int(b)

    def sums(self, loss: Loss) -> tuple[Floats, Floats]:
        assert isinstance(loss, ListLoss)
        n_basis, (n_rows, width) = len(loss.columns), loss.basis.shape

        def histograms(rows: slice) -> Floats:
            out = aligned_zeros(len(self.pairs) * N_BINS**2 * 2, width)
            out = out.reshape(len(self.pairs), N_BINS**2, 2, width)
            derivatives = loss.found.gradients[rows], loss.found.curvatures[rows]
            kernel.histograms(
                self.bins, self.pairs, rows.start, loss.basis[rows], *derivatives, out
            )
            return out

        cells = np.sum(run(histograms, even_ranges(n_rows, -(-n_rows // N_TASKS))), axis=0)
        cells = cells.reshape(len(self.pairs), N_BINS, N_BINS, 2, width)[..., :n_basis]

        def weighted(heights: Floats, table: Floats) -> Floats:
            by_second = (heights @ table).reshape(len(table), N_BINS, -1)
            return as_floats(heights @ by_second).reshape(-1, n_basis)

        return weighted(HEIGHTS, cells[..., 0, :]), weighted(HEIGHTS**2, cells[..., 1, :])

    def feature(self, k: int) -> Floats:
        first, second, a, b = self.name(k)
        heights = np.empty(self.bins.shape[1], np.float32)
        kernel.look_up(
            self.bins[first], self.bins[second], np.outer(HEIGHTS[a], HEIGHTS[b]), heights
        )
        return heights
