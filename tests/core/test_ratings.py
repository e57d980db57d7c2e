import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import train_test_split

import stagerec as sr
from stagerec.core.inputs.pairs import pairs_from_frame
from stagerec.core.inputs.ratings import as_ratings


def rows(ratings):
    return list(ratings.to_frame().itertuples(index=False, name=None))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_columns_are_found_by_name_not_position(make):
    frame = make({"Stars": [0, -2], "title": ["A", "B"], "Movie ID": [8, 9], "userId": ["a", "b"]})
    assert rows(as_ratings(frame)) == [("a", 8, 0), ("b", 9, -2)]
    assert rows(sr.Ratings.from_frame(frame, item="title")) == [("a", "A", 0), ("b", "B", -2)]
    users, items, times = pairs_from_frame(frame[["Movie ID", "userId"]])
    assert (users.tolist(), items.tolist(), times) == (["a", "b"], [8, 9], None)


def test_frame_round_trip_and_named_index():
    frame = sr.Ratings([2, 1], ["a", "b"], [1, 2], [10, 20], [0, 3]).to_frame()
    assert rows(as_ratings(frame.set_index("user"))) == [(2, "a", 1, 10, 0), (1, "b", 2, 20, 3)]
    assert sr.Ratings.from_frame(frame, timestamp=False).timestamps is None


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["user", "item", "price"], "found no rating column"),
        (["movie_id", "book_id", "user"], "cannot tell the item column"),
    ],
)
def test_unclear_columns_are_refused(names, message):
    with pytest.raises(ValueError, match=message):
        as_ratings(pd.DataFrame([[1, 2, 3]], columns=names))


def test_explicit_zeros_of_a_sparse_matrix_are_ratings():
    matrix = sparse.csr_array(([0.0, 4.0], ([0, 2], [1, 5])))
    assert rows(as_ratings(matrix)) == [(0, 1, 0), (2, 5, 4)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": [1, np.nan]}, "row 1: the rating nan"),
        ({"values": ["good", 1]}, "row 0: the rating 'good'"),
        ({"values": ["1", "1,234"]}, "row 1: .* ambiguous"),
        ({"values": pd.to_datetime(["2024", "2025"])}, "row 0: the rating"),
        ({"users": [1, None]}, "row 1: the user id is missing"),
        ({"items": [1]}, "differ in length"),
        ({"users": [], "items": [], "values": []}, "empty"),
        ({"weights": [1, -1]}, "row 1: the weight -1.0 is negative"),
        ({"weights": [0, 0]}, "all weights are zero"),
        ({"scale": (1, 3)}, "row 1: the rating 4.0 is outside the scale 1 to 3"),
        ({"scale": (5, 1)}, "scale must be"),
        ({"duplicates": "first"}, "duplicates must be"),
        ({"users": [1, "1"], "duplicates": "error"}, "row 1: user 1 rated item 5 more than once"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        sr.Ratings(**{"users": [1, 2], "items": [5, 5], "values": [3, 4]} | change)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(*[st.integers(0, 3)] * 4), min_size=1), st.booleans())
def test_repeats_keep_the_latest_row_in_place(given_rows, timed):
    latest, values = {}, {}
    for k in sorted(range(len(given_rows)), key=lambda k: given_rows[k][3] * timed):
        latest[given_rows[k][:2]] = k
        values.setdefault(given_rows[k][:2], []).append(given_rows[k][2])
    expected = [given_rows[k][: 3 + timed] for k in sorted(latest.values())]
    columns = list(zip(*given_rows, strict=True))[: 3 + timed]
    ratings = sr.Ratings(*columns)
    assert rows(ratings) == expected
    assert ratings.n_duplicates == len(given_rows) - len(expected)
    means = sr.Ratings(*columns, duplicates="mean").values
    np.testing.assert_allclose(means, [np.mean(values[row[:2]]) for row in expected])


def test_the_callers_arrays_are_not_shared():
    columns = np.array([1, 2]), np.array([3, 4]), *np.ones((3, 2))
    ratings = sr.Ratings(*columns)
    for column in columns:
        column[:] = 9
    assert rows(ratings) == [(1, 3, 1, 1, 1), (2, 4, 1, 1, 1)]


def test_taking_rows_drops_unused_ids():
    ratings = sr.Ratings(list("abc"), [1, 2, 2], [1, 2, 3], scale=(0, 9))
    for picked in (ratings[1:], ratings[[1, 2]], ratings[ratings.values > 1]):
        assert rows(picked) == [("b", 2, 2), ("c", 2, 3)]
        assert (picked.n_users, picked.n_items, picked.scale) == (2, 1, (0, 9))
    assert rows(train_test_split(ratings, test_size=1, shuffle=False)[1]) == [("c", 2, 3)]
    with pytest.raises(ValueError, match="more than once"):
        ratings.take([0, 1, -3])
