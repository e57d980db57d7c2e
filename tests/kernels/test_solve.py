import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from stagerec._kernels import solve
from stagerec.core.padding import padded
from stagerec.core.rows import Rows
from stagerec.members.shared.factors import solve_rows
from stagerec.members.shared.linalg import pair_products, sparse_product


def random_rows(rng, n_rows=37, n_columns=200):
    owners, columns = np.nonzero(
        rng.random((n_rows, n_columns)) < np.linspace(0, 1, n_rows)[:, None]
    )
    values, weights = rng.normal(size=len(owners)), rng.uniform(0, 2, len(owners))
    return Rows.from_entries(owners, columns, (n_rows, n_columns), values, weights)


def floats(array):
    return array.astype(np.float32)


@pytest.mark.parametrize("d", [1, 3, 15, 16, 17, 31, 33, 47, 50])
def test_solve_equals_the_normal_equations(d):
    rng = np.random.default_rng(d)
    rows = random_rows(rng)
    design, shift = floats(rng.normal(size=(200, d))), floats(rng.normal(size=200))
    root = rng.normal(size=(d, d))
    precision, prior = root @ root.T / d + np.eye(d), rng.normal(size=(37, d))
    row_weight, column_weight = rng.uniform(0.5, 2, 37), floats(rng.uniform(0.5, 2, 200))

    out = solve_rows(
        rows, design, precision, shift=shift, prior_mean=prior, row_weight=row_weight,
        column_weight=column_weight, rng=rng,
    )  # fmt: skip

    for r in range(37):
        row = rows.take(np.array([r]))
        x, y = design[row.indices], row.values - shift[row.indices]
        w = row.weights * column_weight[row.indices]
        matrix = row_weight[r] * (x.T * w) @ x + precision
        mean = np.linalg.solve(matrix, row_weight[r] * (x.T * w) @ y + precision @ prior[r])
        assert_allclose(out.mean[r], mean, atol=2e-4)
        assert_allclose(out.errors[r], w @ (y - x @ out.sample[r]) ** 2, rtol=1e-3, atol=1e-2)


def test_samples_have_the_posterior_covariance():
    rng = np.random.default_rng(0)
    n, design = 20_000, floats(rng.normal(size=(4, 3)))
    rows = Rows.from_entries(
        np.repeat(np.arange(n), 4), np.tile(np.arange(4), n), (n, 4), np.ones(4 * n)
    )
    out = solve_rows(rows, design, np.eye(3), rng=rng)
    assert_allclose(np.cov(out.sample.T), np.linalg.inv(design.T @ design + np.eye(3)), atol=0.02)
    assert_allclose(out.sample.mean(axis=0), out.mean[0], atol=0.02)


def test_random_bits_become_normal_quantiles():
    bits = np.r_[0, 1:65536:7, 65535].astype(np.uint16)[None]
    n, unit = bits.size, np.ones((1, 1), np.float32)
    rows, (prior, mean, sample) = Rows.empty(n, 1), np.zeros((3, n, 1), np.float32)
    solve.solve_rows(
        rows.indptr, rows.indices, rows.values, None, padded(unit), unit[0], np.ones(n, np.float32),
        unit, prior, bits, mean, sample, np.empty(n, np.float32),
    )  # fmt: skip
    assert_allclose(sample.T, norm.ppf((bits + 0.5) / 2**16), atol=2e-3)


@pytest.mark.parametrize("d", [1, 16, 37])
def test_products_equal_numpy(d):
    rng = np.random.default_rng(d)
    rows = random_rows(rng)
    left, right = floats(rng.normal(size=(37, d))), floats(rng.normal(size=(200, d)))
    ones = rows.matrix(np.ones(len(rows.values)))
    assert_allclose(sparse_product(rows, right), ones @ right, atol=1e-4)
    assert_allclose(sparse_product(rows, right, rows.values), rows.matrix() @ right, atol=1e-4)
    expected = (left @ right.T)[rows.owners(), rows.indices]
    assert_allclose(pair_products(left, right, rows.owners(), rows.indices), expected, atol=1e-4)


def test_an_index_out_of_range_raises():
    table, codes = np.ones((3, 4), np.float32), np.array([3], np.int32)
    with pytest.raises(IndexError):
        pair_products(table, table, codes, codes)
    with pytest.raises(IndexError):
        solve_rows(Rows.from_entries(codes * 0, codes, (1, 4), np.ones(1)), table, np.eye(4))


def test_an_overrelaxed_draw_keeps_part_of_the_last_one():
    rng = np.random.default_rng(0)
    rows, design = random_rows(rng), floats(rng.normal(size=(200, 5)))
    previous = floats(rng.normal(size=(37, 5)))
    plain, relaxed = (
        solve_rows(rows, design, np.eye(5), rng=np.random.default_rng(1), **settings)
        for settings in ({}, {"previous": previous, "relaxation": -0.8})
    )
    expected = plain.mean + 0.6 * (plain.sample - plain.mean) - 0.8 * (previous - plain.mean)
    assert_allclose(relaxed.sample, expected, atol=1e-4)
    errors = rows.values - (design[rows.indices] * expected[rows.owners()]).sum(axis=1)
    assert_allclose(relaxed.errors, rows.sums(errors**2), rtol=1e-3, atol=1e-2)
