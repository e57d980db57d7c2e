import numpy as np
import pandas as pd
import pytest

import stagerec as sr
from stagerec.evaluation.comparison import tally

RATINGS = sr.datasets.make_ratings(120, 60, 2500)
LOG = sr.datasets.make_interactions(120, 60, 2000, repeats=0.3)
TRAIN, TEST = sr.time_split(RATINGS)


def rows(result, metric, group="all"):
    return result.table.query("metric == @metric and group == @group").set_index("model")


def predictions(values, test=TEST):
    return test.to_frame()[["user", "item"]].assign(prediction=values)


def test_by_default_ratings_get_the_blend_and_baselines_on_a_time_split():
    result = sr.compare(RATINGS)
    assert next(iter(result.models)) == "StagewiseBlend"
    summary, blend = result.summary(), result.models["StagewiseBlend"]
    assert (summary["rmse"].count(), summary["ndcg"].count()) == (4, 5)
    expected = sr.top_n_metrics(blend, TEST, metrics="all")
    expected["rmse"] = sr.rmse(TEST, blend.predict(TEST))
    assert summary.loc["StagewiseBlend", list(expected)].to_dict() == pytest.approx(expected)
    errors = sr.evaluate(blend, TEST).query("model == 'StagewiseBlend'").set_index("rows")["mae"]
    assert result.summary("cold users").loc["StagewiseBlend", "mae"] == pytest.approx(
        errors["cold user"]
    )


def test_by_default_a_log_gets_the_ranker_and_its_own_history_where_people_return():
    result = sr.compare(LOG.to_frame())
    assert {"StagewiseRanker", "Popularity", "OwnHistory"} <= set(result.models)
    assert "rmse" not in result.summary()
    assert "the latest 20%" in repr(result)


def test_ratings_that_are_all_ones_are_a_log():
    ones = RATINGS.to_frame().assign(rating=1)
    with pytest.raises(ValueError, match="no ratings to predict"):
        sr.compare(sr.Constant(lists=False), ones)


@pytest.mark.parametrize(
    ("options", "target"),
    [({"split": name}, "auto") for name in ("time", "rolling", "last", "last-events")]
    + [({"split": name}, "any") for name in ("random", "per-user", "kfold", "cold-user")]
    + [({"split": sr.random_split}, "any"), ({"split": sr.rolling_splits}, "auto")],
)
def test_models_are_asked_what_the_split_tests(options, target):
    given = sr.ItemNeighbours()
    fitted = sr.compare(given, LOG, **options).models["ItemNeighbours"]
    assert (fitted.target, fitted.repeats) == (target, "auto" if target == "auto" else False)
    assert not hasattr(given, "state_")


def test_a_chosen_target_is_kept_and_tells_two_models_apart():
    result = sr.compare([sr.Popularity(), sr.Popularity(target="next")], LOG, split="random")
    targets = {name: model.target for name, model in result.models.items()}
    assert targets == {"Popularity()": "any", "Popularity(target='next')": "next"}


def test_the_split_suits_the_times():
    frame = LOG.to_frame()
    positions = frame.assign(timestamp=frame.groupby("user").cumcount())
    assert "last basket" in sr.compare(sr.Popularity(), positions).method[0]
    for untimed in (frame.drop(columns="timestamp"), frame.assign(timestamp=7)):
        assert "each user's items" in sr.compare(sr.Popularity(), untimed).method[0]


def test_row_order_does_not_matter():
    frame = LOG.to_frame().drop(columns="timestamp")
    tables = [sr.compare(sr.EASE(), x).table for x in (frame, frame[::-1])]
    pd.testing.assert_frame_equal(*tables)


def test_folds_are_pooled_and_each_user_counts_once():
    model, errors = sr.BiasBaseline(lists=False), []
    result = sr.compare(model, RATINGS, split="kfold", n_splits=3)
    for train, test in sr.kfold_splits(RATINGS, 3):
        errors += list(model.fit(train).predict(test) - test.values)
    assert rows(result, "mae")["value"].item() == pytest.approx(np.abs(errors).mean())
    assert rows(result, "mae")["users"].item() == RATINGS.n_users
    assert set(result.per_user["fold"]) == {0, 1, 2}


def test_head_and_tail_divide_the_relevant_items():
    result = sr.compare(sr.Popularity(target="any", repeats=True), LOG, n=5)
    assert rows(result, "recall", "head items")["value"].item() > 0.3
    assert rows(result, "recall", "tail items")["value"].item() == 0


@pytest.mark.parametrize("buckets", [4000, 200])
def test_intervals_are_paired_and_as_wide_as_theory_says(buckets, monkeypatch):
    monkeypatch.setattr(tally, "MOST_BUCKETS", buckets)
    rng, n = np.random.default_rng(0), 1000
    test = sr.Ratings(np.arange(n).repeat(2), [0, 1] * n, [3] * 2 * n)
    errors, extra = rng.uniform(0, 2, n), rng.uniform(0, 0.02, n)  # the same for a user's two rows
    models = {
        "worse": predictions(3 + (errors + extra).repeat(2), test),
        "better": predictions(3 + errors.repeat(2), test),
    }
    result = sr.compare(models, sr.Ratings([-1, -2], [0, 1], [1, 5]), test=test)
    worse = rows(result, "mae").loc["worse"]
    assert worse["high"] - worse["low"] == pytest.approx(3.92 * errors.std() / n**0.5, rel=0.15)
    width = worse["gap_high"] - worse["gap_low"]
    assert width == pytest.approx(3.92 * extra.std() / n**0.5, rel=0.15)
    assert (worse["leader"], worse["gap"]) == ("better", pytest.approx(extra.mean()))
    assert result.verdict.startswith("better predicts ratings best.")


def test_the_verdict_claims_no_more_than_the_test_shows():
    rng = np.random.default_rng(0)
    models = {name: predictions(3 + rng.normal(0, 0.1, len(TEST))) for name in ("a", "b")}
    assert "cannot tell" in sr.compare(models, TRAIN, test=TEST).verdict
    few = TEST.take(TEST.user_codes < 4)
    assert "Too few users" in sr.compare(models, TRAIN, test=few).verdict


def test_lists_count_alike_from_a_model_a_frame_a_file_and_a_function(tmp_path):
    def make(train):
        return sr.EASE(random_state=0).fit(train).recommend(RATINGS.users.labels, 15)

    lists = make(TRAIN)
    shuffled = lists.sample(frac=1, random_state=0).rename(columns={"user": "user_id"})
    shuffled.assign(rank=shuffled["rank"] - 1).to_csv(tmp_path / "lists.csv", index=False)
    models = {
        "model": sr.EASE(),
        "scores": lists[["user", "item"]].astype(str).assign(score=-lists["rank"])[::-1],
        "file": tmp_path / "lists.csv",
        "function": make,
    }
    summary = sr.compare(models, TRAIN, test=TEST).summary()
    np.testing.assert_allclose(summary, np.tile(summary.loc["model"], (4, 1)))


def test_a_user_without_a_list_scores_zero_and_faults_are_told():
    liked = TEST.to_frame().query("rating >= 4")
    user = np.intersect1d(liked["user"], TRAIN.users.labels)[0]
    items = [liked.query("user == @user")["item"].iloc[0]]
    items.append(TRAIN.to_frame().query("user == @user")["item"].iloc[0])
    lists = pd.DataFrame({"user": user, "item": items, "rank": [1, 2]})
    result = sr.compare({"one": lists}, TRAIN, test=TEST)
    assert result.summary()["hit_rate"].item() == pytest.approx(1 / liked["user"].nunique())
    for note in ("have no list", "shorter than 10", "already had"):
        assert note in repr(result)


LISTS = TEST.to_frame()[["user", "item"]].assign(rank=range(len(TEST)))


def test_lists_that_are_too_good_or_find_nothing_are_questioned():
    assert "Did it see the test?" in repr(sr.compare({"x": LISTS}, TRAIN, test=TEST))
    foreign = TEST.to_frame().eval("item = item + 1000")
    assert "ids may not match" in sr.compare(sr.Popularity(), TRAIN, test=foreign).verdict


@pytest.mark.parametrize(
    ("entrant", "message"),
    [
        (predictions(3.0)[1:], "x: 1 of the .* have no prediction"),
        (predictions(np.nan), "the prediction .*"),
        (pd.concat([predictions(3.0), predictions(4.0)]), "another prediction"),
        (TEST.to_frame(), "the test ratings themselves"),
        (pd.concat([LISTS, LISTS]), "in the user's list already"),
        (LISTS.assign(user=LISTS["user"] + 10**6), "do the ids match"),
        (LISTS.assign(item=LISTS["item"] + 10**6), "do the ids match"),
        (LISTS.drop(columns="rank"), "need a column rank"),
        (LISTS.rename(columns={"rank": "score"}), "name the column prediction"),
        (sr.EASE, "must be a model"),
    ],
)
def test_results_that_cannot_be_measured_are_refused(entrant, message):
    with pytest.raises(ValueError, match=message):
        sr.compare({"x": entrant}, TRAIN, test=TEST)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": {"x": LISTS}}, "same split"),
        ({"test": TEST, "split": "time"}, "not both"),
        ({"split": "latest"}, "split must be"),
        ({"split": "last", "test_size": 0.2}, "whole number"),
        ({"n_splits": 3}, "applies only"),
        ({"split": lambda data: data.to_frame()}, "must return"),
        ({"threshold": 6}, "reaches the threshold"),
        ({"repeats": "yes"}, "repeats must be"),
        ({"data": TRAIN, "test": TEST.to_frame().eval("rating = 20 * rating")}, "training scale"),
        ({"n": 0}, "n must be"),
        ({"data": "ratings.csv"}, "read_ratings"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        sr.compare(**{"models": sr.Popularity(), "data": RATINGS} | options)


def test_a_test_of_new_items_ranks_them_among_themselves():
    events, features = sr.datasets.make_interactions(80, 50, 900), sr.datasets.make_features(80, 50)
    models = {"ranker": sr.StagewiseRanker(), "content": sr.ContentModel()}
    result = sr.compare(models, events, split="cold-item", item_features=features[1], n=3)
    ndcg = result.per_user.groupby("model")["ndcg"].mean()
    assert ndcg["ranker"] > 0.8 * ndcg["content"] > 0.2
    assert "drawn from the new items" in " ".join(result.method)
