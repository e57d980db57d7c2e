"""The member contract, from the side of someone who writes a member."""

import sys
import types

import numpy as np
import pytest
from custom_members import ShiftedItemMean, ShiftedMeans
from numpy.testing import assert_allclose

import stagerec as sr

RATINGS = sr.datasets.make_ratings(60, 40, 900)
FRAME = RATINGS.to_frame()


def member(learn):
    return type("Member", (sr.Model,), {"learn": lambda _, context: learn(context)})()


def test_training_users_folded_users_and_visitors_get_the_same_predictions():
    model, twin = ShiftedItemMean().fit(RATINGS), FRAME[FRAME["user"] == 7].assign(user="twin")
    expected = model.predict(7, range(40))
    assert np.abs(expected - model.predict(0, range(40))).min() > 0.01
    assert_allclose(model.for_visitors(twin).predict("twin", range(40)), expected)
    assert_allclose(model.fold_in(twin).predict("twin", range(40)), expected)


@pytest.mark.parametrize("in_a_blend", [False, True])
def test_user_state_kept_anywhere_else_is_refused(in_a_blend):
    class Hoarder(sr.Predictor):
        means: np.ndarray = sr.stored("means")

        def predict(self, users, pairs):
            return self.means[pairs.users]

    def learn(context):
        ratings = context.data.ratings()
        return Hoarder(ratings.sums(ratings.values) / (ratings.sums() + 1))

    with pytest.raises(ValueError, match="keeps what it knows of users outside their states"):
        (sr.StagewiseBlend([member(learn)]) if in_a_blend else member(learn)).fit(RATINGS)


def test_state_that_cannot_be_brought_up_to_date_is_an_error():
    class Frozen(sr.Predictor):
        def predict(self, users, pairs):
            return users[self]["level"][pairs.users] + self.items["level"][pairs.items]

    def learn(context):
        n_users, n_items = context.data.shape
        part = Frozen(items=sr.Table(level=np.zeros(n_items)))
        context.users[part] = sr.Table(level=np.zeros(n_users))
        return part

    model = member(learn).fit(RATINGS, item_features=sr.datasets.make_features(60, 40)[1])
    with pytest.raises(ValueError, match=r"Frozen.encode_users does not give \['level'\]"):
        model.for_visitors(FRAME[:3])
    with pytest.raises(ValueError, match=r"Frozen.encode_items does not give \['level'\]"):
        model.fold_in(item_features=sr.datasets.make_features(60, 45)[1])


def test_a_table_of_the_wrong_size_and_an_undeclared_field_are_refused():
    class Short(ShiftedMeans):
        def encode_users(self, histories, users):
            return sr.Table(mean=np.zeros(3))

    with pytest.raises(ValueError, match="one row for each user"):
        member(lambda context: context.encode_items(Short(1.0))).fit(RATINGS)
    with pytest.raises(ValueError, match=r"must be declared with stored\(\)"):
        type("Plain", (sr.Predictor,), {"__annotations__": {"size": int}})


def test_a_member_is_refused_the_data_that_it_says_it_cannot_use():
    class Timely(ShiftedItemMean):
        def needs(self):
            return ("ratings", "times")

    with pytest.raises(ValueError, match="Timely needs times"):
        Timely().fit(FRAME.drop(columns="timestamp"))
    with pytest.raises(ValueError, match=r"needs ratings.*StagewiseRanker"):
        sr.StagewiseBlend().fit(sr.Interactions(FRAME["user"], FRAME["item"]))


def test_a_member_of_the_old_contract_is_told_how_to_upgrade():
    class Old(sr.Model):
        def _predict(self, pairs):
            return np.zeros(len(pairs))

    with pytest.raises(NotImplementedError, match="CHANGELOG"):
        Old().fit(RATINGS)


SOURCE = """
import numpy as np, stagerec as sr
class Level(sr.Predictor{part}):
    def predict(self, users, pairs): return np.full(len(pairs), {level})
class Member(sr.Model{model}):
    def learn(self, context): return Level()
"""


def define(module, level, name=None):
    names = dict.fromkeys(["part", "model"], "")
    if name:
        names = {key: f", saved_as='{name}-{key}'" for key in names}
    sys.modules[module] = defined = types.ModuleType(module)
    exec(SOURCE.format(level=level, **names), vars(defined))
    return defined.Member


def test_members_of_one_name_in_two_modules_load_as_themselves(tmp_path):
    kinds = [define("team_a", -1.0), define("team_b", 1.0)]
    for kind in kinds:
        model = kind(lists=False).fit(RATINGS)
        model.save(tmp_path / "model")
        loaded = sr.load(tmp_path / "model")
        assert type(loaded) is kind
        assert loaded.predict(0, 0) == model.predict(0, 0)


def test_a_chosen_name_survives_a_move_and_may_not_be_claimed_twice(tmp_path, monkeypatch):
    from stagerec.core import registry

    define("before", 1.0, "mine")(lists=False).fit(RATINGS).save(tmp_path / "model")
    for name in ("custom:mine-part", "custom:mine-model"):
        monkeypatch.delitem(registry._classes, name)
    with pytest.raises(ValueError, match="define or import it first"):
        sr.load(tmp_path / "model")
    moved = define("after", 1.0, "mine")
    assert type(sr.load(tmp_path / "model")) is moved
    define("rival", -1.0, "mine")
    with pytest.raises(ValueError, match=r"\['after', 'rival'\] all define"):
        sr.load(tmp_path / "model")
