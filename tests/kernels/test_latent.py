"""The marginal likelihood's gradient against finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist

from stagerec.core.rows import Rows
from stagerec.members.rating.nonlinear.latent_vectors import PIECE, likelihood_gradient, pieces


def log_likelihood(rows, vectors, variances):
    smooth, constant, noise = variances
    total = 0
    for row in np.flatnonzero(rows.counts):
        j = slice(*rows.indptr[row : row + 2])
        x, y = vectors[rows.indices[j]], rows.values[j]
        k = smooth * np.exp(-cdist(x, x, "sqeuclidean")) + constant
        k += np.diag(noise / rows.weights[j].astype(float))
        total -= (y @ np.linalg.solve(k, y) + np.linalg.slogdet(k)[1]) / 2
    return total


def rows_of(lengths, n_columns, rng):
    columns = np.concatenate([rng.permutation(n_columns)[:n] for n in lengths])
    owners, n = np.repeat(np.arange(len(lengths)), lengths), len(columns)
    shape = len(lengths), n_columns
    return Rows.from_entries(owners, columns, shape, rng.normal(size=n), rng.uniform(0.3, 3, n))


@pytest.mark.parametrize("rank", [1, 3, 17])
def test_the_gradient_matches_finite_differences(rank):
    rng = np.random.default_rng(rank)
    rows = rows_of([PIECE, 0, 1, 17, 5, 32], 50, rng)
    vectors = rng.normal(0, 0.7 / rank**0.5, (50, rank)).astype(np.float32)
    variances = np.array([0.7, 0.2, 0.4])
    by_vectors, by_variances = likelihood_gradient(rows, np.arange(6), vectors, variances, rng)

    def moved(x):
        return log_likelihood(rows, x[3:].reshape(50, rank), np.exp(x[:3]))

    expected = approx_fprime(np.r_[np.log(variances), vectors.ravel()], moved, 1e-6)
    assert_allclose(np.r_[by_variances, by_vectors.ravel()], expected, rtol=1e-3, atol=2e-3)


def test_long_rows_are_cut_into_even_pieces():
    rows = rows_of([3, 0, PIECE, 2 * PIECE + 3], 200, np.random.default_rng(0))
    assert np.diff(pieces(rows)).tolist() == [3, PIECE] + [2 * PIECE // 3 + 1] * 3
