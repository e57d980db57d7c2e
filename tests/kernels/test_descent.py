"""Stochastic gradient descent against a plain loop."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from stagerec._kernels import descent
from stagerec.core.padding import padded


def problem(rank, n):
    rng = np.random.default_rng(rank)
    ratings = np.zeros(n, descent.RATING)
    ratings["user"], ratings["item"] = rng.integers(6, size=n), rng.integers(4, size=n)
    ratings["value"], ratings["weight"] = rng.normal(size=n), rng.uniform(0.5, 2, n)
    tables = [padded(rng.normal(0, 0.2, (size, rank))) for size in (6, 4)]
    return ratings, tables + [rng.uniform(0, 0.3, (size, 2)).astype(np.float32) for size in (6, 4)]


@pytest.mark.parametrize("rank", [3, 32, 40])
def test_steps_match_a_plain_loop(rank):
    ratings, tables = problem(rank, 29)
    p, q, a, b = expected = [table.astype(float) for table in tables]
    descent.descend(ratings, *tables, 0.05, 0.3, 1.5)
    for first in range(0, len(ratings), 8):
        group = ratings[first : first + 8]
        errors = [r - a[u, 0] - b[i, 0] - p[u] @ q[i] for u, i, r, _ in group]
        for (u, i, _, w), e in zip(group, np.clip(errors, -1.5, 1.5), strict=True):
            moves = e * q[i] - a[u, 1] * p[u], e * p[u] - b[i, 1] * q[i]
            p[u] += 0.05 * w * moves[0]
            q[i] += 0.05 * w * moves[1]
            a[u, 0] += 0.05 * w * (e - 0.3 * a[u, 1] * a[u, 0])
            b[i, 0] += 0.05 * w * (e - 0.3 * b[i, 1] * b[i, 0])
    for table, plain in zip(tables, expected, strict=True):
        assert_allclose(table, plain, atol=1e-5)


def test_a_step_follows_the_numerical_gradient():
    ratings, tables = problem(3, 1)
    u, i, r, w = ratings[0]
    own, other = tables[2][u, 1], tables[3][i, 1]

    def unknowns():
        return np.r_[tables[0][u, :3], tables[1][i, :3], tables[2][u, 0], tables[3][i, 0]]

    def loss(x):
        p, q, a, b = x[:3], x[3:6], x[6], x[7]
        penalty = own * (p @ p + 0.3 * a * a) + other * (q @ q + 0.3 * b * b)
        return w * ((r - a - b - p @ q) ** 2 + penalty) / 2

    x = unknowns().astype(float)
    gradient = [(loss(x + h) - loss(x - h)) / 2e-5 for h in 1e-5 * np.eye(8)]
    descent.descend(ratings, *tables, 0.1, 0.3, np.inf)
    assert_allclose((x - unknowns()) / 0.1, gradient, atol=1e-5)
