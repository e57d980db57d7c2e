import numpy as np
import pytest

from stagerec._kernels import select


def plain_best_columns(scores, priority, n):
    out = np.full((len(scores), n), -1)
    for row, found in zip(scores, out, strict=True):
        order = np.lexsort((-priority, -row))
        order = order[row[order] > -np.inf][:n]
        found[: len(order)] = order
    return out


@pytest.mark.parametrize("width", [1, 2, 31, 33, 500, 2500])
@pytest.mark.parametrize("n", [0, 1, 2, 10, 100, 600, 1100])
@pytest.mark.parametrize("levels", [1, 4, 10**6])
def test_best_columns_equal_a_full_sort(width, n, levels):
    rng = np.random.default_rng(0)
    scores = rng.integers(levels, size=(20, width)).astype(np.float32) - levels // 2
    scores[rng.random(scores.shape) < np.linspace(0, 1, 20)[:, None]] = -np.inf
    priority = rng.integers(3, size=width, dtype=np.int32)
    out = np.empty((20, n), np.int32)
    select.best_columns(scores, priority, out)
    np.testing.assert_array_equal(out, plain_best_columns(scores, priority, n))


def test_mismatched_arrays_are_refused():
    scores, columns = np.zeros((2, 3), np.float32), np.array([0, 1, 3], np.int32)
    with pytest.raises(ValueError, match="priority"):
        select.best_columns(scores, columns[:2], np.empty((2, 1), np.int32))


@pytest.mark.parametrize("width", [0, 5, 100, 3001])
@pytest.mark.parametrize("n", [1, 40, 200])
def test_best_places_and_unordered_best_equal_a_sort(width, n):
    rng = np.random.default_rng(0)
    scores = np.float32(rng.integers(-30, 30, (6, width)) + 0.5)
    scores[rng.random(scores.shape) < 0.3] = -np.inf
    priority = rng.integers(3, size=scores.shape, dtype=np.int32)
    ordered, unordered = np.empty((2, 6, n), np.int32)
    select.best_places(scores, priority, ordered)
    select.unordered_best(scores, unordered)
    for row, ties, found, any_order in zip(scores, priority, ordered, unordered, strict=True):
        n_found = min(n, np.isfinite(row).sum())
        padding = [-1] * (n - n_found)
        assert list(found) == [*np.lexsort((-ties, -row))[:n_found], *padding]
        assert sorted(any_order) == sorted([*np.argsort(-row, kind="stable")[:n_found], *padding])


@pytest.mark.parametrize("n", [0, 3, 50])
def test_best_entries_equal_a_sort(n):
    indptr = np.int32([0, 0, 2, 40, 140])
    values = np.float32(np.random.default_rng(0).integers(-9, 9, 140) + 0.5)
    out = np.empty((4, n), np.int32)
    select.best_entries(indptr, values, out)
    for start, row, found in zip(indptr[:-1], np.split(values, indptr[1:-1]), out, strict=True):
        best = start + np.argsort(-row, kind="stable")[:n]
        assert sorted(found) == [-1] * (n - len(best)) + sorted(best)
