"""The two halves of a sweep of implicit ALS: users from items, and items from users."""

from dataclasses import dataclass, replace

import numpy as np

from ..._kernels import products
from ...core.arrays import Doubles, Floats
from ...core.padding import aligned_zeros
from ...core.rows import Rows
from ...core.runtime.threads import run
from ...core.shards import Shards
from ..shared.linalg import gram, pair_products, row_ranges, sparse_product
from .dense import conjugate_gradients, times

FIT_STEPS = 4  # of conjugate gradients


def solve(rows: Rows, whitened: Floats, confidence: float, n_steps: int) -> Floats:
    """For each row, x in `(I + confidence * sum y y') x = (1 + confidence) sum y`.

    The sums run over the row's entries. Whitening has turned all the other cells and the penalty
    into the identity, so a few steps of conjugate gradients are enough.
    """
    out = aligned_zeros(len(rows), whitened.shape[1])

    def fill(part: slice) -> None:
        entries = rows.span(part), rows.indices
        products.conjugate_gradients(*entries, confidence, whitened, n_steps, out[part])

    run(fill, row_ranges(rows))
    return out


@dataclass(frozen=True)
class Users:
    """The picks of a shard's users, the same by item, and the users' vectors."""

    picks: Rows
    audiences: Rows
    vectors: Floats

    @classmethod
    def of(cls, picks: Rows) -> "Users":
        return cls(picks, picks.transposed(), np.zeros((len(picks), 0), np.float32))

    def solved(self, items: Floats, confidence: float) -> "Users":
        return replace(self, vectors=solve(self.picks, items, confidence, FIT_STEPS))

    def times(self, matrix: Floats) -> "Users":
        return replace(self, vectors=times(self.vectors, matrix))

    def gram(self) -> Doubles:
        return gram(self.vectors)

    def sums(self) -> Floats:
        """For each item, `sum y` over its users."""
        return sparse_product(self.audiences, self.vectors)

    def image(self, items: Floats) -> Floats:
        """For each item's vector x, `sum y y' x` over its users."""
        audiences = self.audiences
        matches = pair_products(items, self.vectors, audiences.owners(), audiences.indices)
        return sparse_product(audiences, self.vectors, matches)


def solve_items(users: Shards[Users], confidence: float) -> Floats:
    """`solve` for the items. If their users lie in several shards, each step sums over those."""
    if users.others is None:
        return solve(users.own.audiences, users.own.vectors, confidence, FIT_STEPS)

    def multiply(items: Floats) -> Floats:
        return items + np.float32(confidence) * users.total(Users.image, items)

    targets = np.float32(1 + confidence) * users.total(Users.sums)
    return conjugate_gradients(multiply, targets, FIT_STEPS, 1.0)
