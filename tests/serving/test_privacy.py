"""`forget` and `export`."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone

import stagerec as sr
from stagerec.core.rows import USER, Rows

FRAME = sr.datasets.make_ratings(150, 80, 4500).to_frame()
FRAME = FRAME.assign(
    user="user-" + FRAME["user"].astype(str) + "!", item="item-" + FRAME["item"].astype(str) + "!"
)
USERS, ITEMS = (
    table.rename(index=f"{side}-{{}}!".format).assign(
        secret=np.random.default_rng(0).random(len(table))
    )
    for side, table in zip(["user", "item"], sr.datasets.make_features(150, 80), strict=True)
)
VISIT = {"ann": {"item-1!": 5, "item-2!": 2, "item-9!": None}}
FACTORS = sr.BayesianMF(4, 10)
NOSY = [sr.Neighbours(), sr.Neighbours("user"), sr.SlopeOne()]
NOSY += [sr.GaussianProcess(side, FACTORS) for side in ("user", "item")]
MODELS = {
    "default": sr.StagewiseBlend(effort="fast", random_state=0),
    "nosy": sr.StagewiseBlend(NOSY, "fast", random_state=0),
    "ranker": sr.StagewiseRanker(effort="fast", random_state=0),
    "paper": sr.InducedBlend([sr.UserAverage(), sr.ItemAverage()], start="zero", random_state=0),
}


@pytest.fixture(scope="module")
def models():
    return {name: model.fit(FRAME, USERS, ITEMS) for name, model in MODELS.items()}


def saved(write, folder):
    write(folder / "file")
    return (folder / "file").read_bytes()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("side", ["user", "item"])
def test_no_id_event_or_feature_row_remains(models, name, side, tmp_path):
    model, index = models[name], ["user", "item"].index(side)
    gone = [f"{side}-{k}!" for k in (3, 40, 7)]
    codes = model.state_.schema.encode(index, gone)
    times = FRAME.loc[FRAME[side].isin(gone), "timestamp"].to_numpy()
    times = times[~np.isin(times, FRAME.loc[~FRAME[side].isin(gone), "timestamp"])]
    secrets = [x.encode() for x in gone] + [t.tobytes() for t in times]
    secrets += [row.tobytes() for row in model.state_.data.features(index)[codes] if len(row)]
    before = saved(model.save, tmp_path)
    assert all(secret in before for secret in secrets)

    forgetful = model.forget(**{f"{side}s": gone[:2]}).forget(**{f"{side}s": gone[2]})
    after = saved(forgetful.save, tmp_path)
    assert [secret for secret in secrets if secret in after] == []
    state = sr.load(tmp_path / "file").state_
    assert not state.data.content(index).take(codes).counts.any()
    for part in state.parts():
        for column in part.table(index, state.users).columns.values():
            if not isinstance(column, Rows):
                assert_array_equal(column[codes], column[[0] * 3])
        if "ranking" not in type(part).__module__:  # where sparse columns are of the other side
            for column in part.table(1 - index, state.users).columns.values():
                assert not (isinstance(column, Rows) and np.isin(column.indices, codes).any())
    assert not forgetful.recommend(n=99)[side].isin(gone).any()
    assert saved(model.save, tmp_path) == before


def test_the_others_keep_their_lists_and_a_forgotten_user_may_return(models):
    model = models["default"]
    forgetful, others = model.forget(users="user-3!"), ["user-2!", "user-30!", "user-99!"]
    assert_frame_equal(forgetful.recommend(others), model.recommend(others), atol=0.01)
    assert_array_equal(
        forgetful.predict("user-3!", ITEMS.index), forgetful.predict("x", ITEMS.index)
    )
    again = sr.Ratings(["user-3!", "new"], ["item-1!"] * 2, [5, 5])
    returned = forgetful.forget(items="item-4!").fold_in(again)
    assert_allclose(returned.predict("user-3!", ITEMS.index), returned.predict("new", ITEMS.index))
    assert (
        returned.recommend(n=1, include_seen=True)["user"].nunique() == FRAME["user"].nunique() + 1
    )


@pytest.mark.parametrize("name", ["default", "nosy", "ranker"])
def test_a_serving_file_holds_no_user_and_serves_visitors(models, name, tmp_path):
    model = models[name]
    content = saved(model.export, tmp_path)
    assert not re.search(rb"user-\d", content)
    assert sum(time.tobytes() in content for time in FRAME["timestamp"].to_numpy()[::9]) == 0
    served = sr.load(tmp_path / "file")
    n_users = model.state_.schema.shape[USER]
    for part in served.state_.parts():
        assert served.state_.users[part].has_rows(1)
        assert not any(
            isinstance(c, np.ndarray) and c.flags.writeable for c in part.items.columns.values()
        )
    assert b'"shape":[%d' % n_users not in content
    found, expected = (m.for_visitors(VISIT).recommend("ann", 20) for m in (served, model))
    if name == "nosy":  # simpler members stand in for those that are made of users' ratings
        assert len(set(found["item"]) & set(expected["item"])) >= 16
    else:
        assert_frame_equal(found, expected, rtol=1e-3)  # the embedding is in half precision
    if name == "default":
        found, expected = (
            m.for_visitors(VISIT).predict("ann", ITEMS.index) for m in (served, model)
        )
        assert_allclose(found, expected, atol=0.02)
    assert all(served.for_visitors(VISIT).recommend(n=1, reasons=1)["because"])
    assert_frame_equal(served.similar_items("item-1!"), model.similar_items("item-1!"))
    with pytest.raises(ValueError, match="serving file"):
        served.fold_in(FRAME[:1])


def test_a_serving_file_takes_no_user_for_a_stranger(models, tmp_path):
    models["default"].export(tmp_path / "file")
    served = sr.load(tmp_path / "file")
    for call in (served.recommend, served.user_vectors):
        with pytest.raises(ValueError, match="holds no users"):
            call("user-3!")
    for name in ("reasons", "predict", "predict_interval", "predict_proba", "explain"):
        with pytest.raises(ValueError, match="holds no users"):
            getattr(served, name)("user-3!", "item-1!")
    assert len(served.for_visitors(FRAME[:0]).recommend("a stranger")) == 10


@pytest.mark.parametrize("name", ["default", "nosy", "ranker"])
def test_an_item_that_only_a_forgotten_user_had_picked_is_a_new_item(name):
    lone = FRAME[:1].assign(user="user-3!", item="rare", rating=5)
    features = pd.concat([ITEMS, ITEMS[:1].set_axis(["rare"])])
    model = clone(MODELS[name]).fit(pd.concat([FRAME, lone]), None, features)
    state = model.forget(users="user-3!").fold_in(None, None, ITEMS[:1].set_axis(["new"])).state_
    rare, new = state.schema.encode(1, ["rare", "new"])
    for part in state.parts():
        for column in part.items.columns.values():
            if not isinstance(column, Rows):
                assert_allclose(column[rare], column[new], atol=1e-5)


def test_what_cannot_do_without_its_users_is_not_exported(models, tmp_path):
    class Raters(sr.Predictor):
        def encode_items(self, audiences, users):
            return sr.Table(raters=audiences.ratings)

        def predict(self, users, pairs):
            return np.zeros(len(pairs))

    class Member(sr.Model):
        def learn(self, context):
            return context.encode_items(Raters())

    for model in (models["paper"], Member(lists=False).fit(FRAME)):
        with pytest.raises(ValueError, match="cannot export"):
            model.export(tmp_path / "file")
