"""The co-rating kernel against the plain formulas."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from stagerec._kernels import corating
from stagerec.core.rows import Rows
from stagerec.core.runtime.threads import threads
from stagerec.members.shared.corating import angular_distances


def as_rows(dense, weights=None):
    """NaN is not rated."""
    dense = np.asarray(dense, float)
    r, c = np.nonzero(~np.isnan(dense))
    weights = None if weights is None else weights[r, c]
    return Rows.from_entries(r, c, dense.shape, dense[r, c], weights)


def random_matrix(shape, density, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=shape).astype(np.float32) * (rng.random(shape) > 0.1)
    return np.where(rng.random(shape) < density, values.astype(float), np.nan)


def plain_sums(x, y, wx=1, wy=1):
    """The weighted sums xy, xx, yy, n and x - y over co-rated entries."""
    a, b = ~np.isnan(x) * wx, (~np.isnan(y) * wy).T
    x, y = np.nan_to_num(x), np.nan_to_num(y).T
    return a * x @ (b * y), a * x**2 @ b, a @ (b * y**2), 1.0 * a @ b, a * x @ b - a @ (b * y)


def plain_cosines(xy, xx, yy):
    return np.clip(xy / np.sqrt(np.where(xx * yy > 0, xx * yy, 1)), -1, 1)


def plain_angles(x, y):
    return np.arccos(plain_cosines(*plain_sums(x, y)[:3]))


@pytest.mark.parametrize(("n_rows", "n_modes"), [(37, 19), (1, 500), (60, 900), (5, 1), (0, 3)])
@pytest.mark.parametrize("density", [0.03, 0.6])
def test_angles_match_the_formula(n_rows, n_modes, density):
    x, y = random_matrix((n_rows, 40), density, 0), random_matrix((n_modes, 40), density, 1)
    angles = angular_distances(as_rows(x), as_rows(y))
    assert angles.dtype == np.float32
    assert_allclose(angles, plain_angles(x, y), atol=1e-6)


def test_all_pairs_equal_the_general_case_on_any_threads():
    x = random_matrix((1700, 30), 0.3, 2)
    rows = as_rows(x)
    with threads(3):
        mirrored = angular_distances(rows, rows)
    assert_array_equal(mirrored, angular_distances(rows, replace(rows)))


def test_a_rating_of_zero_counts_and_weights_do_not():
    rows = as_rows([[3, 0, np.nan], [0, 0, 7], [np.nan, np.nan, 2]], np.arange(9.0).reshape(3, 3))
    angles = angular_distances(rows, as_rows([[1, 1, np.nan]]))
    assert_allclose(angles[:, 0], [np.pi / 4, np.pi / 2, np.pi / 2], rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_small_angles_keep_their_precision(unit):
    rng = np.random.default_rng(3)
    mode = rng.uniform(1, 5, (1, 3000))
    x = 1.7 * mode + np.array([[1e-3], [1e-2], [0.2]]) * rng.normal(size=(3, 3000))
    angles = angular_distances(as_rows(np.vstack([x, mode]) * unit), as_rows(mode * unit))
    assert_allclose(angles[:3], plain_angles(x, mode), rtol=1e-3)
    assert angles[3, 0] == 0


def test_columns_that_one_side_lacks_are_not_co_rated():
    x, y = random_matrix((9, 50), 0.5, 4), random_matrix((7, 20), 0.5, 5)
    expected = plain_angles(x[:, :20], y)
    assert_allclose(angular_distances(as_rows(x), as_rows(y)), expected, atol=1e-6)
    assert_allclose(angular_distances(as_rows(y), as_rows(x)), expected.T, atol=1e-6)


@pytest.mark.parametrize("differences", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("density", "width"), [(0.04, 5), (0.04, 90), (0.5, 7), (0.5, 90)])
def test_links_are_the_strongest_in_order(differences, weighted, density, width):
    x = random_matrix((90, 60), density, 6)
    w = np.random.default_rng(7).integers(0, 4, x.shape) / 2 if weighted else np.ones(x.shape)
    rows = as_rows(x, w if weighted else None)
    links, strengths, offsets = (np.zeros((80, width), t) for t in ("i4", "f4", "f4"))
    corating.strongest_links(
        rows, 10, rows.transposed(), 8.0, links, strengths, offsets if differences else None
    )

    xy, xx, yy, n, gaps = plain_sums(x[10:], x, w[10:], w)
    expected = n if differences else np.maximum(plain_cosines(xy, xx, yy), 0) * n / (n + 8)
    assert_allclose(strengths, -np.sort(-expected)[:, :width], atol=1e-6)
    for r, kept in enumerate(strengths > 0):
        chosen = links[r, kept]
        assert len(set(chosen)) == len(chosen)
        assert_allclose(strengths[r, kept], expected[r, chosen], atol=1e-6)
        if differences:
            assert_allclose(offsets[r, kept], gaps[r, chosen] / n[r, chosen], atol=1e-6)


@pytest.mark.parametrize("limit", [2, 99])
def test_linked_sums_use_the_first_links_that_were_rated(limit):
    rng = np.random.default_rng(8)
    x, w = random_matrix((6, 30), 0.5, 9), rng.integers(0, 3, (6, 30)).astype(float)
    links = np.argsort(rng.random((30, 30)))[:, :12].astype(np.int32)
    strengths, offsets = rng.uniform(0.1, 1, (2, 30, 12)).astype(np.float32)
    raters, targets = rng.integers(6, size=50, dtype="i4"), rng.integers(30, size=50, dtype="i4")
    sums, totals = np.empty((2, 50), np.float32)
    corating.linked_sums(
        as_rows(x, w), raters, targets, links, strengths, offsets, limit, sums, totals
    )
    for pair, (r, t) in enumerate(zip(raters, targets, strict=True)):
        used = np.flatnonzero(~np.isnan(x[r, links[t]]) & (w[r, links[t]] > 0))[:limit]
        weights = strengths[t, used] * w[r, links[t, used]]
        expected = weights @ (x[r, links[t, used]] + offsets[t, used]), weights.sum()
        assert_allclose((sums[pair], totals[pair]), expected, atol=1e-5)


def test_a_link_out_of_range_is_an_error():
    zero, out = np.zeros(1, np.int32), np.ones((1, 1), np.float32)
    with pytest.raises(IndexError):
        corating.linked_sums(
            as_rows([[1.0]]), zero, zero, np.full((1, 1), 5, np.int32), out, None, 1, out[0], out[0]
        )
