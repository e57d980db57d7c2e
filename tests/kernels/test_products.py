import numpy as np
import pytest
from scipy import sparse

from stagerec._kernels import products

RANKS = pytest.mark.parametrize("rank", [1, 7, 16, 37])
MATRIX = sparse.csr_array(sparse.random(12, 30, 0.2, dtype=np.float32, random_state=0))


def normal(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


@RANKS
def test_list_products_equal_einsum(rank):
    states, table, out = normal(3, 5, rank), normal(30, rank), np.empty((3, 5, 9), np.float32)
    lists = np.random.default_rng(0).integers(30, size=(5, 9), dtype=np.int32)
    products.list_products(states, table, lists, out)
    np.testing.assert_allclose(out, np.einsum("vud,usd->vus", states, table[lists]), atol=1e-4)


@RANKS
def test_conjugate_gradients_reach_the_solution(rank):
    table, out = normal(30, rank) / 4, np.empty((12, rank), np.float32)
    products.conjugate_gradients(MATRIX.indptr, MATRIX.indices, 3.0, table, 25, out)
    for row, found in zip(MATRIX.toarray(), out, strict=True):
        y = table[row != 0]
        expected = np.linalg.solve(np.eye(rank) + 3 * y.T @ y, 4 * y.sum(axis=0))
        np.testing.assert_allclose(found, expected, atol=1e-4)


@RANKS
def test_add_transposed_product_equals_scipy(rank):
    table, out = normal(12, rank), np.ones((30, rank), np.float32)
    products.add_transposed_product(MATRIX.indptr, MATRIX.indices, MATRIX.data, table, out)
    np.testing.assert_allclose(out, 1 + MATRIX.T @ table, atol=1e-5)


@RANKS
def test_adagrad_steps_each_named_row_once(rank):
    table, gradients, squares = normal(6, rank), normal(7, rank)[:6], np.ones(6, np.float32)
    named = np.isin(np.arange(6), [1, 4])[:, None]
    new_squares = 1 + (gradients**2 * named).mean(axis=1)
    expected = table - 0.1 * gradients * named / np.sqrt(new_squares)[:, None], gradients * ~named
    products.adagrad_rows(np.array([4, 1, 4], np.int32), 0.1, gradients, squares, table)
    np.testing.assert_allclose([table, gradients], expected, atol=1e-6)
    np.testing.assert_allclose(squares, new_squares, rtol=1e-5)
