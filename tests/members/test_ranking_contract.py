"""What every model of lists must do."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone

import stagerec as sr
from stagerec.members.ranking.base import RankingModel

EXPORTS = [getattr(sr, name) for name in sr.__all__]
MODELS = [kind for kind in EXPORTS if isinstance(kind, type) and issubclass(kind, RankingModel)]
IMPERSONAL = (sr.Popularity, sr.OwnHistory, sr.ContentModel)  # picks do not relate their items
SIZE = 300, 240
EVENTS = sr.datasets.make_interactions(*SIZE, 4000).to_frame()
FEATURES = sr.datasets.make_features(*SIZE)
WITH_FEATURES = (sr.StagewiseRanker, sr.ContentModel, sr.UserContentModel)
IS_LAST = EVENTS["timestamp"] == EVENTS.groupby("user")["timestamp"].transform("max")
TRAIN, TEST = EVENTS[~IS_LAST], EVENTS[IS_LAST]
USERS = np.unique(TRAIN["user"])
EVERY_MODEL = pytest.mark.parametrize("kind", MODELS)


def fit(kind, events=TRAIN, **params):
    features = FEATURES if kind in WITH_FEATURES else ()
    return kind(**{"random_state": 0, "n_jobs": 1} | params).fit(events, *features)


fitted = cache(fit)


def scores(model, user):
    return model.recommend(user, 10**6).set_index("item")["score"].sort_index()


@EVERY_MODEL
def test_lists_are_full_ordered_and_free_of_known_items(kind):
    lists = fit(kind, repeats=False).recommend([*USERS, "stranger"], 7)
    assert list(lists) == ["user", "item", "rank", "score"]
    assert lists["rank"].tolist() == [*range(1, 8)] * (len(USERS) + 1)
    assert np.isfinite(lists["score"]).all()
    assert (np.diff(lists["score"].to_numpy().reshape(-1, 7)) <= 0).all()
    assert not lists.duplicated(["user", "item"]).any()
    assert lists[:-7].astype({"user": int}).merge(TRAIN).empty


@pytest.mark.parametrize("kind", [kind for kind in MODELS if kind is not sr.OwnHistory])
def test_lists_find_what_users_pick_next(kind):
    recall = len(fitted(kind).recommend(TEST["user"], 10).merge(TEST)) / len(TEST)
    assert recall > (1.4 if kind is sr.ContentModel else 3) * 10 / SIZE[1]  # times chance


@EVERY_MODEL
def test_one_order_holds_for_any_length_and_filter(kind):
    model, wanted = fitted(kind), np.arange(0, SIZE[1], 7)
    whole = model.recommend(USERS[:20], 10**6)
    for options, kept in [
        ({}, whole),
        ({"candidates": wanted}, whole[whole["item"].isin(wanted)]),
        ({"exclude": wanted}, whole[~whole["item"].isin(wanted)]),
    ]:
        for n in (3, 30):
            found = model.recommend(USERS[:20], n, **options)[["user", "item", "score"]]
            assert_frame_equal(
                found, kept.groupby("user").head(n)[found.columns].set_index(found.index)
            )


@EVERY_MODEL
def test_threads_and_row_order_change_nothing(kind):
    other = fit(kind, TRAIN.sample(frac=1, random_state=0), n_jobs=2)
    assert_frame_equal(other.recommend(), fitted(kind).recommend(), check_exact=True)


@EVERY_MODEL
def test_a_visitor_and_a_folded_user_are_served_as_a_training_user(kind):
    model, user = fitted(kind), USERS[5]
    history = TRAIN[TRAIN["user"] == user].assign(user=-1)
    expected = scores(model, user)
    features = FEATURES[0].loc[[user]].rename({user: -1}) if kind in WITH_FEATURES else None
    np.testing.assert_allclose(
        scores(model.for_visitors(history, features), -1), expected, atol=1e-5
    )
    common = TRAIN["item"].value_counts().index[:5]  # so that no item is encoded again
    short = pd.DataFrame({"user": -1, "item": common, "timestamp": 1.7e9 + np.arange(5)})
    folded = model.fold_in(short)
    np.testing.assert_allclose(scores(folded, -1), scores(model.for_visitors(short), -1), atol=1e-5)
    np.testing.assert_array_equal(scores(folded, user), expected)


@EVERY_MODEL
def test_folding_in_known_events_changes_nothing(kind):
    model = fitted(kind)
    assert_frame_equal(model.fold_in(TRAIN).recommend(), model.recommend(), check_exact=True)


@pytest.mark.parametrize("kind", [kind for kind in MODELS if kind not in IMPERSONAL])
def test_a_folded_item_reaches_the_users_of_its_twin(kind):
    model, twin = fitted(kind), TRAIN["item"].value_counts().index[8]
    copies = TRAIN[TRAIN["item"] == twin].assign(item=1000)
    folded, others = model.fold_in(copies), np.setdiff1d(USERS, copies["user"])
    new = folded.recommend(others, candidates=[1000])["score"]
    assert new.corr(model.recommend(others, candidates=[twin])["score"], "spearman") > 0.15
    assert twin in folded.similar_items(1000, 5)["similar_item"].to_numpy()


@EVERY_MODEL
def test_a_saved_mapped_or_pickled_model_lists_the_same(kind, tmp_path):
    model = fitted(kind)
    model.save(tmp_path / "model")
    for copy in sr.load(tmp_path / "model", mmap=True), pickle.loads(pickle.dumps(model)):
        assert type(copy) is kind
        assert copy.get_params() == clone(model).get_params()
        assert_frame_equal(copy.recommend(), model.recommend(), check_exact=True)


@EVERY_MODEL
@pytest.mark.parametrize(
    "rows",
    [
        [(0, 0, 1)],
        [(0, 0, 1), (0, 1, 2)],
        [(0, 0, 1), (1, 1, 1), (2, 2, 1)],
        [(0, 0, 1), (0, 0, 2), (1, 0, 3)],
        [(user, item, item) for user in range(4) for item in range(3)],
    ],
)
def test_tiny_logs_give_finite_lists(kind, rows):
    events = pd.DataFrame(rows, columns=["user", "item", "timestamp"])
    model = fit(kind, events).fold_in(pd.DataFrame({"user": [0, 8], "item": [9, 9]}))
    lists = model.recommend([0, 8, 99])
    assert np.isfinite(lists["score"]).all()
    assert (lists["user"] == 99).sum() == (
        10 if kind in WITH_FEATURES else events["item"].nunique() + 1
    )


@EVERY_MODEL
def test_returns_are_not_picks(kind):
    bought = TRAIN.assign(quantity=1)
    returns = bought.assign(item=np.roll(TRAIN["item"], 100), quantity=-2)[::5]
    with_returns = fit(kind, pd.concat([bought, returns]))
    columns = ["user", "score"]  # items of equal score go by their number of events
    assert_frame_equal(with_returns.recommend()[columns], fit(kind, bought).recommend()[columns])
    with pytest.raises(ValueError, match="no picks"):
        fit(kind, returns)
