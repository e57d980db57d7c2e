"""Short vectors that say what each user rated, and who rated each item."""

from dataclasses import replace
from typing import Self

import numpy as np

from ...core.arrays import Array, Codes, Floats, as_floats
from ...core.context import FitContext, Learner
from ...core.contract import Part, UserStates
from ...core.dataset import Batch, Dataset
from ...core.parameters import RandomState, estimator
from ...core.records import stored
from ...core.rows import ITEM, SIDES, USER, Rows, opposite
from ...core.tables import Table, blanked
from .linalg import gram, orthonormal, sparse_product
from .subsets import without_empty_columns

RANK, DENSE_RANK, LARGE_RANK = 112, 240, 48
LARGE = 200_000  # users and items
ROWS_PER_COMPONENT = 6  # with fewer, components name single rows
POWER_STEPS, OVERSAMPLING = 3, 16
DAMPING, EXPONENT = 40.0, -0.45  # of a row's or column's count: a busy one says less of each entry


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
            rows, used = without_empty_columns(rows)
            basis = basis[used]
        vectors = sparse_product(rows, basis)
        vectors *= _row_scale(rows)
        return Table(vectors=vectors)

    def forgetting(self, side: int, codes: Codes) -> Self:
        bases, other = list(self.bases), opposite(side)  # its basis has a row for each of these
        bases[other] = blanked(bases[other], codes[codes < len(bases[other])])
        return replace(self, bases=bases)

    def for_serving(self) -> Part:
        return Embedding([self.bases[USER].astype(np.float16), self.bases[ITEM][:1]])


@estimator
class EmbeddingLearner(Learner):
    """A randomized SVD of the 0/1 matrix of all pairs, rated or not."""

    rank: int | None = None
    random_state: RandomState = None

    def learn(self, context: FitContext) -> Embedding:
        data, rng = context.data, context.rng(self.random_state)
        rank = self.rank or _default_rank(context)
        return context.encode_items(Embedding(_bases(data, rank, rng)))


def _default_rank(context: FitContext) -> int:
    shape = context.data.shape
    rank = DENSE_RANK if context.is_dense else RANK
    if sum(shape) > LARGE:
        rank = LARGE_RANK
    return min(rank, max(shape) // ROWS_PER_COMPONENT + 1)


def _bases(data: Dataset, rank: int, rng: np.random.Generator) -> list[Floats]:
    """For each side, the leading singular vectors over its columns, with the columns' scales."""
    rows = [data.seen(side) for side in SIDES]
    scales = [as_floats((side.counts + DAMPING) ** EXPONENT) for side in rows]
    values = [
        np.repeat(scales[side], rows[side].counts) * scales[opposite(side)].take(rows[side].indices)
        for side in SIDES
    ]

    def product(side: int, table: Floats) -> Floats:
        return sparse_product(rows[side], table, values[side])

    short = int(np.argmin(data.shape))  # dense work stays on the shorter side
    long = opposite(short)
    basis = rng.random((len(rows[short]), rank + OVERSAMPLING), np.float32) - np.float32(0.5)
    for _ in range(POWER_STEPS):
        basis = orthonormal(product(short, product(long, basis)))
    image = product(short, product(long, basis))
    squares, axes = np.linalg.eigh(gram(basis, image))
    squares, axes = squares[::-1][:rank], axes[:, ::-1][:, :rank]
    # Directions that are only rounding noise get zeros.
    inverse_lengths = (squares > 1e-6 * squares[0]) / np.sqrt(np.abs(squares) + 1e-30)
    vectors = {short: basis @ as_floats(axes)}
    vectors[long] = product(long, vectors[short] * as_floats(inverse_lengths))
    for side in SIDES:
        vectors[side] *= scales[side][:, None]
    return [vectors[opposite(side)] for side in SIDES]


def _row_scale(rows: Rows) -> Floats:
    return as_floats((rows.counts + 1.0) ** -0.5)[:, None]
