import numpy as np
import pytest
from contexts import context_of
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

import stagerec as sr
from stagerec.core.rows import Rows
from stagerec.members.rating.bayesian import pooling
from stagerec.members.rating.bayesian.cold import evidence_ridge
from stagerec.members.rating.bayesian.prior import RegressionPrior
from stagerec.members.rating.bayesian.summary import Window, mean_product, summarize
from stagerec.members.rating.process.likelihood import Sample, likelihood_terms
from stagerec.members.shared import embedding
from stagerec.members.shared.embedding import EmbeddingLearner
from stagerec.members.shared.subsets import capped


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def test_prior_recovers_its_regression_and_ignores_empty_rows_and_useless_groups():
    rng = np.random.default_rng(0)
    z, truth = normal(rng, 4000, 12), np.vstack([normal(rng, 4, 3), np.zeros((8, 3), np.float32)])
    root = np.array([[0.5, 0.2, 0], [0, 0.3, 0], [0, 0, 1]], np.float32)
    x, rated = z @ truth + normal(rng, 4000, 3) @ root, np.arange(4000) % 4 > 0
    x[~rated] = 100
    prior = RegressionPrior(z, np.repeat([0, 1], [4, 8]), rated, 3)
    covariances = []
    for _ in range(60):
        prior.sample(x, rng)
        covariances.append(np.linalg.inv(prior.precision))
    assert_allclose(prior.weights, truth, atol=0.08)
    assert_allclose(np.mean(covariances[10:], axis=0), root.T @ root, atol=0.05)
    assert prior.penalties[1] > 100 * prior.penalties[0]


def test_evidence_ridge_switches_off_noise():
    rng = np.random.default_rng(0)
    z = normal(rng, 300, 41)
    y = 5 + 2 * z[:, :1] + normal(rng, 300, 1)
    fitted = evidence_ridge(z, np.minimum(np.arange(41), 1), y, np.ones(300))[:, 0]
    assert_allclose(fitted[:2], [5, 2], atol=0.2)
    assert np.abs(fitted[2:]).max() < 0.05


def test_mean_product_is_the_truncated_svd():
    rng = np.random.default_rng(0)
    users, items = [normal(rng, 30, 4) for _ in range(3)], [normal(rng, 20, 4) for _ in range(3)]
    u, s, vt = np.linalg.svd(np.mean([a @ b.T for a, b in zip(users, items, strict=True)], axis=0))
    left, right = mean_product(users, items, 5)
    assert_allclose(left @ right.T, u[:, :5] * s[:5] @ vt[:5], atol=1e-4)


def test_summary_keeps_the_mean_prediction():
    rng = np.random.default_rng(0)
    windows = [[Window(normal(rng, n, 4) + 1, None, None) for _ in range(2)] for n in (30, 20)]

    def predictions(users, items):
        return users[:, :-1] @ items[:, :-1].T + users[:, -1:] + items[:, -1]

    expected = np.mean(
        [predictions(u.table, i.table) for u, i in zip(*windows, strict=True)], axis=0
    )
    summary = summarize(windows, [rng.uniform(1, 9, 30), rng.uniform(1, 9, 20)], 6)
    assert_allclose(predictions(*summary), expected, atol=1e-3)


@pytest.mark.parametrize("side", [0, 1])
def test_embedding_spans_the_leading_singular_vectors(side):
    context = context_of(sr.datasets.make_ratings(200, 100, 5000))
    ones = context.data.ratings(side).matrix(np.ones(5000)).toarray()
    counts = ones.sum(1, keepdims=True)
    columns = ones * (ones.sum(0) + embedding.DAMPING) ** embedding.EXPONENT
    _, _, axes = np.linalg.svd(columns * (counts + embedding.DAMPING) ** embedding.EXPONENT)
    vectors = context.learn(EmbeddingLearner(60)).table(side, context.users)["vectors"]
    expected = columns @ axes[:3].T / np.sqrt(counts + 1)
    assert_allclose(np.abs(vectors[:, :3]), np.abs(expected), atol=0.005)


@pytest.mark.parametrize("longest", [20, 1000])
@pytest.mark.parametrize("least_pooled", [1, 1000])
def test_the_chain_gets_every_rating_in_its_place(longest, least_pooled, monkeypatch):
    monkeypatch.setattr(pooling, "MAX_USER_RATINGS", longest)
    monkeypatch.setattr(pooling, "LEAST_POOLED", least_pooled)
    data = context_of(sr.datasets.make_ratings(100, 300, 1500)).data
    data = data.without_ratings((data.ratings().owners() == 7) | (data.ratings().indices == 5))
    pooled, kept = pooling.Pooling.of(data, True), capped(data.ratings(), longest)
    assert pooled.has_pool(1) == (least_pooled == 1)
    expected = np.zeros([len(codes) for codes in pooled.codes])
    np.add.at(
        expected, (pooled.places[0][kept.owners()], pooled.places[1][kept.indices]), kept.values
    )
    assert_allclose(pooled.ratings[0].matrix().toarray(), expected, atol=1e-5)
    assert_allclose(pooled.ratings[1].matrix().toarray(), expected.T, atol=1e-5)


def test_marginal_likelihood_gradient():
    rng = np.random.default_rng(0)
    owners = np.repeat(np.arange(3), [9, 4, 7])
    rows = Rows.from_entries(
        owners, np.arange(20), (3, 20), normal(rng, 20), None, rng.uniform(0, 200, 20)
    )
    blocks, noise = [normal(rng, 20, 3), normal(rng, 20, 1)], rng.uniform(0.5, 2, 20).astype("f")
    parameters = np.array([0.3, 0.2, 0.6, 0.1, 0.2, 0.4])

    def log_likelihood(logs):
        s0, s1, height, constant, drift, level = np.exp(logs)
        total = 0.0
        for row in (owners == r for r in range(3)):
            x = np.hstack([blocks[0][row] * s0**0.5, blocks[1][row] * s1**0.5])
            t, y = rows.times[row], rows.values[row]
            k = height * np.exp(-np.linalg.norm(x[:, None] - x, axis=2)) + constant
            k += drift * np.exp(-np.abs(t[:, None] - t) / 60) + np.diag(level * noise[row] + 1e-3)
            total -= (y @ np.linalg.solve(k, y) + np.linalg.slogdet(k)[1]) / 2
        return total

    gradient, _ = likelihood_terms(Sample.of(rows, blocks, noise, np.array([60.0])), parameters)
    assert gradient == pytest.approx(approx_fprime(np.log(parameters), log_likelihood), abs=1e-3)
