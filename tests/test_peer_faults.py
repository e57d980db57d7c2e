"""Faults that other recommender libraries have, and ordinary mishaps, tried on the default model.

Row order is in test_stagewise_blend.py, and pickle-free files are in storage/test_files.py.
"""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import stagerec as sr

TRAIN, TEST = sr.random_split(sr.datasets.make_ratings())
FRAME, PAIRS = TRAIN.to_frame(), TEST.to_frame()


def fast():
    return sr.StagewiseBlend(effort="fast", random_state=0, n_jobs=1)


def error(model):
    return sr.rmse(TEST, model.predict(TEST))


def visit(values=(5, 2, 4), weights=None):
    return sr.Ratings(["ann"] * 3, [10, 11, 12], values, weights=weights)


@pytest.fixture(scope="module")
def blend():
    return fast().fit(TRAIN)


@pytest.mark.parametrize(("column", "cause"), [("rating", "rating"), ("user", "user id is")])
def test_one_gap_is_refused_by_its_row(column, cause):
    with pytest.raises(ValueError, match=f"row 7: the {cause}"):
        fast().fit(FRAME.assign(**{column: FRAME[column].mask(FRAME.index == 7)}))


def test_empty_input_does_not_fit():
    with pytest.raises(ValueError, match="empty"):
        fast().fit(FRAME[:0])


def test_ids_may_be_integers_at_fit_and_text_at_predict(blend):
    as_text = PAIRS.astype({"user": str, "item": str})
    assert_array_equal(blend.predict(as_text), blend.predict(PAIRS))


def test_a_scale_of_0_to_100_is_as_good_as_stars(blend):
    model = fast().fit(FRAME.assign(rating=25 * (FRAME["rating"] - 1)))
    assert sr.rmse(TEST, model.predict(TEST) / 25 + 1) == pytest.approx(error(blend), abs=0.005)


class Huge(sr.Predictor):
    def predict(self, users, pairs):
        return np.full(len(pairs), 1e6, np.float32)


class Runaway(sr.Model):
    def learn(self, context):
        return Huge()


def test_divergence_is_not_hidden_by_clipping():
    with pytest.raises(ValueError, match="Runaway has diverged"):
        fast().set_params(members=[Runaway(), sr.BiasBaseline()]).fit(TRAIN)


def test_repeats_and_column_order_change_nothing(blend):
    messy = pd.concat([FRAME[:500].assign(rating=1.0), FRAME]).iloc[:, ::-1]
    assert_array_equal(fast().fit(messy).predict(TEST), blend.predict(TEST))


def test_lists_hold_no_seen_item_and_no_filler(blend):
    seen = FRAME.loc[FRAME["user"] == 3, "item"].tolist()
    unseen = sorted(set(FRAME["item"]) - set(seen))[:2]
    assert sorted(blend.recommend(3, candidates=seen + unseen)["item"]) == unseen
    assert blend.recommend().merge(FRAME, on=["user", "item"]).empty


def test_a_stranger_gets_a_list_and_an_unknown_item_spoils_no_history(blend):
    assert len(blend.recommend("ann")) == 10
    history = sr.Ratings(["ann"] * 3, [10, 11, "unheard of"], [5, 2, 4])
    assert len(blend.fold_in(history).recommend("ann")) == 10


def test_neighbours_and_lists_need_no_square_table():
    n, rng = 12_000, np.random.default_rng(0)
    ratings = sr.Ratings(*rng.integers(n, size=(2, 5 * n)), rng.integers(5, size=5 * n))
    tracemalloc.start()
    try:
        sr.Neighbours(n_jobs=1).fit(ratings).predict(ratings)
        sr.BiasBaseline(n_jobs=1, lists=False).fit(ratings).recommend()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < n * n


def test_a_dict_gives_each_user_their_own_items(blend):
    wanted = {3: [200, 201], 4: {202}}
    pairs = pd.DataFrame({"user": [3, 3, 4], "item": [200, 201, 202]})
    lists = blend.recommend([3, 4], candidates=wanted)
    assert len(lists)
    assert lists.equals(blend.recommend([3, 4], candidates=pairs))


def test_keys_and_masks_are_not_taken_for_values(blend):
    with pytest.raises(ValueError, match="got a dict"):
        sr.Ratings([1, 1], [10, 11], {10: 5, 11: 2})
    with pytest.raises(ValueError, match="mask"):
        blend.recommend(3, exclude=np.arange(300) < 5)


@pytest.mark.parametrize("form", [list, lambda times: pd.to_datetime(times, unit="s", utc=True)])
def test_a_pair_without_a_time_is_predicted_as_timeless(blend, form):
    time = int(FRAME["timestamp"].max())
    expected = [blend.predict(3, 10)[0], blend.predict(3, 10, time)[0]]
    assert_allclose(blend.predict(3, [10, 10], form([None, time])), expected, rtol=1e-6)
    assert_allclose(blend.predict(3, [10], form([None])), expected[:1], rtol=1e-6)
    with pytest.raises(ValueError, match="row 2: the timestamp 'soon'"):
        blend.predict(3, 10, [None, time, "soon"])


@pytest.mark.parametrize("heavy", [100, 1e307])
def test_one_heavy_rating_does_not_mute_the_rest(blend, heavy):
    weights = np.where(FRAME.index == 0, heavy, 1)
    assert error(fast().fit(FRAME.assign(weight=weights))) < error(blend) + 0.01


def test_folded_in_weights_are_bounded_and_can_mute(blend):
    heavy, huge = (blend.fold_in(visit(weights=[w] * 3)).predict("ann", 1) for w in (100, 1e40))
    assert heavy == huge
    muted = (blend.fold_in(visit([r, 2, 4], [0, 1, 1])).predict("ann", 1) for r in (1, 50))
    assert_allclose(*muted, atol=1e-4)


def test_scikit_learns_x_and_y_keep_the_weights_and_are_not_broadcast():
    weighted = FRAME.assign(weight=FRAME["rating"] ** 2)
    model = sr.BiasBaseline().fit(weighted.drop(columns="rating"), weighted["rating"])
    assert_array_equal(model.predict(TEST), sr.BiasBaseline().fit(weighted).predict(TEST))
    assert model.score(PAIRS, PAIRS[["rating"]]) == pytest.approx(-error(model))
    with pytest.raises(ValueError, match="inconsistent"):
        model.score(PAIRS, [3])


def test_swapped_feature_tables_are_reported(caplog):
    users, items = sr.datasets.make_features()
    sr.BiasBaseline().fit(TRAIN, users, items)
    assert "features?" not in caplog.text
    sr.BiasBaseline().fit(TRAIN, items)
    assert "are they item features?" in caplog.text


def test_iterators_can_be_explained(blend):
    assert blend.explain(iter([3]), iter([10])).equals(blend.explain(3, 10))


def test_a_prediction_blend_survives_a_failed_refit_and_an_empty_request(blend):
    members = blend.predict_members(TEST)
    model = sr.PredictionBlend(5, random_state=0).fit(TRAIN, TEST, members)
    before = model.predict(PAIRS["user"], PAIRS["item"], members)
    with pytest.raises(ValueError, match="shape"):
        model.fit(TRAIN[:99], TEST, np.ones((3, 2)))
    assert_array_equal(model.predict(PAIRS["user"], PAIRS["item"], members), before)
    assert len(model.predict([], [], members[:0])) == 0


def test_a_declared_scale_binds_folded_ratings():
    model = sr.BiasBaseline().fit(sr.Ratings([1, 2], [1, 2], [4, 5], scale=(1, 5)))
    assert model.fold_in(sr.Ratings([3], [1], [1])).predict(3, 2) < model.predict(3, 2)
    with pytest.raises(ValueError, match="scale of 1 to 5"):
        model.fold_in(sr.Ratings([3], [1], [6]))
