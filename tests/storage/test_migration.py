"""Files that the release wrote in format 1; see write_version_1_fixtures.py."""

import json
from pathlib import Path

import custom_members
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import stagerec as sr
from stagerec.blend.base import Blend
from stagerec.core import registry

FOLDER = Path(__file__).parents[1] / "fixtures" / "version-1"
NAMES = sorted({path.stem for path in FOLDER.iterdir()} - {"every-kind"})
USERS, ITEMS = [0, 1, 2, 3, "new", 4, "new", "late", 6], [5, 4, 3, 2, 1, "new", "new", 8, "late"]


def opened(name):
    return sr.load(FOLDER / f"{name}.stagerec"), json.loads((FOLDER / f"{name}.json").read_text())


@pytest.fixture(autouse=True)
def only_the_upgraded_member(monkeypatch):
    """Other tests define classes of the same name."""
    monkeypatch.setattr(registry, "custom_classes", lambda: [custom_members.ShiftedItemMean])


@pytest.mark.parametrize("name", NAMES)
def test_a_file_answers_as_it_did(name):
    model, answers = opened(name)
    assert_allclose(model.predict(USERS, ITEMS), answers["predictions"], atol=1e-3)
    assert_allclose(model.predict(USERS, ITEMS, 1.62e9), answers["timed"], atol=1e-3)
    visitor = model.for_visitors(sr.Ratings(["new"] * 2, [0, 7], [5, 1]))
    assert_allclose(visitor.predict("new", ITEMS), answers["visitor"], atol=1e-3)
    if isinstance(model, Blend):
        high = model.predict_interval(USERS, ITEMS, level=0.5)["high"]
        assert_allclose(high, answers["high"], atol=1e-3)
        with pytest.raises(ValueError, match="fit it again"):
            model.predict_proba(USERS, ITEMS)
        assert model.describe() == answers["description"]
        assert model.explain(0, 5)["contribution"].sum() == pytest.approx(model.predict(0, 5)[0])


@pytest.mark.parametrize("name", [name for name in NAMES if name != "visitors"])
def test_it_recommends_folds_in_and_saves_in_todays_format(name, tmp_path):
    model, _ = opened(name)
    folded = model.fold_in(sr.Ratings(["fan", "fan", "foe", "foe"], [0, "x", 0, 1], [5, 5, 1, 1]))
    assert len(folded.recommend("fan", 5)) == 5
    assert "x" in folded.recommend("foe", 99)["item"].tolist()
    if name not in ("Constant", "ItemAverage", "SingleBest"):
        assert folded.predict("fan", 2) > folded.predict("foe", 2)
    folded.save(tmp_path / "model")
    assert_array_equal(
        sr.load(tmp_path / "model").predict(USERS, ITEMS), folded.predict(USERS, ITEMS)
    )


@pytest.mark.parametrize("name", ["typed-names", "kept-ids", "saved-index"])
def test_it_takes_the_features_that_it_was_fitted_to(name):
    model, _ = opened(name)
    if name == "kept-ids":
        table = sr.datasets.make_features(24, 16)[1].assign(item=range(16))
    else:
        table = sr.read_features(FOLDER / f"{name}.csv")
    before = model.fitted_state().data.item_features.copy()
    if name == "saved-index":
        before[:, 0] = 0  # the row numbers, which are no longer read, count as unknown
    assert_array_equal(model.fold_in(item_features=table).fitted_state().data.item_features, before)


def test_its_lists_place_items_by_their_features(tmp_path):
    opened("two-genres")[0].save(tmp_path / "model")
    later = pd.DataFrame({"item": ["a", "b"], "genre": ["even", "odd"]})
    model = sr.load(tmp_path / "model").fold_in(item_features=later)
    for cold in ([40, 41], ["a", "b"]):
        assert model.recommend(range(60), 1, candidates=cold)["item"].tolist() == cold * 30


def test_a_user_who_is_encoded_again_is_served_as_a_visitor_would_be():
    model, history = opened("folded")[0], sr.Ratings(["fan"] * 2, [0, 7], [5, 1])
    updated = model.fold_in(history)
    expected = model.for_visitors(history).predict("fan", ITEMS)
    assert_allclose(updated.predict("fan", ITEMS), expected, atol=1e-3)
    assert_allclose(updated.predict(USERS, ITEMS), model.predict(USERS, ITEMS), atol=1e-3)
    assert np.isfinite(updated.forget(users=[1], items=[7]).predict(USERS, ITEMS)).all()


def test_a_file_of_visitors_learns_no_lists_from_their_few_ratings():
    model, _ = opened("visitors")
    pd.testing.assert_frame_equal(model.recommend("late"), model.recommend("late", order="rating"))


def test_a_blend_of_every_kind_of_model():
    model, answers = opened("every-kind")
    users, items = USERS[:7], ITEMS[:7]
    assert_allclose(model.predict(users, items), answers["predictions"], atol=1e-3)
    assert_allclose(model.predict(users, items, 1.62e9), answers["timed"], atol=1e-3)
    assert np.array_equal(
        model.members_[-2].predict(users, items), model.predict_members(users, items)["BayesianMF"]
    )


def test_a_custom_member_must_be_defined_once(monkeypatch):
    twin = type("ShiftedItemMean", (sr.Model,), {"__module__": "elsewhere"})
    for defined, message in [
        ([], "define or import"),
        ([twin, custom_members.ShiftedItemMean], "all define"),
    ]:
        monkeypatch.setattr(registry, "custom_classes", defined.copy)
        with pytest.raises(ValueError, match=message):
            opened("custom")
