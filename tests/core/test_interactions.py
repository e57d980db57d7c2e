import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import stagerec as sr
from stagerec.core.checks import NoRatingsError
from stagerec.core.inputs.interactions import as_interactions
from stagerec.core.inputs.ratings import as_ratings

LOG = {
    "visitorid": ["b", "a", "b"],
    "itemid": [7, 8, 7],
    "event_time": [2, 0, 1],
    "event_type": ["view", "buy", "cart"],
    "Quantity": [None, -2, 3],
    "stars": [None, 4, None],
}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_a_log_keeps_repeats_returns_and_unrated_rows(make):
    events = as_interactions(make(LOG))
    assert repr(events) == "<3 interactions of 2 items by 2 users>"
    assert (events.user_codes.tolist(), events.item_codes.tolist()) == ([1, 0, 1], [0, 1, 0])
    assert events.kinds.labels.tolist() == ["buy", "cart", "view"]
    assert events.kind_codes.tolist() == [2, 0, 1]
    assert (events.timestamps.tolist(), events.counts.tolist()) == ([2, 0, 1], [1, -2, 3])
    np.testing.assert_array_equal(events.ratings, [np.nan, 4, np.nan])
    assert as_ratings(events).to_frame().to_numpy().tolist() == [["a", 8, 4, 0]]


def test_two_columns_are_enough():
    events = sr.Interactions([1, 1], [2, 2])
    assert events.to_frame().to_dict("list") == {"user": [1, 1], "item": [2, 2]}
    for name in ("timestamps", "ratings", "kinds", "kind_codes", "counts", "weights", "scale"):
        assert getattr(events, name) is None


def test_a_weight_column_of_a_log_holds_counts_and_weights_survive_a_frame():
    plays = pd.DataFrame({"userID": [1, 2], "artistID": [5, 5], "weight": [900, 4]})
    assert as_interactions(plays).counts.tolist() == [900, 4]
    again = as_interactions(sr.Interactions([1, 2], [5, 5], weights=[2, 3]).to_frame())
    assert (again.weights.tolist(), again.counts) == ([2, 3], None)


def test_stored_values_are_counts():
    events = as_interactions(sparse.csr_array(([0.0, 4.0], ([0, 2], [1, 5]))))
    assert events.to_frame().to_dict("list") == {"user": [0, 2], "item": [1, 5], "count": [0, 4]}


def test_ratings_are_not_copied():
    ratings = sr.Ratings([1, 2], [3, 4], [5, 1], [10, 20], [1, 2], scale=(1, 5))
    events = as_interactions(ratings)
    assert events.ratings is ratings.values
    for name in ("users", "items", "user_codes", "item_codes", "timestamps", "weights", "scale"):
        assert getattr(events, name) is getattr(ratings, name)


def test_taken_rows_equal_a_log_of_those_rows():
    taken = as_interactions(pd.DataFrame(LOG))[[2, 0, 0]]
    fresh = as_interactions(pd.DataFrame(LOG).iloc[[2, 0, 0]])
    pd.testing.assert_frame_equal(taken.to_frame(), fresh.to_frame())
    assert (taken.n_users, taken.kind_codes.tolist()) == (1, [0, 1, 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ratings": [None, "good"]}, "row 1: the rating 'good'"),
        ({"ratings": [None, 9], "scale": (1, 5)}, "row 1: the rating 9.0 is outside"),
        ({"counts": [1, np.inf]}, "row 1: the count inf"),
        ({"kinds": ["buy", None]}, "row 1: the kind of event is missing"),
        ({"counts": [1]}, "differ in length"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        sr.Interactions([1, 2], [5, 5], **change)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 5\n1 5\n", {}),
        ("1,5,1700000000\n1,5,1700000001\n", {"timestamp": [1700000000, 1700000001]}),
        ("1,5,view\n1,5,buy\n", {"event": ["view", "buy"]}),
        ("user,item,timestamp\n1,5,45000\n1,5,45001\n", {"timestamp": [45000, 45001]}),
        ("user;item;plays\n1;5;\n1;5;30\n", {"count": [1, 30]}),
    ],
)
def test_logs_are_read_and_are_not_ratings(tmp_path, text, expected):
    path = tmp_path / "log.csv"
    path.write_text(text)
    read = sr.read_interactions(path).to_frame().to_dict("list")
    assert read == {"user": [1, 1], "item": [5, 5]} | expected
    with pytest.raises(NoRatingsError, match=r"log\.csv.*read_interactions and StagewiseRanker"):
        sr.read_ratings(path)


@pytest.mark.parametrize(
    ("name", "size", "columns"),
    [
        ("online-retail/events.csv.gz", 406_829, ["timestamp", "count"]),
        ("tmall/test.csv.gz", 10_000, ["event"]),
        ("lastfm-2k/plays.csv.gz", 92_834, ["count"]),
        ("ml-1m-sequence/test.csv.gz", 6_040, ["timestamp"]),
        ("ml-100k/u.data", 100_000, ["timestamp", "rating"]),
    ],
)
def test_real_logs(real_data, name, size, columns):
    frame = sr.read_interactions(real_data / name).to_frame()
    assert (len(frame), list(frame)[2:]) == (size, columns)


def test_counts_as_accountants_write_them(tmp_path):
    written = ["\N{MINUS SIGN}1", "(2)", "3-", "1\xa0500", "2,5", "\uff17"]
    events = sr.Interactions([1] * 6, [1] * 6, counts=written)
    assert events.counts.tolist() == [-1, -2, -3, 1500, 2.5, 7]
    (tmp_path / "log.csv").write_text("user;item;plays\n1;1;2\n1;2;1.500\n")
    with pytest.raises(ValueError, match=r"line 3: the count '1\.500' is ambiguous"):
        sr.read_interactions(tmp_path / "log.csv")


def test_the_case_of_a_kind_does_not_count():
    events = sr.Interactions([1] * 3, [1] * 3, kinds=["View", "addToCart", "view"])
    assert events.to_frame()["event"].tolist() == ["view", "addToCart", "view"]


@pytest.mark.parametrize(("fitted", "later"), [("view", "VIEW"), ("View", "view")])
def test_nor_does_it_in_later_events(fitted, later):
    model = sr.Popularity().fit(sr.Interactions([1, 1], [1, 2], kinds=["Buy", fitted]))
    folded = model.fold_in(sr.Interactions([2], [1], kinds=[later]))
    assert folded.fitted_state().data.log.kinds.tolist() == [1, 2, 2]
    with pytest.raises(ValueError, match="and not 'cart'"):
        model.fold_in(sr.Interactions([2], [1], kinds=["cart"]))
