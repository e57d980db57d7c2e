"""What every model promises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import stagerec as sr

EXPORTS = [getattr(sr, name) for name in sr.__all__]
CLASSES = [
    c for c in EXPORTS if isinstance(c, type) and issubclass(c, sr.Model) and c is not sr.Model
]
QUICK = {"n_sweeps": 20, "effort": "fast"}
VARIANTS = [
    sr.GaussianProcess(side="item", factors=sr.BayesianMF(n_sweeps=20)),
    sr.BayesianMF(n_sweeps=20, embedding_rank=0, uneven=False),
    sr.Neighbours(side="user"),
]


def quick(model):
    params = model.get_params(deep=False)
    if "members" in params and "effort" not in params:
        model.set_params(members=[sr.UserAverage(), sr.ItemAverage(), sr.BiasBaseline()])
    return model.set_params(random_state=0, **{k: v for k, v in QUICK.items() if k in params})


MODELS = [quick(model) for model in [cls() for cls in CLASSES] + VARIANTS]
TRAIN, TEST = (
    part.to_frame() for part in sr.random_split(sr.datasets.make_ratings(150, 80, 4000), 0.2)
)


def rmse(model, frame):
    return sr.rmse(frame["rating"], model.predict(frame))


def knows(model, side):
    """Whether a model's predictions depend on that side at all."""
    return np.ptp(model.predict(TEST.assign(**{"item" if side == "user" else "user": 0}))) > 0


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: type(model).__name__)
def fitted(request):
    return clone(request.param).fit(TRAIN)


def test_predictions_are_on_the_scale_and_beat_the_mean(fitted):
    predictions = fitted.predict(TEST["user"], TEST["item"])
    assert predictions.shape == (len(TEST),)
    assert 1 <= predictions.min() <= predictions.max() <= 5
    limit = rmse(sr.Constant().fit(TRAIN), TEST)
    assert rmse(fitted, TEST) < limit - 0.01 or isinstance(fitted, sr.Constant)


def test_unknown_ids_get_a_sensible_prediction(fitted):
    assert abs(fitted.predict(["nobody"], ["nothing"])[0] - TRAIN["rating"].mean()) < 0.5
    spread = TEST["rating"].std()
    assert sr.rmse(TEST["rating"], fitted.predict("nobody", TEST["item"])) < 1.06 * spread
    assert sr.rmse(TEST["rating"], fitted.predict(TEST["user"], "nothing")) < 1.06 * spread


def test_thread_count_row_order_and_id_spelling_change_nothing(fitted):
    shuffled = TRAIN.sample(frac=1, random_state=1).astype({"user": str})
    other = clone(fitted).set_params(n_jobs=3 if fitted.n_jobs == 1 else 1).fit(shuffled)
    assert_array_equal(other.predict(TEST), fitted.predict(TEST))


def test_rescaling_the_ratings_only_rescales_the_predictions(fitted):
    # The paper's angles between ratings depend on where the scale has its zero.
    shift = 0 if isinstance(fitted, sr.InducedBlend | sr.ConvexBlend) else 1
    other = clone(fitted).fit(TRAIN.assign(rating=(TRAIN["rating"] - shift) * 25))
    assert_allclose(other.predict(TEST) / 25 + shift, fitted.predict(TEST), atol=1e-3)


def test_weights_mute_spoiled_ratings(fitted):
    spoiled = np.random.default_rng(0).random(len(TRAIN)) < 0.4
    frame = TRAIN.assign(rating=np.where(spoiled, 1, TRAIN["rating"]))
    weighted = clone(fitted).fit(frame.assign(weight=np.where(spoiled, 0, 3)))
    clean = clone(fitted).fit(TRAIN[~spoiled])
    assert rmse(weighted, TEST) < rmse(clean, TEST) + 0.02


def test_fold_in_nearly_equals_a_refit_and_leaves_the_original(fitted):
    new, asked = TRAIN["user"] % 5 == 0, TEST[TEST["user"] % 5 == 0]
    before = clone(fitted).fit(TRAIN[~new])
    cold = before.predict(TEST)
    for served in (before.fold_in(TRAIN[new]), before.for_visitors(TRAIN[new])):
        # On these few ratings, the gap of a short chain is .02, and varies by .013 with the seed.
        assert rmse(served, asked) < rmse(fitted, asked) + 0.06
        assert rmse(served, asked) < rmse(before, asked) - 0.02 or not knows(fitted, "user")
    assert_array_equal(before.predict(TEST), cold)


def test_folding_in_the_training_ratings_changes_nothing(fitted):
    assert_array_equal(fitted.fold_in(TRAIN).predict(TEST), fitted.predict(TEST))


def test_new_items_fold_in(fitted):
    new, asked = TRAIN["item"] % 5 == 0, TEST[TEST["item"] % 5 == 0]
    before = clone(fitted).fit(TRAIN[~new])
    folded = before.fold_in(TRAIN[new])
    assert rmse(folded, asked) < rmse(fitted, asked) + 0.06
    raters = np.arange(40)
    verdicts = sr.Ratings([*raters] * 2, np.repeat(["loved", "hated"], 40), np.repeat([5, 1], 40))
    loved, hated = (
        before.fold_in(verdicts).predict(raters + 40, k).mean() for k in verdicts.items.labels[::-1]
    )
    assert loved > hated + 1 or not knows(fitted, "item")


def test_a_history_may_hold_unknown_items(fitted):
    history = sr.Ratings(["new"] * 3, [*TRAIN["item"].unique()[:2], "unheard of"], [5, 4, 1])
    for model in (fitted.fold_in(history), fitted.for_visitors(history)):
        top = model.recommend("new", n=5)
        assert len(top) == 5
        assert not set(top["item"]) & set(history.items.labels)


def test_recommendations_agree_with_predictions(fitted):
    user = TRAIN["user"].iloc[0]
    top = fitted.recommend(user, n=7, order="rating")
    unseen = np.setdiff1d(TRAIN["item"], TRAIN.loc[TRAIN["user"] == user, "item"])
    best = np.sort(fitted.predict(user, unseen))[::-1][:7]
    assert_allclose(top["predicted_rating"], best, atol=1e-4)


def test_survives_saving_and_pickling(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    history = TEST.assign(user=TEST["user"] + 100)
    for copy in (sr.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(copy.predict(TEST), fitted.predict(TEST))
        pd.testing.assert_frame_equal(copy.recommend(n=3), fitted.recommend(n=3))
        assert_array_equal(
            copy.fold_in(history).predict(TRAIN), fitted.fold_in(history).predict(TRAIN)
        )


DEGENERATE = {
    "one row": ([1], [1], [3.0]),
    "two rows": ([1, 2], [1, 2], [-1.0, 1.0]),
    "one user": ([1] * 30, range(30), np.arange(30) % 5),
    "one item": (range(30), [1] * 30, np.arange(30) % 5),
    "all equal": (np.arange(60) % 7, np.arange(60) % 11, [4.0] * 60),
    "all zero": (np.arange(60) % 7, np.arange(60) % 11, [0.0] * 60),
    "one rating each": (range(200), np.arange(200) % 9, np.arange(200) % 5),
    "one rated all": ([0] * 40 + list(range(1, 41)), list(range(40)) * 2, np.arange(80) % 5),
    "huge values": (np.arange(60) % 7, np.arange(60) % 11, 1e200 * (np.arange(60) % 5)),
}


@pytest.mark.parametrize("case", DEGENERATE)
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_degenerate_data(model, case):
    users, items, values = map(list, DEGENERATE[case])
    fitted = clone(model).fit(sr.Ratings(users, items, values, timestamps=range(len(users))))
    fitted = fitted.fold_in(sr.Ratings(["new"], items[:1], values[:1]))
    predictions = fitted.predict([*users, "new", "nobody"], [*items, "nothing", items[0]])
    assert min(values) <= predictions.min() <= predictions.max() <= max(values)
    assert len(fitted.recommend("nobody", n=1)) == 1


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_misuse_raises_value_errors(model):
    with pytest.raises(ValueError, match="not fitted"):
        clone(model).predict([1], [1])
    with pytest.raises(ValueError, match="n_jobs"):
        clone(model).set_params(n_jobs=0).fit(TRAIN)
    with pytest.raises(ValueError, match="row"):
        clone(model).fit(TRAIN.assign(rating=np.where(TRAIN.index == 3, np.nan, 1)))
