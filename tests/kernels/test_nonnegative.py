"""Multiplicative updates against the plain rule and SciPy's non-negative least squares."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls

from stagerec._kernels import nonnegative
from stagerec.core.padding import padded

INDPTR = np.array([0, 0, 5, 155], np.int32)
PENALTIES = np.array([1, 2, 3], np.float32)


def updated(rank, weighted, n_steps):
    """Each row's design, values, weights, prior and penalty, and the kernel's result."""
    rng = np.random.default_rng(rank)
    indices = rng.integers(40, size=155, dtype=np.int32)
    values, weights = 2 * rng.random((2, 155), np.float32)
    other, prior = rng.random((40, rank)) ** 3, rng.random(rank)
    factors = padded(np.ones((3, rank)))
    ratings = INDPTR, indices, values, weights if weighted else None
    nonnegative.update_rows(
        *ratings, padded(other), padded(prior[None])[0], PENALTIES, n_steps, factors
    )
    assert not factors[:, rank:].any()
    for row, penalty in enumerate(PENALTIES):
        j = slice(*INDPTR[row : row + 2])
        yield (
            other[indices[j]],
            values[j],
            weights[j] ** weighted,
            prior,
            penalty,
            factors[row, :rank],
        )


@pytest.mark.parametrize("rank", [3, 16, 21])
@pytest.mark.parametrize("weighted", [False, True])
def test_updates_match_the_plain_rule(rank, weighted):
    for q, y, w, prior, penalty, found in updated(rank, weighted, 3):
        p = np.ones(rank)
        for _ in range(3):
            p *= (w * y @ q + penalty * prior) / (w * (q @ p) @ q + penalty * p)
        assert_allclose(found, p, rtol=1e-4)


def test_updates_reach_the_constrained_minimum():
    for q, y, w, prior, penalty, found in updated(4, True, 2000):
        design = np.vstack([np.sqrt(w)[:, None] * q, np.sqrt(penalty) * np.eye(4)])
        best, _ = nnls(design, np.r_[np.sqrt(w) * y, np.sqrt(penalty) * prior])
        assert_allclose(found, best, atol=1e-3)
