"""`BayesianMF` on ratings as shops have them: on a few levels, skewed, and mostly of rare items."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm, truncnorm

import stagerec as sr
from stagerec.members.rating.bayesian.ordinal import OPEN, OrdinalFactors, level_terms

SETTINGS = {"rank": 4, "random_state": 0, "n_sweeps": 60, "embedding_rank": 8}


def shop(cuts=(-2.0, -1.6, -1.0, -0.2), n_single=0):
    """Biases and noise, cut into levels. Items that are rated once are liked less."""
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.choice(600 * 300, 9000, replace=False), 300)
    users = np.r_[users, rng.integers(600, size=n_single)]
    items = np.r_[items, 300 + np.arange(n_single)]
    user_biases, item_biases = rng.normal(0, 0.9, 600), rng.normal(0, 0.9, 300 + n_single)
    item_biases[300:] -= 1
    scores = user_biases[users] + item_biases[items]
    values = 1 + np.searchsorted(cuts, rng.normal(scores, 0.5))
    return sr.Ratings(users, items, values), user_biases


def is_ordinal(model):
    return isinstance(model.fitted_predictor(), OrdinalFactors)


def test_the_ordinal_likelihood_finds_the_cut_points_and_beats_the_gaussian():
    train, test = sr.random_split(shop()[0])
    model = sr.BayesianMF(**SETTINGS).fit(train)
    widths = np.diff(model.fitted_predictor().edges)[1:-1]
    assert_allclose(widths / widths.sum(), np.array([0.4, 0.6, 0.8]) / 1.8, atol=0.05)
    gaussian = sr.BayesianMF(likelihood="gaussian", **SETTINGS).fit(train)
    assert model.score(test) > gaussian.score(test) + 0.02


def test_likes_and_dislikes_are_two_levels():
    train, test = sr.random_split(shop(cuts=[-0.5])[0])
    model = sr.BayesianMF(**SETTINGS).fit(train)
    assert is_ordinal(model)
    assert model.score(test) > sr.BiasBaseline().fit(train).score(test) + 0.01


def test_a_continuous_scale_keeps_the_gaussian_likelihood():
    ratings = sr.datasets.make_ratings(60, 40, 900, step=None)
    assert not is_ordinal(sr.BayesianMF(n_sweeps=5).fit(ratings))
    with pytest.raises(ValueError, match="at most 21 levels"):
        sr.BayesianMF(likelihood="ordinal").fit(ratings)


@pytest.mark.parametrize("likelihood", ["ordinal", "gaussian"])
def test_items_with_one_rating_teach_what_unseen_ones_are_like_and_keep_their_own(likelihood):
    ratings, user_biases = shop(n_single=3000)
    model = sr.BayesianMF(likelihood=likelihood, **SETTINGS).fit(ratings)
    assert model.fitted_predictor().priors[1].pool_state is not None
    singles = ratings.to_frame().query("item >= 300")
    unseen = model.predict(singles["user"], -1)
    assert unseen.mean() == pytest.approx(singles["rating"].mean(), abs=0.12)
    # How another user would rate such an item follows from how it surprised its one rater.
    other = np.abs(user_biases).argmin()
    assert (
        np.corrcoef(model.predict(other, singles["item"]), singles["rating"] - unseen)[0, 1] > 0.8
    )


def test_one_more_rating_barely_moves_a_known_user():
    train, test = sr.random_split(shop()[0])
    model = sr.BayesianMF(**SETTINGS).fit(train)
    folded = model.fold_in(test.to_frame().groupby("user").head(1))
    rest = test.to_frame().groupby("user").tail(-1)
    assert folded.score(rest) > model.score(rest) - 0.005


def test_a_later_rating_between_levels_counts_as_the_nearest():
    model = sr.BayesianMF(**SETTINGS).fit(shop()[0])
    near, exact, other = (
        model.for_visitors(sr.Ratings(["ann"], [3], [value])).predict("ann", 5)
        for value in (1.2, 1, 2)
    )
    assert near == exact < other


def test_level_terms_are_the_derivatives_of_the_log_probability():
    scores, spreads = np.array([-1.0, 0.2, 2.5, 0.4]), np.array([0.5, 1.0, 0.7, 0.8])
    lower, upper = np.array([-OPEN, 0.0, -0.5, 1.5]), np.array([0.3, 0.4, 0.5, OPEN])
    below, at, above = (
        np.log(norm.cdf(upper, scores + step, spreads) - norm.cdf(lower, scores + step, spreads))
        for step in (-1e-3, 0, 1e-3)
    )
    slopes, curvatures, squares = level_terms(scores, spreads, lower, upper)
    assert_allclose(slopes, (above - below) / 2e-3, atol=1e-4)
    assert_allclose(curvatures, (2 * at - above - below) / 1e-6, atol=1e-3)
    law = truncnorm((lower - scores) / spreads, (upper - scores) / spreads)
    assert_allclose(squares, law.var() + law.mean() ** 2, atol=1e-6)
    assert np.isfinite(level_terms(scores * 1e3, spreads, lower, upper)).all()


def test_views_without_a_rating_place_users_and_visitors():
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.choice(400 * 100, 8000, replace=False), 100)
    items += 100 * (users % 2)  # two crowds that look at different items, and rate differently
    stars = np.clip(np.round(rng.normal(2 + 2 * (users % 2), 0.7)), 1, 5)
    frame = pd.DataFrame(
        {"user": users, "item": items, "rating": np.where(users < 200, stars, np.nan)}
    )
    frame = pd.concat([frame, frame.drop_duplicates("user").assign(item=200)])
    model = sr.BayesianMF(lists=False, **SETTINGS).fit(sr.Interactions.from_frame(frame))
    views = sr.Interactions.from_frame(frame.query("user >= 398"))
    for served in (model, model.for_visitors(views)):
        assert_allclose(served.predict([398, 399], 200), [2, 4], atol=0.6)


def test_one_user_who_rates_everything_costs_the_others_little():
    train, test = sr.random_split(shop()[0])
    stars = np.random.default_rng(0).integers(1, 6, 40_000)
    robot = pd.DataFrame({"user": -1, "item": np.arange(40_000), "rating": stars})
    model = sr.BayesianMF(**SETTINGS)
    alone = model.fit(train).score(test)
    assert model.fit(pd.concat([train.to_frame(), robot])).score(test) > alone - 0.015
