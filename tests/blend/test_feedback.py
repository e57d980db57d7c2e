import numpy as np
import pandas as pd
import pytest

import stagerec as sr

N_GENRES, PER_GENRE = 4, 40


@pytest.fixture(scope="module", params=[False, True], ids=["no times", "times"])
def model(request):
    """Users keep to one genre whatever their stars, so these data cannot teach a dislike."""
    rng, rows = np.random.default_rng(0), []
    genres = np.arange(N_GENRES * PER_GENRE) // PER_GENRE
    for user in range(300):
        odds = np.where(genres == user % N_GENRES, 12.0, 1.0)
        items = rng.choice(len(genres), 20, replace=False, p=odds / odds.sum())
        rows += [(user, item, rng.integers(1, 6), time) for time, item in enumerate(items)]
    frame = pd.DataFrame(rows, columns=["user", "item", "rating", "timestamp"])
    return sr.BiasBaseline(random_state=0).fit(frame if request.param else frame.iloc[:, :3])


@pytest.mark.parametrize(("stars", "least", "most"), [(1, 0, 0.1), (3, 0.7, 1), (5, 0.9, 1)])
def test_three_ratings_decide_a_genres_share(model, stars, least, most):
    visits = {g: dict.fromkeys(g * PER_GENRE + np.arange(3), stars) for g in range(N_GENRES)}
    lists = model.for_visitors(visits).recommend()
    assert least <= (lists["item"] // PER_GENRE == lists["user"]).mean() <= most


def test_a_like_and_a_dislike_pull_apart(model):
    lists = model.for_visitors({"ann": {0: 1, 1: 1, PER_GENRE: 5}}).recommend()
    assert (lists["item"] // PER_GENRE == 1).mean() >= 0.8


def test_a_dislike_is_no_reason(model):
    visitor = model.for_visitors({"ann": {0: 1, 1: 1, PER_GENRE: 5}})
    reasons = set(visitor.reasons(visitor.recommend(n=40))["because"])
    assert reasons - {"popular now"} == {PER_GENRE}


def test_a_filter_of_liked_picks_ignores_the_others():
    frame = sr.datasets.make_ratings(120, 80, 3000).to_frame()
    model = sr.SpectralFilter(16, only_liked=True, random_state=0).fit(frame)
    liked, mixed = (
        model.for_visitors({"ann": stars}).recommend(exclude=[2])
        for stars in ({1: 5}, {1: 5, 2: 1})
    )
    pd.testing.assert_frame_equal(liked, mixed)


def test_dislikes_turn_a_list_from_a_genre_that_only_the_features_show():
    rng = np.random.default_rng(0)
    frame = sr.datasets.make_ratings(300, 160, 6000).to_frame()
    genres = pd.DataFrame({"genre": rng.choice(list("abcd"), 160)}).rename_axis("item")
    model = sr.StagewiseRanker(effort="fast", random_state=0).fit(frame, item_features=genres)
    visits = {g: dict.fromkeys(films.index[:3], 1) for g, films in genres.groupby("genre")}
    lists = model.for_visitors(visits).recommend()
    assert (lists["item"].map(genres["genre"]) == lists["user"]).mean() <= 0.05
