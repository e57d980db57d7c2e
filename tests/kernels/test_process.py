import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from stagerec.core.rows import Rows
from stagerec.members.shared.process_rows import Covariance, predict_processes, solve_processes
from stagerec.members.shared.subsets import capped

LENGTHS = [0, 1, 2, 3, 5, 16, 17, 47, 48, 49, 97, 250, 4]
DRIFTS = np.array([[0.2, 1 / 60], [0.1, 1 / 3600]], np.float32)


def ragged(rng):
    columns = np.concatenate([rng.choice(300, n, replace=False) for n in LENGTHS])
    owners = np.repeat(np.arange(len(LENGTHS)), LENGTHS)
    n = len(columns)
    values, weights, times = rng.normal(size=n), rng.uniform(0.5, 2, n), rng.uniform(0, 9000, n)
    return Rows.from_entries(owners, columns, (len(LENGTHS), 300), values, weights, 1e9 + times)


def plain_kernel(k, a, b, time_a, time_b):
    d = cdist(a, b)
    out = k.height * np.exp(-(d**2 if k.smooth else d)) + k.constant
    for amplitude, rate in k.arguments()[1]:
        out += np.nan_to_num(amplitude * np.exp(-rate * np.abs(time_a[:, None] - time_b)))
    return out


@pytest.mark.parametrize("width", [3, 37])
@pytest.mark.parametrize("k", [Covariance(0.5, 0.2), Covariance(0.3, 0.1, True, DRIFTS)])
def test_posterior_mean_equals_a_direct_solve(k, width, monkeypatch):
    monkeypatch.setattr("stagerec.members.shared.process_rows.TOLERANCE", 1e-4)
    rng = np.random.default_rng(0)
    rows = ragged(rng)
    vectors = (rng.normal(size=(300, width)) / width**0.5).astype(np.float32)
    asked = rng.integers(len(rows), size=3000).astype(np.int32)
    columns = rng.integers(300, size=3000).astype(np.int32)
    times = np.where(rng.random(3000) < 0.2, np.nan, 1e9 + rng.uniform(0, 9000, 3000))

    solved = solve_processes(rows, vectors, k, 0.6)
    means = predict_processes(solved, vectors, k, asked, columns, times)

    for r in range(len(rows)):
        row, mine = rows.take(np.array([r])), asked == r
        x = vectors[row.indices]
        matrix = plain_kernel(k, x, x, row.times, row.times) + np.diag(0.6 / row.weights)
        cross = plain_kernel(k, vectors[columns[mine]], x, times[mine], row.times)
        assert_allclose(means[mine], cross @ np.linalg.solve(matrix, row.values), atol=3e-3)


def test_capped_shortens_only_long_rows():
    assert capped(ragged(np.random.default_rng(0)), 48).counts.tolist() == [
        min(n, 48) for n in LENGTHS
    ]
