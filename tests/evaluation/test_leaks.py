import pandas as pd
import pytest

import stagerec as sr

RATINGS = sr.datasets.make_ratings(60, 40, 1000)
PURCHASES = sr.datasets.make_interactions(60, 40, 900, repeats=0.3)
LEAK = "test rows are training rows too"


def untimed(data):
    return data.to_frame().drop(columns="timestamp")


@pytest.mark.parametrize("measure", [sr.evaluate, sr.top_n_metrics, sr.ndcg])
@pytest.mark.parametrize("form", [sr.Ratings.to_frame, untimed])
def test_one_training_rating_in_the_test_is_refused(measure, form):
    train, test = sr.random_split(RATINGS)
    leaky = pd.concat([form(test), form(train[:1])])
    with pytest.raises(ValueError, match=f"1 of the 201 {LEAK}"):
        measure(sr.BiasBaseline().fit(train), leaky.astype({"user": str}))


def test_folded_ratings_and_a_comparison_are_checked_too():
    train, test = sr.random_split(RATINGS)
    with pytest.raises(ValueError, match=LEAK):
        sr.evaluate(sr.BiasBaseline(lists=False).fit(train).fold_in(untimed(test)), test)
    with pytest.raises(ValueError, match=LEAK):
        sr.compare(sr.Constant(lists=False), RATINGS, test=test)


def test_a_later_or_a_changed_rating_of_a_pair_is_a_new_row():
    model = sr.Constant().fit(sr.Ratings(["a", "b"], ["x", "y"], [1, 5], [10, 10]))
    assert sr.evaluate(model, sr.Ratings(["a"], ["x"], [1], [11]))["mae"][0] == 2
    assert sr.evaluate(model, sr.Ratings(["a"], ["x"], [3]))["mae"][0] == 0


@pytest.mark.parametrize("form", [sr.Interactions.to_frame, untimed])
def test_repeats_are_measured_where_they_are_the_task_but_training_events_are_not(form):
    train, test = map(form, sr.last_split(PURCHASES, 3))
    assert len(test.merge(train, on=["user", "item"]))
    assert sr.top_n_metrics(sr.OwnHistory().fit(train), test)["recall"] > 0.2
    with pytest.raises(ValueError, match=LEAK):
        sr.top_n_metrics(sr.OwnHistory().fit(form(PURCHASES)), test)


def test_a_known_pair_without_a_time_is_refused_where_nobody_returns():
    train, test = map(untimed, sr.random_split(sr.datasets.make_interactions(60, 40, 700)))
    with pytest.raises(ValueError, match=f"1 of the .* {LEAK}"):
        sr.top_n_metrics(sr.Popularity().fit(train), pd.concat([test, train[:1]]))


def test_a_training_event_is_known_whatever_the_case_of_its_kind():
    train = sr.datasets.make_interactions(60, 40, 900, kinds=True).to_frame()
    (kind,) = set(train) & {"kind", "event"}
    test = train.head(200).assign(**{kind: train[kind].str.upper()})
    with pytest.raises(ValueError, match="train"):
        sr.top_n_metrics(sr.Popularity(repeats=True).fit(train), test)
