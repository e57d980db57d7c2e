import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import softmax

import stagerec as sr
from stagerec.blend.rating.level_model import LevelModel, scores

MEMBERS = [sr.BiasBaseline(), sr.UserAverage()]
TRAIN, TEST = sr.random_split(sr.datasets.make_ratings(600, 200, 30_000, timestamps=False))


def blend(ratings):
    return sr.StagewiseBlend(MEMBERS, lists=False, random_state=0).fit(ratings)


@pytest.fixture(scope="module")
def model():
    return blend(TRAIN)


def test_probabilities_are_calibrated_and_agree_with_the_prediction(model):
    chances = model.predict_proba(TEST)
    assert list(chances.columns) == [1, 2, 3, 4, 5]
    assert_allclose(chances.sum(axis=1), 1)
    assert_allclose(chances @ chances.columns, model.predict(TEST).clip(1.045, 4.955), atol=0.01)
    happened = TEST.values[:, None] == np.array(chances.columns)
    for lowest in np.arange(0, 0.5, 0.1):
        cells = (lowest <= chances.to_numpy()) & (chances.to_numpy() < lowest + 0.1)
        assert happened[cells].mean() == pytest.approx(chances.to_numpy()[cells].mean(), abs=0.025)


@pytest.mark.parametrize("level", [0.5, 0.8, 0.9])
def test_intervals_cover_their_share(model, level):
    bounds = model.predict_interval(TEST, level=level)
    inside = (bounds["low"] <= TEST.values) & (TEST.values <= bounds["high"])
    assert inside.mean() == pytest.approx(level, abs=0.02)


def test_a_visitor_gets_the_levels_that_they_use():
    frame = TRAIN.to_frame()
    extreme = frame["user"] % 2 == 0
    frame.loc[extreme, "rating"] = np.where(frame.loc[extreme, "rating"] > 3, 5, 1)
    model = blend(frame)
    visits = sr.Ratings(["ann"] * 20 + ["bob"] * 20, [*range(20)] * 2, [1, 5] * 10 + [2, 4] * 10)
    for served in (model.for_visitors(visits), model.fold_in(visits)):
        ann, bob = served.predict_proba(["ann", "bob"], 50)[[1, 5]].sum(axis=1)
        assert ann > 0.85 > 0.3 > bob


@pytest.mark.parametrize(
    "levels", [[0, 1], [0.1, 0.2, 0.3], [0, 25, 50, 75, 100], [-1e6, 0, 3e6], [4]]
)
def test_columns_are_the_ratings_as_given(levels):
    values = np.resize(levels, 60)
    model = blend(sr.Ratings(np.arange(60) // 7, np.arange(60) % 7, values))
    chances = model.predict_proba([0, "new"], [1, "new"])
    assert list(chances.columns) == levels
    assert (chances > 0).all(axis=None)
    assert model.predict_proba([], []).shape == (0, len(levels))


def test_one_far_rating_does_not_blur_the_other_columns():
    values = np.append(np.resize([1, 1.5, 2], 299), 99_999)
    model = blend(sr.Ratings(np.arange(300) // 7, np.arange(300) % 7, values, scale=(1, 99_999)))
    assert list(model.predict_proba(0, 1).columns) == [1, 1.5, 2, 99_999]


def test_a_continuous_scale_has_intervals_only():
    train, test = sr.random_split(sr.datasets.make_ratings(300, 100, 10_000, step=None))
    model = blend(train)
    with pytest.raises(ValueError, match="more than 21 values"):
        model.predict_proba(test)
    bounds = model.predict_interval(test)
    inside = (bounds["low"] <= test.values) & (test.values <= bounds["high"])
    assert inside.mean() == pytest.approx(0.9, abs=0.03)


def test_the_tilt_and_the_gradient_against_root_finding():
    rng, levels = np.random.default_rng(0), np.array([-2, -1, 0.5, 1], np.float32)
    means, facts = rng.uniform(-1.9, 0.9, 30).astype("f"), rng.normal(size=(30, 2)).astype("f")
    counts, outcomes = rng.poisson(2, (30, 2, 4)).astype("f"), rng.integers(4, size=30)
    weights = rng.uniform(0.5, 2, 30).astype("f")
    model = LevelModel.learned(levels, means, facts, counts, outcomes, weights)
    terms = model.terms(means, facts, counts)

    def exact(coefficients):
        def tilted(logits, mean):
            tilt = brentq(lambda t: softmax(logits + t * levels) @ levels - mean, -99, 99)
            return softmax(logits + tilt * levels)

        logits = np.tensordot(coefficients, terms, 1).T + np.log(model.shares)
        return np.array(list(map(tilted, logits, means)))

    chances, start = model.probabilities(means, facts, counts), model.coefficients.astype(float)
    assert_allclose(chances, exact(start), atol=1e-4)
    direction = rng.normal(size=len(start))
    below, above = (
        weights @ np.log(exact(start + step * direction)[np.arange(30), outcomes])
        for step in (-1e-4, 1e-4)
    )
    gradient = scores(terms, levels, chances.T, outcomes, weights)
    assert gradient @ direction == pytest.approx((above - below) / 2e-4, rel=1e-2)
