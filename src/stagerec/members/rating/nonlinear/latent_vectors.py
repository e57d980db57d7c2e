"""Learn the inputs of one Gaussian process per row by gradient on the marginal likelihood."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ...._kernels import latent
from ....core.arrays import Codes, Doubles, Floats
from ....core.rows import Rows
from ....core.threads import run

PIECE = 48  # longer rows are cut up at random, since a row's cost is cubic in its length
RATINGS_PER_TASK = 20_000
LEAST_NOISE = 0.01  # keeps every covariance invertible in single precision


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
    order = np.argsort(rows.owners() + rng.random(len(rows.indices)))
    height, constant, noise = variances
    noises = np.full(len(order), noise, np.float32)
    if rows.weights is not None:
        noises = np.clip(noise / rows.weights[order], LEAST_NOISE, 1e6).astype(np.float32)
    columns = rows.indices[order]
    points = vectors.take(columns, axis=0)
    by_points = np.empty_like(points)
    by_variances = latent.likelihood_gradient(
        _pieces(rows), points, rows.values[order], noises, height, constant, by_points
    )
    return columns, by_points, by_variances


def _pieces(rows: Rows) -> Codes:
    """An `indptr` that cuts each row into equal pieces of at most `PIECE` entries."""
    n_pieces = -(-rows.counts // PIECE)
    owners = np.repeat(np.arange(len(rows)), n_pieces)
    places = np.arange(len(owners)) - (np.cumsum(n_pieces) - n_pieces)[owners]
    starts = rows.indptr[owners] + rows.counts[owners] * places // n_pieces[owners]
    return np.append(starts, rows.indptr[-1]).astype(np.int32)


class Adam:
    """Turns gradients into steps of about unit size (Kingma and Ba 2015)."""

    def __init__(self) -> None:
        self.mean: Any = 0.0
        self.square: Any = 0.0
        self.count = 0

    def step(self, gradient: Any) -> Any:
        self.count += 1
        self.mean = 0.8 * self.mean + 0.2 * gradient
        self.square = 0.95 * self.square + 0.05 * gradient**2
        size = np.sqrt(self.square / (1 - 0.95**self.count))
        return self.mean / (1 - 0.8**self.count) / (size + 1e-6)
