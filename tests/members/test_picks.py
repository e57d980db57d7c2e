import numpy as np
import pytest

import stagerec as sr
from stagerec.members.ranking import picks


def test_the_head_equals_one_ridge_regression_for_each_item():
    data = sr.Constant().fit(sr.datasets.make_ratings(1500, 30, 12_000)).data_
    head = picks.Picks(n_head=12)._fitted_to(data).head_
    counts = data.by_user.counts
    weights = (counts + 1.0) ** -0.5
    weights /= np.average(weights, weights=counts)
    x = data.by_user.matrix(np.exp(picks.LIKING * data.by_user.values)).toarray()[:, head.items]
    moments = x.T @ (weights[:, None] * x)
    ridge = np.diag(picks.PENALTY + picks.DROPOUT * moments.diagonal())
    assert data.item_counts[head.items].min() >= np.delete(data.item_counts, head.items).max()
    for k, item in enumerate(head.items):
        rest = np.arange(12) != k
        expected = np.linalg.solve((moments + ridge)[rest][:, rest], moments[rest, k])
        expected *= head.share * (data.item_counts[item] + 1) ** -picks.NOVELTY
        np.testing.assert_allclose(head.weights[rest, k], expected, rtol=2e-3, atol=1e-6)


def test_a_user_without_ratings_picks_by_popularity():
    items = np.repeat(["rare", "common", "middling"], [2, 30, 9])
    model = sr.Constant().fit(sr.Ratings(np.arange(41), items, np.ones(41)))
    assert model.recommend("x", order="picks")["item"].tolist() == ["common", "middling", "rare"]


def test_a_rating_of_no_weight_is_no_pick():
    items, weights = ["ignored"] * 20 + ["counted"] * 5, [0] * 20 + [1] * 5
    model = sr.Constant().fit(sr.Ratings(range(25), items, np.ones(25), weights=weights))
    assert model.recommend("x", 1, order="picks")["item"].tolist() == ["counted"]


def test_picks_make_far_better_lists_than_ratings_on_movielens(real_data):
    train, test = sr.random_split(sr.read_ratings(real_data / "ml-100k" / "u.data"))
    model = sr.BayesianMF(random_state=0).fit(train)
    assert sr.top_n_metrics(model, test, order="picks")["ndcg"] > 0.39
    assert sr.top_n_metrics(model, test, order="rating")["ndcg"] == pytest.approx(0.12, abs=0.05)
