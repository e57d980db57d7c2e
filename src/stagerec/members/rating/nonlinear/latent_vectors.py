"""Learn the inputs of one Gaussian process per row by gradient on the marginal likelihood."""

from functools import partial

import numpy as np
from scipy import sparse

from ...._kernels import latent
from ....core.arrays import Array, Codes, Doubles, Floats
from ....core.rows import Rows
from ....core.runtime.threads import run
from .constants import LEAST_NOISE, MEAN_DECAY, PIECE, SQUARE_DECAY

RATINGS_PER_TASK = 20_000


def likelihood_gradient(
    rows: Rows, chosen: Codes, vectors: Floats, variances: Doubles, rng: np.random.Generator
) -> tuple[Floats, Doubles]:
    """The gradient of the chosen rows' log likelihood by `vectors` and by `log(variances)`.

    `variances` holds those of the radial term, the constant term and the noise.
    """
    n_tasks = min(rows.counts[chosen].sum() // RATINGS_PER_TASK + 1, len(chosen))
    tasks = list(zip(np.array_split(chosen, n_tasks), rng.spawn(n_tasks), strict=True))
    columns, by_points, by_variances = zip(
        *run(partial(_entry_gradients, rows, vectors, variances), tasks), strict=True
    )
    entries = np.concatenate(columns)
    summing = sparse.csc_array(
        (np.ones(len(entries), np.float32), entries, np.arange(len(entries) + 1)),
        (len(vectors), len(entries)),
    )
    return summing @ np.concatenate(by_points), np.sum(by_variances, axis=0)


def _entry_gradients(
    rows: Rows, vectors: Floats, variances: Doubles, task: tuple[Codes, np.random.Generator]
) -> tuple[Codes, Floats, tuple[float, float, float]]:
    chosen, rng = task
    rows = rows.take(chosen)
    order = np.argsort(rows.owners() + rng.random(len(rows.indices)))  # shuffles each row
    height, constant, noise = variances
    noises = np.full(len(order), noise, np.float32)
    if rows.weights is not None:
        noises = np.clip(noise / rows.weights[order], LEAST_NOISE, 1e6).astype(np.float32)
    columns = rows.indices[order]
    points = vectors.take(columns, axis=0)
    by_points = np.empty_like(points)
    by_variances = latent.likelihood_gradient(
        pieces(rows), points, rows.values[order], noises, height, constant, by_points
    )
    return columns, by_points, by_variances


def pieces(rows: Rows) -> Codes:
    """An `indptr` that cuts each row into equal pieces of at most `PIECE` entries."""
    n_pieces = -(-rows.counts // PIECE)
    owners = np.repeat(np.arange(len(rows)), n_pieces)
    places = np.arange(len(owners)) - (np.cumsum(n_pieces) - n_pieces)[owners]
    starts = rows.indptr[owners] + rows.counts[owners] * places // n_pieces[owners]
    return np.append(starts, rows.indptr[-1]).astype(np.int32)


class Adam:
    """Turns gradients into steps of about unit size (Kingma and Ba 2015)."""

    def __init__(self) -> None:
        self.mean: Array | float = 0.0
        self.square: Array | float = 0.0
        self.count = 0

    def step(self, gradient: Array) -> Array:
        self.count += 1
        self.mean = MEAN_DECAY * self.mean + (1 - MEAN_DECAY) * gradient
        self.square = SQUARE_DECAY * self.square + (1 - SQUARE_DECAY) * gradient**2
        # Both averages start from zero, which these divisions correct for.
        size = np.sqrt(self.square / (1 - SQUARE_DECAY**self.count))
        return np.asarray(self.mean / (1 - MEAN_DECAY**self.count) / (size + 1e-6))
