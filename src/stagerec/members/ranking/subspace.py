"""The leading singular vectors of the normalized matrix of picks."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Codes, Doubles, Floats, as_floats
from ...core.context import FitContext
from ...core.rows import Rows
from ...core.shards import Shards
from ..shared.linalg import gram, sparse_product
from .dense import times, whitening
from .history import power, scaled
from .training import pick_counts, pick_shards

USER_DAMPING, ITEM_DAMPING = 0.5, 0.35
SKETCH_RANK, QUICK_RANK = 64, 128  # the least rank that is computed; up to here, a step less

Sketch = tuple[Floats, Floats]  # right singular vectors, and squared singular values


@dataclass(frozen=True)
class Normalized:
    """Some users' rows of `A = Du^-0.5 X Di^-0.35`, for the counts Du and Di of users and items."""

    rows: Rows
    columns: Rows

    @classmethod
    def of(cls, picks: Rows, counts: Codes) -> "Normalized":
        rows = scaled(picks, power(picks.counts, -USER_DAMPING), power(counts, -ITEM_DAMPING))
        return cls(rows, rows.transposed())

    def random_image(self, rank: int, seed: int) -> Floats:
        """A' times noise."""
        rng = np.random.default_rng([seed, len(self.rows.indices)])
        noise = rng.random((len(self.rows), rank), np.float32)
        noise -= 0.5
        return sparse_product(self.columns, noise, self.columns.values)

    def image(self, basis: Floats) -> Floats:
        """A'A basis."""
        users = sparse_product(self.rows, basis, self.rows.values)
        return sparse_product(self.columns, users, self.columns.values)

    def moments(self, basis: Floats) -> Doubles:
        """basis' A'A basis."""
        return gram(sparse_product(self.rows, basis, self.rows.values))


def sketch(context: FitContext, rank: int) -> Sketch:
    """The `leading_axes` of the picks. A member takes them from a wider sketch if there is one."""
    found: list[Sketch] = context.once("sketches", list)
    if not found or len(found[-1][1]) < rank:
        shards = pick_shards(context).map(Normalized.of, pick_counts(context).by_item)
        width = max(rank, SKETCH_RANK)
        n_steps = 2 if width <= QUICK_RANK else 3
        found.append(leading_axes(shards, width, context.seed, n_steps))
    axes, squares = found[-1]
    return axes[:, :rank], squares[:rank]


def leading_axes(shards: Shards[Normalized], rank: int, seed: int, n_steps: int) -> Sketch:
    """The largest come first, and zeros lie beyond the matrix's rank.

    They come from a power iteration on a random subspace. Each step subtracts half of the
    smallest eigenvalue so far, which speeds up a flat spectrum (Feng and others, 2024).
    """
    basis = shards.total(Normalized.random_image, rank, seed)
    for _ in range(n_steps):
        basis = times(basis, whitening(gram(basis)))
        image = shards.total(Normalized.image, basis)
        smallest = np.einsum("ij,ij->j", basis, image).min()
        basis *= -smallest / 2  # in place, the basis becomes image - basis * smallest / 2
        basis += image
    to_orthonormal = whitening(gram(basis)).astype(np.float64)
    moments = to_orthonormal.T @ shards.total(Normalized.moments, basis) @ to_orthonormal
    squares, rotation = np.linalg.eigh(moments)
    present = squares > 1e-5 * squares[-1]
    axes = times(basis, as_floats((to_orthonormal @ (rotation * present))[:, ::-1]))
    return axes, as_floats((squares * present)[::-1])
