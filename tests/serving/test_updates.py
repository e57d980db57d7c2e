"""What folding in may change, and what it may not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import stagerec as sr

TRAIN, TEST = (
    part.to_frame() for part in sr.random_split(sr.datasets.make_ratings(200, 100, 7000))
)
USERS, ITEMS = sr.datasets.make_features(200, 100)


@pytest.fixture(scope="module")
def model():
    return sr.StagewiseBlend(effort="fast", random_state=0).fit(TRAIN, USERS, ITEMS)


def assert_alike(one, other, users=range(200)):
    pairs = TEST[TEST["user"].isin(users)]
    assert_array_equal(one.predict(pairs), other.predict(pairs))
    assert_frame_equal(one.recommend(users), other.recommend(users), check_exact=True)


@pytest.mark.parametrize(
    "known",
    [
        {"ratings": TRAIN},
        {"ratings": TRAIN[::3].drop(columns="timestamp").astype({"user": str})},
        {"user_features": USERS, "item_features": ITEMS[::-1]},
    ],
)
def test_what_the_model_already_knows_changes_nothing(model, known):
    assert_alike(model.fold_in(**known), model)


def test_nightly_full_exports_equal_nightly_new_rows(model):
    from_exports = from_news = model
    for night in range(1, 6):
        so_far, tonight = TEST[: 100 * night], TEST[100 * (night - 1) : 100 * night]
        from_exports = from_exports.fold_in(pd.concat([TRAIN, so_far]), USERS, ITEMS)
        from_news = from_news.fold_in(tonight)
    assert_alike(from_exports, from_news)
    assert not np.array_equal(from_news.predict(TEST), model.predict(TEST))


@pytest.mark.parametrize(("rating", "time"), [(7, 1.62e9), (3, 3e9)])
def test_one_rating_changes_its_own_user_alone(model, rating, time):
    item = TEST.loc[TEST["user"] == 0, "item"].iloc[0]
    folded = model.fold_in(sr.Ratings([0], [item], [rating], [time]))
    assert_alike(folded, model, range(1, 200))
    later = TEST[TEST["user"] > 0].assign(timestamp=2e9)
    assert_array_equal(folded.predict(later), model.predict(later))
    assert folded.predict(0, item) != model.predict(0, item)
    assert folded.predict(TEST).max() <= 5


def test_a_late_rating_makes_times_count_for_its_own_user(model):
    visit = sr.Ratings(["ann"] * 4, range(4), [1] * 4, [3e9] * 4)
    for served in (model.fold_in(visit), model.for_visitors(visit)):
        assert served.predict("ann", 9, 3e9 + 30) != served.predict("ann", 9)


def test_a_new_rating_of_a_pair_replaces_the_old_one():
    model = sr.UserAverage().fit(sr.Ratings(["a", "b"], [1, 1], [5, 1], [1e9, 1e9]))
    for time in (None, [5e8], [2e9]):
        assert model.fold_in(sr.Ratings(["a"], [1], [2], time)).predict("a", 1) == pytest.approx(2)


def test_an_item_is_encoded_again_once_small_gains_add_up():
    model = sr.ItemAverage().fit(sr.Ratings(range(21), [0] * 20 + [1], [5] * 20 + [1]))
    means = []
    for user in range(100, 105):
        model = model.fold_in(sr.Ratings([user], [0], [1]))
        means.append(model.predict(0, 0)[0])
    assert means == pytest.approx([5, 5, 5, 5, 4.2])


def test_changed_features_move_their_item(model):
    swapped = ITEMS.iloc[[5]].set_axis(ITEMS.index[:1])
    assert model.fold_in(item_features=swapped).predict(3, 0) != model.predict(3, 0)
