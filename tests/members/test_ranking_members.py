"""Each ranking member against its formula."""

import numpy as np
import pandas as pd
import pytest
from contexts import context_of
from scipy.optimize import approx_fprime
from scipy.special import log_softmax

import stagerec as sr
from stagerec.core.rows import Rows
from stagerec.members.ranking import block_ridge, content, training
from stagerec.members.ranking.network import layers as network
from stagerec.members.ranking.steps import Steps

EVENTS = sr.datasets.make_interactions(150, 40, 1500).to_frame()
X = np.float64(pd.crosstab(EVENTS["user"], EVENTS["item"]))
DU, DI = X.sum(axis=1, keepdims=True), X.sum(axis=0)


def unit(scores):
    return scores / np.linalg.norm(scores, axis=1, keepdims=True)


def all_scores(model, events=EVENTS[["user", "item"]]):
    lists = model.set_params(repeats=True, random_state=0).fit(events).recommend(n=10**6)
    return lists.pivot(index="user", columns="item", values="score").to_numpy()


def test_neighbours_equal_two_hops():
    links = (X * DI**-0.7).T @ (X * DU**-0.5 * DI**-0.55)
    np.fill_diagonal(links, 0)
    np.testing.assert_allclose(all_scores(sr.ItemNeighbours()), unit(X @ links), atol=1e-5)


def test_ease_equals_a_ridge_regression_for_each_item():
    weights = DU**-0.5 * X.sum() / (DU**0.5).sum()
    gram, links = X.T @ (weights * X), np.zeros((40, 40))
    for item in range(40):
        others = np.arange(40) != item
        penalized = gram + np.diag(7 + 2 * gram.diagonal())
        links[others, item] = np.linalg.solve(penalized[others][:, others], gram[others, item])
    expected = unit(X * DI**0.1 @ links * DI**-0.2)
    np.testing.assert_allclose(all_scores(sr.EASE(penalty=7, dropout=2)), expected, atol=1e-4)


def test_ease_in_blocks_comes_close_to_the_whole(monkeypatch):
    whole = all_scores(sr.EASE())
    monkeypatch.setattr(block_ridge, "ONE_BLOCK", 20)
    monkeypatch.setattr(block_ridge, "CORE", 14)
    blocks = block_ridge.item_blocks(context_of(EVENTS))
    assert sorted(np.concatenate([b.items[: b.n_core] for b in blocks])) == [*range(1, 41)]
    assert max(len(block.items) for block in blocks) <= 28
    assert (all_scores(sr.EASE()) * whole).sum(axis=1).mean() > 0.8


def test_the_spectral_filter_equals_a_full_decomposition():
    _, sizes, axes = np.linalg.svd(X * DU**-0.5 * DI**-0.35)
    squares, axes = sizes[:12] ** 2, axes[:12]
    smoothed = X * DI**-0.35 @ axes.T * squares / (squares + np.median(squares)) @ axes
    found = all_scores(sr.SpectralFilter(12))
    np.testing.assert_allclose(found, unit(smoothed * DI**0.15), atol=2e-3)


def test_implicit_als_reaches_what_exact_solves_do():
    def solved(picks, other):
        grams = np.einsum("ui,ik,il->ukl", 1 + 3 * picks, other, other) + 5 * np.eye(4)
        return np.linalg.solve(grams, (4 * picks @ other)[..., None])[..., 0]

    items = np.random.default_rng(0).standard_normal((40, 4))
    for _ in range(200):
        items = solved(X.T, solved(X, items))
    found = all_scores(sr.ImplicitALS(4, 3.0, 5.0, 200))
    np.testing.assert_allclose(found, unit(solved(X, items) @ items.T), atol=5e-3)


def test_windows_hold_whole_baskets_that_fade_with_distance():
    events = pd.DataFrame({"user": 0, "item": [0, 1, 2, 3, 4], "timestamp": [1, 2, 2, 3, 4]})
    steps, e = Steps.of(context_of(events)), np.exp(-1)
    before, after = (
        rows.matrix().toarray()[:, 1:] for rows in (steps.before(2, 1), steps.after(2, 1))
    )
    np.testing.assert_allclose(before, [[1, 0, 0, 0, 0], [0, 1, 1, 0, 0], [0, e, e, 1, 0]], 1e-6)
    np.testing.assert_allclose(after, [[0, 1, 1, 0, 0], [0, 0, 0, 1, e], [0, 0, 0, 0, 1]], 1e-6)


@pytest.mark.parametrize("kind", [sr.NextItem, sr.Transitions, sr.SequenceNetwork])
def test_sequence_members_learn_a_direction(kind):
    users, times = np.divmod(np.arange(4000), 8)
    events = pd.DataFrame({"user": users, "item": (users + times) % 30, "timestamp": times})
    lists = kind(random_state=0).fit(events).recommend(n=1)
    assert (lists["item"] == (lists["user"] + 8) % 30).mean() > 0.9


def test_own_history_adds_up_fading_baskets():
    events = pd.DataFrame({"user": 0, "item": [0, 1, 0, 2], "timestamp": [1, 2, 2, 3]})
    expected = unit(np.array([[np.exp(-1) + np.exp(-0.5), np.exp(-0.5), 1]]))
    np.testing.assert_allclose(all_scores(sr.OwnHistory(2.0), events), expected, 1e-6)


def test_a_very_long_history_is_sampled_before_it_is_squared(monkeypatch):
    monkeypatch.setattr(training, "MOST_EVENTS", 100)
    events = pd.DataFrame({"user": [0] * 5000 + [1] * 90, "item": np.arange(5090)})
    _, long, short = training.bounded_shards(context_of(events)).own.counts
    assert 60 < long < 140
    assert short == 90


def test_the_content_ridge_equals_a_direct_solve():
    rng = np.random.default_rng(0)
    tags, targets = unit(X[:, :8] + 0.1), rng.standard_normal((150, 3), np.float32)
    known = rng.random(150) < 0.7
    rows = Rows.from_entries(*tags.nonzero(), tags.shape, tags.ravel())
    expected = np.linalg.solve(
        tags[known].T @ tags[known] + 2 * np.eye(8), tags[known].T @ targets[known]
    )
    np.testing.assert_allclose(content.ridge(rows, targets, known, 2.0), expected, atol=1e-4)


def test_the_network_s_gradients_equal_finite_differences():
    rng = np.random.default_rng(0)
    shapes = {
        "first": (6, 4),
        "second": (10, 3),
        "inputs": (5, 6),
        "targets": (5, 3),
        "negatives": (7, 3),
    }
    point = {name: rng.standard_normal(shape, np.float32) / 2 for name, shape in shapes.items()}

    masks = tuple(np.float32(2 * (rng.random((5, width)) < 0.7)) for width in (6, 3))

    def loss(first, second, inputs, targets, negatives):
        inputs = inputs * masks[0]
        states = np.hstack([inputs, np.maximum(inputs @ first, 0)]) @ second * masks[1]
        states[:, -1] = 1
        logits = np.column_stack([(states * targets).sum(axis=1), states @ negatives.T])
        return -log_softmax(logits, axis=1)[:, 0].sum()

    # Two windows of one item each pick the halves of a row of inputs out of the items' vectors.
    rows = np.arange(5)
    windows = [Rows.from_entries(rows, 2 * rows + k, (5, 10), np.ones(5)) for k in (0, 1)]
    layers, vectors = (
        network.Layers(point["first"], point["second"]),
        point["inputs"].reshape(10, 3),
    )
    found = network.gradients(layers, windows, vectors, point["targets"], point["negatives"], masks)
    exact = {name: values.astype(float) for name, values in point.items()}
    for name, shape in shapes.items():
        slopes = approx_fprime(
            exact[name].ravel(), lambda x, n=name, s=shape: loss(**exact | {n: x.reshape(s)})
        )
        np.testing.assert_allclose(getattr(found, name).ravel(), slopes, atol=1e-4)


def test_exponents_may_be_written_as_integers():
    whole, real = (sr.ItemNeighbours(100, one, one, one) for one in (1, 1.0))
    np.testing.assert_array_equal(all_scores(whole), all_scores(real))
