from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import stagerec as sr
from stagerec.core.rows import ITEM
from stagerec.members.rating.hybrid.constants import STRENGTHS

LOSSES = list(STRENGTHS)
TRAIN, TEST = (part.to_frame() for part in sr.random_split(sr.datasets.make_ratings(150, 80, 6000)))


def fit(ratings=TRAIN, *features, **params):
    params = {"rank": 8, "n_rounds": 4, "random_state": 0, "n_jobs": 1, "lists": False} | params
    return sr.HybridMF(**params).fit(ratings, *features)


@cache
def fitted(loss):
    return fit(loss=loss)


def rmse(model, test=TEST):
    return np.sqrt(np.mean((model.predict(test) - test["rating"]) ** 2))


def described_ratings():
    """Ratings that follow an item's size, and a match between user and item groups."""
    rng = np.random.default_rng(0)
    users = pd.DataFrame({"group": rng.choice(["a", "b"], 200)}).rename_axis("id")
    items = pd.DataFrame({"group": rng.choice(["a", "b"], 150), "size": rng.standard_normal(150)})
    user, item = np.divmod(rng.choice(200 * 150, 5000, replace=False), 150)
    match = users["group"].to_numpy()[user] == items["group"].to_numpy()[item]
    rating = 2.5 + match + 0.4 * items["size"].to_numpy()[item] + rng.normal(0, 0.4, 5000)
    ratings = pd.DataFrame({"user": user, "item": item, "rating": rating})
    return ratings, users, items.rename_axis("id")


def noise_table(n, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.standard_normal((n, 12))).rename_axis("id")
    return table.assign(kind=rng.choice(list("abcdef"), n), title=[f"no. {k}" for k in range(n)])


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_ranks_and_predicts_better_than_item_means(loss):
    baseline = sr.ItemAverage(damping=5).fit(TRAIN)
    assert sr.ndcg(fitted(loss), TEST) > sr.ndcg(baseline, TEST)
    assert rmse(fitted(loss)) < rmse(baseline) - 0.03


@pytest.mark.parametrize("loss", ["soft_margin", "logistic", "ordinal", "ndcg"])
def test_calibration_keeps_each_users_order_without_ties(loss):
    model, codes = fitted(loss), np.arange(1, 81)
    state = model.state_
    scores = state.users[state.predictor]["factors"] @ state.predictor.items["factors"][codes].T
    for user in range(1, 151, 7):
        predicted = model.predict(state.schema.decode(0, user), state.schema.decode(ITEM, codes))
        assert (np.diff(predicted[np.argsort(scores[user])]) > 0).all()
        assert 1 < predicted.min() < predicted.max() < 5


@pytest.mark.parametrize("loss", LOSSES)
def test_fold_in_reproduces_a_user_and_learns_an_item(loss, tmp_path):
    fitted(loss).save(tmp_path / "model")
    model, items = sr.load(tmp_path / "model"), np.arange(80)
    twin = TRAIN[TRAIN["user"] == 3].assign(user=999)
    expected = fitted(loss).predict(3, items)
    assert_allclose(model.for_visitors(twin).predict(999, items), expected, atol=1e-3)

    raters = np.arange(60)
    new = pd.DataFrame({"user": [*raters, *raters], "item": np.repeat([500, 501], 60)})
    grown = model.fold_in(new.assign(rating=np.repeat([5, 1], 60)))
    loved, unknown, hated = (grown.predict(np.arange(60, 150), k).mean() for k in (500, 502, 501))
    assert loved > unknown + 0.2 > hated + 0.4


@pytest.mark.parametrize("loss", ["logistic", "ordinal"])
def test_threads_and_row_order_change_nothing(loss):
    ratings = sr.datasets.make_ratings(1200, 100, 20_000).to_frame()  # several ranges of rows
    one = fit(ratings, loss=loss, n_rounds=1)
    two = fit(ratings[::-1], loss=loss, n_rounds=1, n_jobs=2)
    assert_array_equal(one.predict(ratings), two.predict(ratings))


@pytest.mark.parametrize("loss", LOSSES)
def test_ratings_of_weight_zero_are_ignored(loss):
    spoiled = np.random.default_rng(0).random(len(TRAIN)) < 0.3
    weighted = TRAIN.assign(weight=1.0 - spoiled)
    flipped = weighted.assign(rating=np.where(spoiled, 6 - TRAIN["rating"], TRAIN["rating"]))
    one, two = (fit(ratings, loss=loss, n_rounds=1) for ratings in (weighted, flipped))
    assert_allclose(one.predict(TEST), two.predict(TEST), atol=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", ["frobenius", "l1"])
def test_degenerate_ratings_give_predictions_on_the_scale(loss, penalty):
    for rows in ([(0, 0, 4)], [(0, 0, 0), (1, 0, 0), (1, 1, 0)], [(0, 0, -7), (1, 1, 900)]):
        frame = pd.DataFrame(rows, columns=["user", "item", "rating"])
        model = fit(frame, loss=loss, penalty=penalty, n_rounds=1)
        assert np.isfinite(model.predict_scores([0, 1, 9], [1, 9, 0])).all()
        assert abs(model.predict(9, 9)[0] - frame["rating"].mean()) <= np.ptp(frame["rating"]) / 4


@pytest.mark.parametrize(("factor", "shift"), [(25, -25), (1, -3)])
def test_ndcg_loss_is_the_same_on_other_scales(factor, shift):
    model = fit(TRAIN.assign(rating=TRAIN["rating"] * factor + shift), loss="ndcg")
    assert abs((model.predict(TEST) - shift) / factor - fitted("ndcg").predict(TEST)).mean() < 0.03


def test_a_custom_loss_matches_the_built_in_one():
    def logistic(scores, ratings, weights):
        signs = np.where(ratings >= 0, 1, -1)
        slopes = -signs * weights / (1 + np.exp(signs * scores))
        return weights @ np.logaddexp(0, -signs * scores), slopes

    settings = {"regularization": 0.65, "graph_regularization": 16, "n_rounds": 2}
    custom, built_in = (fit(loss=loss, **settings).predict(TEST) for loss in (logistic, "logistic"))
    assert abs(custom - built_in).mean() < 0.02


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("hinge", "loss must be a function or one of"),
        (lambda f, y, w: 1.0, r"must return \(value, gradient\)"),
        (lambda f, y, w: (1.0, f[:1]), "one slope per score"),
        (lambda f, y, w: (np.nan, f), "not finite"),
    ],
)
def test_a_bad_loss_is_refused(loss, message):
    with pytest.raises(ValueError, match=message):
        fit(loss=loss)


def test_the_threshold_decides_which_ratings_are_positive():
    ratings = pd.DataFrame({"user": np.arange(300) // 3, "item": np.arange(300) % 3})
    ratings["rating"] = np.array([1, 4, 5])[ratings["item"]]
    for threshold, nearer in ((4, 2), (5, 0)):
        scores = fit(ratings, loss="logistic", threshold=threshold).predict(0, [0, 1, 2])
        assert abs(scores[1] - scores[nearer]) < abs(scores[1] - scores[2 - nearer]) / 4
    with pytest.raises(ValueError, match="threshold"):
        fit(ratings, loss="logistic", threshold=6)


def test_the_l1_penalty_makes_factors_sparse():
    model = fit(penalty="l1")
    assert 0.2 < np.mean(model.state_.predictor.items["factors"][1:, :8] == 0) < 0.95
    assert rmse(model) < rmse(sr.BiasBaseline().fit(TRAIN))


def test_the_graph_kernel_learns_tastes_from_what_was_rated():
    rng = np.random.default_rng(0)
    user, item = np.divmod(np.arange(600 * 40), 40)
    liked = user % 2 == item % 2
    ratings = pd.DataFrame({"user": user, "item": item, "rating": 2.0 + 2 * liked})
    ratings = ratings[rng.random(len(user)) < np.where(liked, 0.5, 0.15)]
    silent = pd.DataFrame({"user": 999, "item": np.arange(0, 20, 2), "rating": 3.55})

    def lead(**params):
        predicted = fit(ratings, **params).for_visitors(silent).predict(999, np.arange(20, 40))
        return predicted[::2].mean() - predicted[1::2].mean()

    assert lead() > lead(graph_kernel=False) + 0.3


@pytest.mark.parametrize("loss", ["squared", "ordinal"])
@pytest.mark.parametrize("cold", ["user", "item"])
def test_features_predict_cold_rows_also_when_they_arrive_later(loss, cold):
    ratings, *tables = described_ratings()
    train, test = ratings[ratings[cold] % 5 > 0], ratings[ratings[cold] % 5 == 0]
    model = fit(train, *tables, loss=loss)
    assert rmse(model, test) < rmse(fit(train, loss=loss), test) - 0.12
    side = ("user", "item").index(cold)
    later = {f"{cold}_features": tables[side].rename(lambda k: k + 1000)}
    renamed = test.assign(**{cold: test[cold] + 1000})
    assert_allclose(model.fold_in(**later).predict(renamed), model.predict(test), atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_useless_features_cost_nothing(seed):
    model = fit(TRAIN, noise_table(150, seed), noise_table(80, seed + 10))
    assert abs(rmse(model) - rmse(fitted("squared"))) < 1e-3


@pytest.mark.parametrize(("loss", "target"), [("ordinal", 0.725), ("squared", 0.701)])
def test_weak_generalization_on_movielens(real_data, loss, target):
    ratings = sr.read_ratings(real_data / "ml-100k" / "u.data")
    table = sr.weak_generalization(sr.HybridMF(loss=loss, random_state=0), ratings, 50, n_draws=3)
    assert table["model"].mean() >= target


@pytest.mark.parametrize(
    "params", [{"row_weight": "equal"}, {"row_weight": "pairs"}, {"adaptivity": 0}]
)
def test_the_default_regularization_follows_the_other_settings(params):
    assert rmse(fit(loss="ordinal", **params)) < rmse(fitted("ordinal")) + 0.03
