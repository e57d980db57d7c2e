"""The kernels `links` and `listed` against dense products."""

import numpy as np
import pytest
from scipy import sparse

from stagerec._kernels import links, listed


def random_matrix(shape, seed, density=0.3, signed=False):
    rng = np.random.default_rng(seed)
    values = rng.integers(1, 4, shape) * (rng.choice([-1, 1], shape) if signed else 1)
    return (values * (rng.random(shape) < density)).astype(np.float32)


def parts(dense):
    matrix = sparse.csr_array(dense)
    return matrix.indptr, matrix.indices, matrix.data


def random_lists(n_rows, n_items, width):
    rng = np.random.default_rng(5)
    return np.array([rng.permutation(n_items)[:width] for _ in range(n_rows)], np.int32)


def test_add_product_equals_a_dense_product():
    left, right = random_matrix((9, 30), 0, signed=True), random_matrix((30, 41), 1)
    out = np.ones((9, 41), np.float32)
    links.add_product(*parts(left), *parts(right), out)
    np.testing.assert_array_equal(out, 1 + left @ right)
    links.add_product(*parts(-left), *parts(right), out, 20)
    np.testing.assert_array_equal(out, 1 + np.triu(left @ right, 21))


def test_product_lists_each_column_once_even_if_its_sum_passes_through_zero():
    left, right = random_matrix((20, 30), 0, 0.6, True), random_matrix((30, 11), 1, 0.8, True)
    left[3] = 0
    indptr, indices, values = np.empty(21, np.int32), np.empty(220, np.int32), np.empty(220, "f")
    links.product(*parts(left), *parts(right), 11, indptr, indices, values)
    found = sparse.csr_array((values[: indptr[-1]], indices[: indptr[-1]], indptr), (20, 11))
    np.testing.assert_allclose(found.toarray(), left @ right, atol=1e-6)
    assert indptr[-1] == np.count_nonzero(abs(left) @ abs(right))


def test_find_entries_equals_indexing():
    dense, lists = random_matrix((7, 40), 0), random_lists(7, 40, 13) // 2
    numbers = np.where(dense, np.cumsum(dense != 0).reshape(dense.shape) - 1, -1)
    out = np.empty_like(lists)
    listed.find_entries(*parts(dense)[:2], 40, lists, out)
    np.testing.assert_array_equal(out, np.take_along_axis(numbers, lists, 1))


@pytest.mark.parametrize("n", [1, 5, 40, 70])
@pytest.mark.parametrize("n_columns", [60, 2000], ids=["scanned", "listed"])
def test_strongest_products_equal_a_stable_sort(n, n_columns):
    left, right = random_matrix((25, 12), 0, 0.2, signed=True), random_matrix((12, 60), 1)
    skipped = np.arange(25, dtype=np.int32)[::-1].copy()
    columns, strengths = np.empty((25, n), np.int32), np.empty((25, n), np.float32)
    links.strongest_products(*parts(left), *parts(right), n_columns, skipped, columns, strengths)
    product = left @ right
    product[np.arange(25), skipped] = 0
    for row, found, values in zip(product, columns, strengths, strict=True):
        best = np.argsort(-row, kind="stable")[:n]
        assert sorted(found[found >= 0]) == sorted(best[row[best] > 0])
        np.testing.assert_array_equal(values, np.where(found >= 0, row[found], 0))


@pytest.mark.parametrize("n_views", [1, 3, 8])
def test_scores_on_lists_equal_dense_products(n_views):
    history, table = sparse.csr_array(random_matrix((7, 40), 0)), random_matrix((40, 40), 1)
    views = random_matrix((history.nnz, n_views), 2, 0.6, signed=True)
    powers, lists = np.arange(n_views, dtype=np.int32) % 3, random_lists(7, 40, 13)
    linked, profiled = np.empty((2, n_views, 7, 13), np.float32)
    rows = history.indptr, history.indices, views
    listed.linked_scores(*rows, powers, *parts(table), 40, lists, linked)
    listed.profile_scores(*rows, *parts(table), 40, lists, profiled)
    for view in range(n_views):
        history.data = views[:, view]
        expected = history @ (table ** powers[view] * (table != 0))
        np.testing.assert_array_equal(linked[view], np.take_along_axis(expected, lists, 1))
        expected = history @ table @ table.T
        np.testing.assert_array_equal(profiled[view], np.take_along_axis(expected, lists, 1))


def test_a_link_past_the_catalogue_is_refused():
    one = parts(np.ones((1, 1), np.float32))
    far = one[0], np.array([9], np.int32), one[2]
    with pytest.raises(IndexError):
        links.add_product(*one, *far, np.zeros((1, 3), np.float32))
    with pytest.raises(IndexError):
        links.product(*one, *far, 3, *np.zeros((2, 3), np.int32), np.zeros(3, np.float32))
