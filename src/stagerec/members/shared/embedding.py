"""Short vectors that say what each user rated, and who rated each item."""

from dataclasses import replace
from typing import Self

import numpy as np

from ...core.arrays import Codes, Floats, as_floats
from ...core.context import FitContext, Learner
from ...core.contract import Part, UserStates
from ...core.dataset import Batch, Dataset
from ...core.parameters import RandomState, estimator
from ...core.records import stored
from ...core.rows import ITEM, SIDES, USER, Rows, opposite
from ...core.tables import Table, blanked
from .linalg import orthonormal, principal_axes, sparse_product

RANK, LARGE_RANK, LARGE = 112, 48, 200_000  # the last is in users and items
POWER_STEPS, OVERSAMPLING = 3, 16
COLUMN_DAMPING, COLUMN_EXPONENT = 5.0, -0.15  # a popular column says less about a row


class Embedding(Part, saved_as="embedding"):
    """The column "vectors" holds each row's coordinates, largest component first.

    They are `sum of bases[side][column] / sqrt(count + 1)` over the row's columns.
    """

    bases: list[Floats] = stored("bases")

    @property
    def rank(self) -> int:
        return int(self.bases[0].shape[1])

    def encode(self, batch: Batch, users: UserStates) -> Table:
        basis = self.bases[batch.side]
        rows = batch.ratings.within(len(basis))  # without the columns that came after the fit
        return Table(vectors=sparse_product(rows, basis) * _row_scale(rows))

    def forgetting(self, side: int, codes: Codes) -> Self:
        bases = list(self.bases)  # that of the other side has a row for each of these
        bases[opposite(side)] = blanked(
            bases[opposite(side)], codes[codes < len(bases[opposite(side)])]
        )
        return replace(self, bases=bases)

    def for_serving(self) -> Part:
        return Embedding([self.bases[USER], self.bases[ITEM][:1]])


@estimator
class EmbeddingLearner(Learner):
    """A randomized SVD of the 0/1 matrix for each side; the ratings' values play no part."""

    rank: int | None = None
    random_state: RandomState = None

    def learn(self, context: FitContext) -> Embedding:
        data, rng = context.data, context.rng(self.random_state)
        rank = self.rank or (RANK if sum(data.shape) <= LARGE else LARGE_RANK)
        return context.encode_items(Embedding([_basis(data, side, rank, rng) for side in SIDES]))


def _basis(data: Dataset, side: int, rank: int, rng: np.random.Generator) -> Floats:
    rows, columns = data.ratings(side), data.ratings(opposite(side))
    row_scale = _row_scale(rows)
    column_scale = as_floats((columns.counts + COLUMN_DAMPING) ** COLUMN_EXPONENT)[:, None]
    basis = rng.standard_normal((len(columns), rank + OVERSAMPLING), np.float32)
    for _ in range(POWER_STEPS):
        image = sparse_product(rows, basis * column_scale) * row_scale**2
        basis = orthonormal(sparse_product(columns, image) * column_scale)
    basis *= column_scale
    _, axes = principal_axes(sparse_product(rows, basis) * row_scale)
    return basis @ as_floats(axes[:, :rank])


def _row_scale(rows: Rows) -> Floats:
    return as_floats((rows.counts + 1.0) ** -0.5)[:, None]
