import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import stagerec as sr

ORDERS = ["auto", "picks", "rating"]


@pytest.fixture(scope="module")
def ratings():
    return sr.datasets.make_ratings(80, 60, 1500)


@pytest.fixture(scope="module")
def model(ratings):
    return sr.BiasBaseline(random_state=0).fit(ratings)


@pytest.fixture(scope="module")
def clubs():
    """Users and items in three clubs; users rate only their club's items. Club 2 is small."""
    rng = np.random.default_rng(0)
    rows = [
        (f"{club}-{user}", f"{club}-{item}", rng.integers(1, 6))
        for club, size in enumerate([60, 60, 25])
        for user in range(size)
        for item in rng.choice(20, 8, replace=False)
    ]
    items = [f"{club}-{item}" for club in range(3) for item in [*range(20), "unrated"]]
    features = pd.DataFrame({"club": [f"club {item[0]}" for item in items]}, items)
    return sr.BiasBaseline(random_state=0).fit(sr.Ratings(*zip(*rows, strict=True)), None, features)


def lists(frame):
    return frame.groupby("user", sort=False)["item"].agg(list).to_dict()


def unseen(ratings, user):
    return set(ratings.items.labels) - set(ratings.to_frame().query("user == @user")["item"])


def test_the_rating_order_equals_a_sort_of_all_unseen_predictions(ratings, model):
    for user, best in model.recommend(n=7, order="rating").groupby("user"):
        predictions = np.sort(model.predict(user, list(unseen(ratings, user))))[::-1]
        np.testing.assert_allclose(best["predicted_rating"], predictions[:7])
        assert best["rank"].tolist() == list(range(1, len(best) + 1))


@pytest.mark.parametrize("order", ORDERS)
def test_a_long_list_is_every_unseen_item_in_order_without_filler(ratings, model, order):
    frame = model.recommend([3, "stranger"], 10**12, order=order)
    assert list(frame.columns) == ["user", "item", "rank", "score", "predicted_rating"]
    for user, best in frame.groupby("user"):
        assert sorted(best["item"]) == sorted(unseen(ratings, user))
        assert best["score"].is_monotonic_decreasing
    np.testing.assert_allclose(frame["predicted_rating"], model.predict(frame))


@pytest.mark.parametrize("order", ORDERS)
def test_candidates_and_exclusions_combine_with_the_seen_filter(ratings, model, order):
    candidates, exclude = [*range(30), 5, "unknown"], ["1", 2.0, "unknown"]
    found = lists(
        model.recommend([0, 1, "x"], 99, candidates=candidates, exclude=exclude, order=order)
    )
    for user in (0, 1, "x"):
        assert sorted(found[user]) == sorted(unseen(ratings, user) & set(range(30)) - {1, 2})


@pytest.mark.parametrize("order", ORDERS)
def test_each_user_can_have_their_own_filters(model, order):
    pairs = pd.DataFrame({"user": ["a", "a", "b", "b", "z"], "item": [1, 2, 3, 4, 5]})
    found = model.recommend(["b", "a", "c"], candidates=pairs, exclude=pairs[1:3], order=order)
    assert list(lists(found).items()) == [("b", [4]), ("a", [1])]


@pytest.mark.parametrize("order", ORDERS)
def test_empty_requests_give_empty_frames(model, order):
    nothing = pd.DataFrame({"user": [], "item": []})
    assert model.recommend([], order=order).shape == (0, 5)
    assert model.recommend(0, candidates=[], order=order).shape == (0, 5)
    assert model.recommend(0, candidates=nothing, order=order).shape == (0, 5)
    assert len(model.recommend(0, 3, exclude=nothing, order=order)) == 3


def test_predictions_above_the_scale_do_not_tie():
    rows = [("fan", "seen", 5)] + [(u, i, r) for u in "abc" for i, r in enumerate([3, 5, 4])]
    rows += [(u, "seen", 1) for u in "abc"]
    best = (
        sr.BiasBaseline(damping=0.01)
        .fit(sr.Ratings(*zip(*rows, strict=True)))
        .recommend("fan", order="rating")
    )
    assert best["item"].tolist() == [1, 2, 0]
    assert best["predicted_rating"].tolist() == [5, 5, 5]


def test_ties_go_to_the_more_rated_item_then_to_the_lower_id():
    model = sr.Constant().fit(sr.Ratings([1, 2, 3, 4], ["c", "b", "b", "a"], [1, 2, 3, 4]))
    assert model.recommend("x", order="rating")["item"].tolist() == ["b", "a", "c"]


def test_an_unknown_user_is_not_offered_an_item_with_one_perfect_rating(ratings):
    model = sr.ItemAverage().fit(ratings).fold_in(sr.Ratings([0], ["obscure"], [5]))
    assert model.predict("x", "obscure") == pytest.approx(5)
    for order in ORDERS:
        assert "obscure" not in model.recommend("x", order=order)["item"].tolist()


def test_users_come_back_as_given_and_in_order(model):
    assert model.recommend(["7", 2.0, 7], 1)["user"].tolist() == ["7", 2.0, 7]


@pytest.mark.parametrize("order", ORDERS)
def test_one_rating_is_enough(order):
    model = sr.BiasBaseline().fit(sr.Ratings(["u"], ["i"], [3]))
    assert lists(model.recommend(["u", "v"], order=order)) == {"v": ["i"]}
    assert model.similar_items("i").empty


def test_bad_requests_are_refused(model):
    for options, message in [
        ({"n": 0}, "n must"),
        ({"n": 2.5}, "n must"),
        ({"order": "x"}, "order"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.recommend(0, **options)
    with pytest.raises(ValueError, match="missing"):
        model.recommend([0, None])
    with pytest.raises(ValueError, match="not fitted"):
        sr.Constant().recommend()
    with pytest.raises(ValueError, match="does not know the item 'x'"):
        model.similar_items([1, "x"])
    with pytest.raises(ValueError, match="lists=False"):
        sr.Constant(lists=False).fit(sr.Ratings(["v"], [1], [5])).recommend(order="picks")


def test_a_wide_catalogue_is_ranked_in_blocks_alike_on_any_threads():
    model = sr.BiasBaseline(random_state=0, n_jobs=1).fit(
        sr.datasets.make_ratings(5000, 9000, 40_000)
    )
    model.recommend(0)
    tracemalloc.start()
    try:
        alone = model.recommend()
        assert tracemalloc.get_traced_memory()[1] < np.prod(
            model.state_.schema.shape
        )  # a byte a cell
    finally:
        tracemalloc.stop()
    model.set_params(n_jobs=3)
    with ThreadPoolExecutor(2) as pool:
        for frame in pool.map(model.recommend, [None, None]):
            assert_frame_equal(frame, alone, check_exact=True)


def test_picks_stay_in_the_users_club(clubs):
    best = clubs.recommend(n=3)
    assert (best["user"].str[0] == best["item"].str[0]).mean() > 0.98


def test_newcomers_get_their_clubs_items(clubs):
    visit = sr.Ratings(["new"] * 4, ["2-1", "2-2", "2-3", "unheard of"], [5, 4, 5, 3])
    for model in (clubs.fold_in(visit), clubs.for_visitors(visit)):
        best = model.recommend("new", 5)["item"]
        assert best.str.startswith("2-").all()
        assert not best.isin(["2-1", "2-2", "2-3"]).any()


def test_items_known_only_by_features_reach_their_audience(clubs):
    model = clubs.fold_in(item_features=pd.DataFrame({"club": ["club 2"]}, ["2-later"]))
    fresh = ["0-unrated", "1-unrated", "2-later"]
    best = model.recommend(["0-0", "1-0", "2-0"], 1, candidates=fresh)
    assert best["item"].tolist() == fresh
    assert "2-later" in model.recommend("2-0", 14)["item"].tolist()


def test_similar_items_share_an_audience(clubs):
    similar = clubs.similar_items(["0-3", "2-5", "1-unrated"], 4)
    assert list(similar.columns) == ["item", "similar_item", "rank", "similarity"]
    assert len(similar) == 12
    assert (similar["item"].str[0] == similar["similar_item"].str[0]).all()
    assert (similar["item"] != similar["similar_item"]).all()


def test_of_two_items_picked_alike_the_better_liked_comes_first():
    users = np.repeat(np.arange(30), 3)
    model = sr.BiasBaseline().fit(sr.Ratings(users, ["a", "bad", "good"] * 30, [3, 1, 5] * 30))
    best = model.for_visitors(sr.Ratings(["v"], ["a"], [3])).recommend("v")
    assert best["item"].tolist() == ["good", "bad"]
    assert best["score"][0] > 5 * best["score"][1]
