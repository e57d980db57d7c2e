import numpy as np
import pytest

from stagerec._kernels import bins

N = 2500


def test_find_bins_equals_searchsorted():
    rng = np.random.default_rng(0)
    values = rng.integers(-3, 25, N).astype(np.float32)
    edges, out = np.sort(rng.integers(0, 20, 15)).astype(np.float32), np.empty(N, np.uint8)
    bins.find_bins(values, edges, out)
    np.testing.assert_array_equal(out, np.searchsorted(edges, values))


@pytest.mark.parametrize("width", [1, 16, 37])
def test_histogram_equals_add_at(width):
    rng = np.random.default_rng(0)
    first, second = rng.integers(16, size=(2, N), dtype=np.uint8)
    basis = rng.standard_normal((N, width), np.float32)
    gradients, curvatures = rng.standard_normal((2, N, 1), np.float32)
    out, expected = np.zeros((2, 16, 16, 2, width), np.float32)
    bins.histogram(first, second, basis, gradients.ravel(), curvatures.ravel(), out)
    np.add.at(expected, (first, second), np.stack([gradients * basis, curvatures * basis**2], 1))
    np.testing.assert_allclose(out, expected, atol=1e-4)


def test_add_stages_equals_the_formula():
    rng = np.random.default_rng(0)
    binned, terms = rng.integers(16, size=(5, N), dtype=np.uint8), rng.random((3, N), np.float32)
    spaces, columns = rng.integers(5, size=(9, 2), dtype=np.int32), np.arange(9, dtype=np.int32) % 3
    modes, slopes = 15 * rng.random((9, 2), np.float32), rng.random((9, 2), np.float32) / 3
    steps, out = rng.standard_normal(9, np.float32), np.ones(N, np.float32)
    bins.add_stages(binned, terms, spaces, modes, slopes, columns, steps, out)
    heights = np.maximum(1 - slopes[..., None] * abs(binned[spaces] - modes[..., None]), 0)
    np.testing.assert_allclose(out, 1 + steps @ (heights.prod(axis=1) * terms[columns]), atol=1e-5)
