"""Short vectors that say what each user rated, and who rated each item."""

from dataclasses import replace
from typing import Self

import numpy as np

from ...core.arrays import Array, Codes, Floats, as_codes, as_floats
from ...core.context import FitContext, Learner
from ...core.contract import Part, UserStates
from ...core.dataset import Batch, Dataset
from ...core.parameters import RandomState, estimator
from ...core.records import stored
from ...core.rows import ITEM, SIDES, USER, Rows, opposite
from ...core.tables import Table, blanked
from .linalg import gram, orthonormal, sparse_product

RANK, LARGE_RANK, LARGE = 112, 48, 200_000  # the last is in users and items
DENSE_RANK = 240
ROWS_PER_COMPONENT = 6  # with fewer, components name single rows
POWER_STEPS, OVERSAMPLING = 3, 16
ROW_DAMPING, ROW_EXPONENT = 50.0, -0.4
COLUMN_DAMPING, COLUMN_EXPONENT = 30.0, -0.5  # a popular column says less about a row


class Embedding(Part, saved_as="embedding"):
    """The column "vectors" holds each row's coordinates, largest component first.

    They are `sum of bases[side][column] / sqrt(count + 1)` over the row's columns.
    """

    bases: list[Array] = stored("bases")

    @property
    def rank(self) -> int:
        return int(self.bases[0].shape[1])

    def encode(self, batch: Batch, users: UserStates) -> Table:
        basis = self.bases[batch.side]
        rows = batch.seen.within(len(basis))  # without the columns that came after the fit
        if basis.dtype == np.float16:  # a serving file's: widen only the rows that are needed
            used, places = np.unique(rows.indices, return_inverse=True)
            rows, basis = replace(rows, indices=as_codes(places), n_columns=len(used)), basis[used]
        return Table(vectors=sparse_product(rows, basis) * _row_scale(rows))

    def forgetting(self, side: int, codes: Codes) -> Self:
        bases = list(self.bases)  # that of the other side has a row for each of these
        bases[opposite(side)] = blanked(
            bases[opposite(side)], codes[codes < len(bases[opposite(side)])]
        )
        return replace(self, bases=bases)

    def for_serving(self) -> Part:
        return Embedding([self.bases[USER].astype(np.float16), self.bases[ITEM][:1]])


@estimator
class EmbeddingLearner(Learner):
    """A randomized SVD, for each side, of the 0/1 matrix of all pairs, rated or not."""

    rank: int | None = None
    random_state: RandomState = None

    def learn(self, context: FitContext) -> Embedding:
        data, rng = context.data, context.rng(self.random_state)
        rank = self.rank or _default_rank(context)
        return context.encode_items(Embedding([_basis(data, side, rank, rng) for side in SIDES]))


def _default_rank(context: FitContext) -> int:
    shape = context.data.shape
    rank = LARGE_RANK if sum(shape) > LARGE else DENSE_RANK if context.is_dense else RANK
    return min(rank, max(shape) // ROWS_PER_COMPONENT + 1)


def _basis(data: Dataset, side: int, rank: int, rng: np.random.Generator) -> Floats:
    """The leading right singular vectors of the scaled matrix, with the columns' scales."""
    rows, columns = data.seen(side), data.seen(opposite(side))
    row_scale = as_floats((rows.counts + ROW_DAMPING) ** ROW_EXPONENT)
    column_scale = as_floats((columns.counts + COLUMN_DAMPING) ** COLUMN_EXPONENT)
    by_row = np.repeat(row_scale, rows.counts) * column_scale[rows.indices]
    by_column = np.repeat(column_scale, columns.counts) * row_scale[columns.indices]
    matrices = [(rows, by_row), (columns, by_column)]
    # Dense work stays on the shorter side.
    (short, short_values), (long, long_values) = sorted(matrices, key=lambda pair: len(pair[0]))
    basis = rng.standard_normal((len(short), rank + OVERSAMPLING), np.float32)
    for _ in range(POWER_STEPS):
        image = sparse_product(long, basis, long_values)
        basis = orthonormal(sparse_product(short, image, short_values))
    image = sparse_product(long, basis, long_values)
    squares, axes = np.linalg.eigh(gram(basis, sparse_product(short, image, short_values)))
    squares, axes = squares[::-1][:rank], axes[:, ::-1][:, :rank]
    vectors = basis @ as_floats(axes)
    if short is rows:
        inverse_lengths = (squares > 1e-6 * squares[0]) / np.sqrt(np.abs(squares) + 1e-30)
        vectors = sparse_product(columns, vectors * as_floats(inverse_lengths), by_column)
    vectors *= column_scale[:, None]
    return as_floats(vectors)


def _row_scale(rows: Rows) -> Floats:
    return as_floats((rows.counts + 1.0) ** -0.5)[:, None]
