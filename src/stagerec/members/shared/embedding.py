"""Short vectors that say what each user rated, and who rated each item."""

import numpy as np

from ...core.arrays import Floats
from ...core.parameters import estimator, whole
from ...core.part import Part, Tables
from ...core.rows import ITEM, USER, Rows
from ...core.training import Batch, TrainingSet
from .linalg import orthonormal, principal_axes, sparse_product

POWER_STEPS = 3


@estimator
class Embedding(Part):
    """A randomized SVD of the 0/1 matrix for each side; the ratings' values play no part.

    Rows are scaled by `(count + 1)^-0.5` and columns by `(count + 5)^-0.15`. The table
    "vectors" holds each row's coordinates, largest component first, and `bases_[side]` maps a
    sum over a row's columns to them.
    """

    rank: int | None = whole(None)

    def _fit(self, data: TrainingSet) -> None:
        rng, rank = self._rng(), self.rank or (112 if sum(data.shape) <= 200_000 else 48)
        self.bases_ = [self._basis(data, side, rank, rng) for side in (USER, ITEM)]
        super()._fit(data)

    def _basis(self, data: TrainingSet, side: int, rank: int, rng: np.random.Generator) -> Floats:
        rows, columns = data.rows(side), data.rows(1 - side)
        row_scale = _row_scale(rows)
        column_scale = ((columns.counts + 5.0) ** -0.15).astype(np.float32)[:, None]
        basis = rng.standard_normal((len(columns), rank + 16), np.float32)
        for _ in range(POWER_STEPS):
            image = sparse_product(rows, basis * column_scale) * row_scale**2
            basis = orthonormal(sparse_product(columns, image) * column_scale)
        basis *= column_scale
        _, axes = principal_axes(sparse_product(rows, basis) * row_scale)
        return np.asarray(basis @ axes[:, :rank].astype(np.float32))

    def _fit_rows(self, batch: Batch) -> Tables:
        basis = self.bases_[batch.side]
        rows = batch.rows.within(len(basis))
        return {"vectors": sparse_product(rows, basis) * _row_scale(rows)}


def _row_scale(rows: Rows) -> Floats:
    return ((rows.counts + 1.0) ** -0.5).astype(np.float32)[:, None]
