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


def test_look_up_equals_indexing():
    rng = np.random.default_rng(0)
    first, second = rng.integers(16, size=(2, N), dtype=np.uint8)
    table, out = rng.random((16, 16), np.float32), np.empty(N, np.float32)
    bins.look_up(first, second, table, out)
    np.testing.assert_array_equal(out, table[first, second])


@pytest.mark.parametrize("width", [16, 48])
def test_histograms_equal_add_at(width):
    rng = np.random.default_rng(0)
    binned, pairs = rng.integers(16, size=(3, 7 + N), dtype=np.uint8), np.int32([[0, 2], [2, 1]])
    basis = rng.standard_normal((N, width), np.float32)
    gradients, curvatures = rng.standard_normal((2, N, 1), np.float32)
    out, expected = np.zeros((2, 2, 256, 2, width), np.float32)
    bins.histograms(binned, pairs, 7, basis, gradients.ravel(), curvatures.ravel(), out)
    terms = np.stack([gradients * basis, curvatures * basis**2], 1)
    for sums, (first, second) in zip(expected, binned[pairs, 7:], strict=True):
        np.add.at(sums, 16 * first + second, terms)
    np.testing.assert_allclose(out, expected, atol=1e-4)


def test_add_stages_equals_the_formula():
    rng, n_terms = np.random.default_rng(0), 2
    inputs, (start, chances) = rng.random((4, 6, 37), np.float32), rng.random((2, 6, 37), "f")
    edges = np.sort(rng.uniform(-1, 1, (5, 15)).astype(np.float32))
    spaces, columns = rng.integers(5, size=(9, 2), dtype=np.int32), np.arange(9, dtype=np.int32) % 4
    modes, slopes = 15 * rng.random((9, 2), np.float32), rng.random((9, 2), np.float32) / 8
    steps, out = rng.standard_normal(9, np.float32), np.ones_like(start)
    lists = inputs, start, chances, np.log(chances)
    bins.add_stages(*lists, n_terms, edges, spaces, modes, slopes, columns, steps, out)

    binned = np.array(list(map(np.searchsorted, edges, [*inputs, np.log(chances)])))
    basis = [g - (g * chances).sum(axis=1, keepdims=True) for g in (*inputs[:n_terms], start)]
    basis = np.array([*basis, np.ones_like(start)])
    distances = abs(binned[spaces] - modes[..., None, None])
    heights = np.maximum(1 - slopes[..., None, None] * distances, 0).prod(axis=1)
    np.testing.assert_allclose(out, 1 + np.tensordot(steps, heights * basis[columns], 1), atol=1e-4)
