"""The forms of a request, and stars beside views."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import stagerec as sr

FRAME = sr.datasets.make_ratings(200, 100, 6000, timestamps=False).to_frame()


@pytest.fixture(scope="module")
def model():
    return sr.StagewiseBlend(effort="fast", random_state=0).fit(FRAME)


def listed(model, visits):
    return model.for_visitors(visits).recommend("ann")


@pytest.mark.parametrize("ratings", [[5, 2, 4], [5, None, 4], [None] * 3])
def test_a_dict_a_frame_and_interactions_are_the_same_visit(model, ratings):
    columns = {"user": ["ann"] * 3, "item": [10, 11, 12], "rating": ratings}
    expected = listed(model, sr.Interactions(columns["user"], columns["item"], ratings=ratings))
    assert not expected["item"].isin(columns["item"]).any()
    for visits in (
        {"ann": dict(zip(columns["item"], ratings, strict=True))},
        columns,
        pd.DataFrame(columns),
    ):
        assert_frame_equal(listed(model, visits), expected)


def test_views_alone_shape_a_list(model):
    views = listed(model, {"ann": [10, 11, 12]})
    assert_frame_equal(views, listed(model, pd.DataFrame({"user": "ann", "item": [10, 11, 12]})))
    assert views["item"].tolist() != model.recommend("ann")["item"].tolist()


@pytest.mark.parametrize(
    "visits", [{"ann": []}, {"ann": {}}, {}, None, FRAME[:0], {"ann": ["unheard of"]}]
)
def test_a_visitor_with_nothing_yet_is_a_stranger(model, visits):
    assert listed(model, visits)["item"].tolist() == model.recommend("ann")["item"].tolist()


def test_unclear_visits_are_refused(model):
    with pytest.raises(ValueError, match="a list or a dict of items for the visitor 10"):
        model.for_visitors({10: 5, 11: 2})
    with pytest.raises(ValueError, match="each visitor's items"):
        model.for_visitors([10, 11])
    with pytest.raises(ValueError, match="no rating column"):
        model.for_visitors(pd.DataFrame({"user": ["ann"], "item": [10], "zzz": [1]}))


def test_views_feed_the_lists_and_not_the_rating_loss():
    train, test = (part.to_frame() for part in sr.random_split(FRAME))
    mixed = train.assign(rating=train["rating"].where(train.index % 10 == 0))
    both = sr.BiasBaseline(random_state=0).fit(sr.Interactions.from_frame(mixed))
    stars = sr.BiasBaseline(random_state=0).fit(mixed.dropna())
    np.testing.assert_allclose(both.predict(test), stars.predict(test), atol=1e-6)
    ndcgs = [sr.top_n_metrics(model, test, threshold=1)["ndcg"] for model in (both, stars)]
    assert ndcgs[0] > 1.3 * ndcgs[1]


def test_weights_never_weaken_a_pick():
    items, weights = ["muted"] * 40 + ["counted"] * 5, [0] * 40 + [1] * 5
    model = sr.Constant().fit(sr.Ratings(range(45), items, np.full(45, 5), weights=weights))
    assert model.recommend("x", 1)["item"].tolist() == ["muted"]
