import numpy as np
import pytest
from numpy.testing import assert_allclose

from stagerec.blend.candidates import OneSided, Product, constant_feature
from stagerec.blend.induced.triangular import Mixtures
from stagerec.blend.losses import SquaredLoss
from stagerec.blend.search import Group, Search, best_search

N = 5000


@pytest.fixture(autouse=True)
def several_tasks(monkeypatch):
    monkeypatch.setattr("stagerec.blend.losses.ROWS_PER_TASK", 1111)


def one_sided(rng, n_features, n_entities):
    values = np.maximum(rng.normal(size=(n_features, n_entities)), 0).astype(np.float32)
    return OneSided(values, rng.integers(n_entities, size=N, dtype=np.int32))


@pytest.mark.parametrize(("n_features", "n_basis"), [(1, 1), (16, 4), (37, 9), (200, 14)])
def test_shortcut_and_loop_equal_the_literal_formula(n_features, n_basis):
    rng = np.random.default_rng(n_features)
    g, e = rng.normal(size=(N, n_basis)).astype(np.float32), rng.normal(size=N)
    w, validation = rng.random(N, np.float32), rng.random(N) < 0.2
    loss = SquaredLoss(g, e, w, validation)
    users, items = one_sided(rng, n_features, 70), one_sided(rng, n_features, 50)
    h_user, h_item = users.values[:, users.entities], items.values[:, items.entities]
    w = w * ~validation
    for candidates, h in [
        (users, h_user),
        (items, h_item),
        (Product(users, items), h_user * h_item),
    ]:
        numerators, denominators = candidates.sums(loss)
        assert_allclose(numerators, np.einsum("r,hr,rf,r->hf", w, h, g, e), atol=1e-3)
        assert_allclose(denominators, np.einsum("r,hr,rf->hf", w, h**2, g**2), rtol=1e-4)
        assert_allclose(candidates.feature(n_features - 1), h[-1])


@pytest.mark.parametrize("use_max", [False, True])
def test_mixtures_equal_the_literal_formula(use_max):
    rng = np.random.default_rng(0)
    distances = rng.random((40, 101), np.float32)
    modes, widths = rng.integers(40, size=(23, 3), dtype=np.int32), rng.random(23, np.float32)
    d, h = distances[modes], widths[:, None, None]
    kernels = (1 - d / h) * (d <= h)
    expected = kernels.max(axis=1) if use_max else kernels.sum(axis=1)
    assert_allclose(Mixtures(modes, widths, use_max).values(distances), expected, atol=1e-5)


def test_stages_find_a_planted_term_and_stop():
    rng = np.random.default_rng(0)
    g, features = rng.normal(size=(N, 3)).astype(np.float32), one_sided(rng, 20, 70)
    e = 0.7 * features.feature(11) * g[:, 2] + 0.1 * rng.normal(size=N)
    loss = SquaredLoss(g, e, np.ones(N, np.float32), rng.random(N) < 0.2)
    groups = [Group(constant_feature(N), lambda _: "constant"), Group(features, int)]

    stages = best_search([Search(loss, 1.0)], lambda: groups, max_stages=100, patience=5).kept

    assert (stages[0].feature, stages[0].column) == (11, 2)
    assert stages[0].beta == pytest.approx(0.7, abs=0.01)
    assert stages[-1].error == pytest.approx(0.1, abs=0.01)
    assert len(stages) < 10
