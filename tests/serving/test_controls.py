"""Pages, floors, boosts, diversity and caps."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import stagerec as sr
from stagerec.serving import controls, likeness

RATINGS = sr.datasets.make_ratings(200, 300, 8000, timestamps=False)
GENRES = sr.datasets.make_features(200, 300)[1]["genres"]
BOOSTS = dict.fromkeys(range(0, 300, 7), 9.0) | {1: 0.1, "unknown": 2}
USERS = [0, 1, 2, 3, "stranger"]
OPTIONS = [
    {},
    {"order": "rating"},
    {"min_rating": 3.9},
    {"boosts": BOOSTS},
    {"diversity": 0.7},
    {"categories": GENRES, "max_per_category": 2},
    {
        "boosts": BOOSTS,
        "diversity": 0.3,
        "categories": GENRES,
        "max_per_category": 4,
        "min_rating": 3,
    },
]


@pytest.fixture(scope="module")
def model():
    return sr.BiasBaseline(random_state=0).fit(RATINGS)


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options))
def test_the_first_items_never_depend_on_n(model, options):
    everything = model.recommend(USERS, 300, **options)
    assert everything.groupby("user", sort=False)["score"].is_monotonic_decreasing.all()
    for n in (1, 7, 20):
        first = everything[everything["rank"] <= n].reset_index(drop=True)
        assert_frame_equal(model.recommend(USERS, n, **options), first)


def test_boosts_divide_an_items_place(model, monkeypatch):
    monkeypatch.setattr(controls, "FIRST_DEPTH", 4)
    plain = model.recommend(0, 300)
    costs = plain["rank"] / plain["item"].map(BOOSTS).fillna(1)
    expected = plain["item"][costs.sort_values(kind="stable").index[:10]]
    assert model.recommend(0, boosts=BOOSTS)["item"].tolist() == expected.tolist()
    assert expected.tolist() != plain["item"][:10].tolist()


def test_a_floor_keeps_exactly_the_items_that_reach_it(model):
    plain = model.recommend(USERS, 300)
    expected = plain[plain["predicted_rating"] >= 3.9]
    assert 0 < len(expected) < len(plain) / 2
    assert model.recommend(USERS, 300, min_rating=3.9)["item"].tolist() == expected["item"].tolist()


@pytest.mark.parametrize("form", [lambda x: x, lambda x: x.str.split("|").to_dict()])
def test_a_cap_skips_the_items_of_full_categories(model, form):
    expected, tally = [], pd.Series(0, GENRES.str.split("|").explode().unique())
    for item in model.recommend(0, 300)["item"]:
        if (tally[GENRES[item].split("|")] < 2).all():
            tally[GENRES[item].split("|")] += 1
            expected.append(item)
    found = model.recommend(0, 30, categories=form(GENRES), max_per_category=2)
    assert found["item"].tolist() == expected


@pytest.mark.parametrize("most_scanned", [1000, 100])
def test_diversity_spreads_a_list_and_keeps_its_best_item(model, most_scanned, monkeypatch):
    monkeypatch.setattr(likeness, "MOST_SCANNED", most_scanned)
    monkeypatch.setattr(likeness, "N_STANDING_FOR", 50)

    def similarity(lists):
        similar = model.similar_items(lists["item"].unique(), 300)
        pairs = lists.merge(lists.rename(columns={"item": "similar_item"}), on="user")
        return pairs.merge(similar, on=["item", "similar_item"])["similarity"].mean()

    plain, varied = (model.recommend(range(20), diversity=d) for d in (0, 1))
    assert similarity(varied) < 0.9 * similarity(plain)
    longer = model.recommend(range(20), 40, diversity=1).query("rank <= 10")
    assert longer["item"].tolist() == varied["item"].tolist()
    assert varied.query("rank == 1")["item"].tolist() == plain.query("rank == 1")["item"].tolist()


@pytest.mark.parametrize(
    "kind", [sr.ImplicitALS, sr.SpectralFilter, sr.EASE, sr.SequenceNetwork, sr.ContentModel]
)
def test_similarities_to_some_items_are_those_among_all(kind):
    events = sr.datasets.make_interactions(60, 40, 700)
    ranker = kind().fit(events, None, sr.datasets.make_features(60, 40)[1]).state_.ranker
    items, among = np.array([3, 9], np.int32), np.array([7, 2, 9, 7], np.int32)
    expected = ranker.similarities(items)[:, among]
    np.testing.assert_allclose(ranker.similarities(items, among), expected, atol=1e-6)


def test_seen_items_are_listed_on_request(model):
    assert len(model.recommend(0, 999, include_seen=True)) == RATINGS.n_items
    seen = RATINGS.to_frame().query("user == 0")["item"]
    assert not model.recommend(0, 999)["item"].isin(seen).any()
    assert model.recommend(0, 10, include_seen=True)["item"].isin(seen).any()


def test_similar_items_take_the_same_filters(model):
    plain = model.similar_items(5, 300).set_index("similar_item")["similarity"]
    found = model.similar_items(5, 4, candidates=range(100), exclude=plain.index[:3])
    assert found["similar_item"].tolist() == [k for k in plain.index[3:] if k < 100][:4]
    boosted = model.similar_items(5, 3, boosts={plain.index[40]: 100})
    assert boosted.loc[0, ["similar_item", "similarity"]].tolist() == [
        plain.index[40],
        plain.iloc[40],
    ]


def test_the_rating_order_is_not_filled_by_items_with_one_rating():
    lucky = pd.DataFrame({"user": range(30), "item": range(1000, 1030), "rating": 5})
    model = sr.ItemAverage(lists=False).fit(pd.concat([RATINGS.to_frame(), lucky]))
    assert (model.recommend(100, order="rating")["item"] < 1000).all()
    assert model.recommend(100, 1, candidates=[3, 1000], order="rating")["item"].tolist() == [1000]


def test_vectors_approximate_the_lists_and_give_similar_users(model):
    users, items = model.user_vectors(), model.item_vectors()
    places, best = (users @ items.T).rank(axis=1, pct=True).stack(), model.recommend()
    assert places[pd.MultiIndex.from_frame(best[["user", "item"]])].mean() > 0.6
    directions = users.div(np.linalg.norm(users, axis=1), axis=0)
    expected = (directions @ directions.loc[3]).drop(3).nlargest(5)
    found = model.similar_users([3, 4], 5).query("user == 3")
    assert found["similar_user"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(found["similarity"], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"diversity": 2}, "from 0 to 1"),
        ({"boosts": {1: 0}}, "above 0"),
        ({"boosts": {1: "much"}}, "not a finite number"),
        ({"boosts": [1, 2]}, "dict or a series"),
        ({"categories": GENRES}, "both"),
        ({"categories": GENRES, "max_per_category": 0}, "at least 1"),
        ({"min_rating": 7}, "up to 5"),
        ({"include_seen": "no"}, "True, False or None"),
        ({"titles": "films.csv"}, "read_features"),
        ({"reasons": 0}, "reasons must be"),
        ({"reasons": 1, "order": "rating"}, "have no reasons"),
    ],
)
def test_bad_controls_are_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        model.recommend(0, **options)


def test_own_items_can_be_left_out_where_people_return():
    events = sr.datasets.make_interactions(100, 80, 2000, repeats=0.4)
    model, own = sr.ItemNeighbours().fit(events), events.to_frame()[["user", "item"]]
    assert len(model.recommend().merge(own))
    assert_frame_equal(model.recommend(include_seen=False), model.recommend(exclude=own))


NAMES = pd.DataFrame({"year": 1999, "name": [f"Film {k}" for k in range(300)], "sku": range(300)})


@pytest.mark.parametrize("titles", [NAMES, NAMES["name"], NAMES["name"].to_dict()])
def test_titles_stand_beside_the_ids(model, titles):
    found = model.similar_items(5, 3, titles=titles)
    assert list(found)[:4] == ["item", "title", "similar_item", "similar_title"]
    assert found["similar_title"].tolist() == [f"Film {k}" for k in found["similar_item"]]


def test_a_model_without_similarities_or_vectors_names_one_that_has_them():
    model = sr.Popularity().fit(sr.datasets.make_interactions(60, 40, 600))
    for call in (
        lambda: model.similar_items(3),
        lambda: model.recommend(3, diversity=0.5),
        lambda: model.similar_users(3),
        model.item_vectors,
    ):
        with pytest.raises(ValueError, match=r"^this model .*; use one such as ImplicitALS"):
            call()
