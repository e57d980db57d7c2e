import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import stagerec as sr

TRAIN, TEST = (part.to_frame() for part in sr.random_split(sr.datasets.make_ratings(150, 80, 4000)))


def surprise_member():
    return sr.adapters.SurpriseMember(pytest.importorskip("surprise").SVD(8, random_state=0))


@pytest.fixture(params=[surprise_member, lambda: sr.adapters.SklearnMember(Ridge())])
def member(request):
    return request.param()


def test_it_is_blended_and_served(member, tmp_path):
    model = sr.StagewiseBlend([member, sr.Constant()], random_state=0).fit(TRAIN)
    assert model.score(TEST) > sr.BiasBaseline().fit(TRAIN).score(TEST) - 0.02
    visit = sr.Ratings(["fan"] * 8 + ["foe"] * 8, [*range(8)] * 2, [5] * 8 + [1] * 8)
    for served in (model.for_visitors(visit), model.fold_in(visit)):
        assert served.predict("fan", 20) > served.predict("foe", 20) + 1
        assert len(served.recommend("fan")) == 10
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(TEST), model.predict(TEST))
    with pytest.raises(ValueError, match=r"cannot save .* pickle"):
        model.save(tmp_path / "model")


def test_a_new_item_follows_its_ratings(member):
    new = sr.Ratings([*range(20)] * 2, ["good"] * 20 + ["bad"] * 20, [5] * 20 + [1] * 20)
    model = member.set_params(lists=False).fit(TRAIN).fold_in(new)
    assert model.predict(50, "good") > model.predict(50, "bad") + 1


def test_surprise_predicts_as_it_does_alone():
    surprise = pytest.importorskip("surprise")
    columns = TRAIN[["user", "item", "rating"]]
    data = surprise.Dataset.load_from_df(columns, surprise.Reader()).build_full_trainset()
    alone = surprise.SlopeOne().fit(data)
    expected = [alone.predict(u, i).est for u, i in zip(TEST["user"], TEST["item"], strict=True)]
    found = sr.adapters.SurpriseMember(surprise.SlopeOne()).fit(TRAIN).predict(TEST)
    assert np.mean(np.abs(found - expected) < 1e-4) > 0.99
