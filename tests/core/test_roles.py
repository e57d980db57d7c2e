"""Columns are chosen alike in files and in frames."""

import io

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import stagerec as sr


@pytest.fixture(params=["file", "pandas", "lazy polars", "arrow"])
def read(request, tmp_path):
    def read(text, kind=sr.Ratings, **options):
        if request.param == "file":
            (tmp_path / "r.csv").write_text(text)
            reader = sr.read_ratings if kind is sr.Ratings else sr.read_interactions
            return reader(tmp_path / "r.csv", **options).to_frame().to_dict("list")
        frame = pd.read_csv(io.StringIO(text))
        make = {"lazy polars": lambda x: pl.from_pandas(x).lazy(), "arrow": pa.table}
        frame = make.get(request.param, pd.DataFrame)(frame)
        return kind.from_frame(frame, **options).to_frame().to_dict("list")

    return read


CELLS = "\n1,10,a,5,2\n1,11,a,4,2\n2,10,a,1,3\n"
EXPECTED = {"user": [1, 1, 2], "item": [10, 11, 10], "rating": [5, 4, 1]}


@pytest.mark.parametrize(
    "header",
    [
        "user_id,restaurant_id,title,overall_rating,value",
        "idUser,IdWine,name,wine_rating,average_rating",
        "userid,hotelid,hotel,my_score,score",
        "user_id:token,item_id:token,x,rating:float,y",
        "student_id,course_id,category_id,rating,n_ratings",
        "user,movie_id,studio_id,stars,paid",
    ],
)
def test_the_real_column_beats_a_generic_name(read, header):
    assert read(header + CELLS) == EXPECTED


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("user,dish_id,business_id,rating,x" + CELLS, "item="),
        ("user,track_name,artist_id,rating,x" + CELLS, "item="),
        ("user,title,director_id,rating,x" + CELLS, "item="),
        ("user,wine_id,shop_id,rating,x" + CELLS, "item="),
        ("user,item,rating,score\n1,1,4.2,5\n2,1,4.2,3\n", "rating="),
        ("critic,A,B\nann,1,\nbob,2,3\n", "wide="),
    ],
)
def test_two_readings_are_refused(read, text, option):
    with pytest.raises(ValueError, match=option):
        read(text)


def test_the_one_id_left_is_the_user(read):
    assert read("taster_id,movie_id,rating\n1,10,5\n1,11,4\n2,10,1\n") == EXPECTED


def test_the_weight_of_a_product_is_taken_only_if_asked(read):
    text = "user,item,rating,weight\n1,10,5,0.5\n1,11,4,7\n2,10,1,0.5\n"
    assert read(text) == read(text, sr.Interactions) == EXPECTED
    assert read(text, weight="weight")["weight"] == [0.5, 7, 0.5]
    assert read(text.replace("1,0.5", "1,2"))["weight"] == [0.5, 7, 2]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("user,10,11\n1,5,4\n2,1,\n", {}),
        (",userId,10,11\n0,1,5,4\n1,2,1,\n", {}),
        ("10,who,11\n5,1,4\n1,2,\n", {"user": "who"}),
        ("movie_id,1,2\n10,5,1\n11,4,\n", {}),
    ],
)
def test_wide_tables(read, text, options):
    found = pd.DataFrame(read(text, wide=True, **options)).astype(int)
    assert found.sort_values(["user", "item"]).to_dict("list") == EXPECTED


@pytest.mark.parametrize("values", ["rating", ["rating"]])
@pytest.mark.parametrize(("index", "columns"), [("user", "item"), ("item", "user")])
def test_pivot_tables(tmp_path, index, columns, values):
    pivot = pd.DataFrame(EXPECTED).pivot_table(values, index, columns)
    pivot.to_csv(tmp_path / "pivot.csv")
    for ratings in (
        sr.Ratings.from_frame(pivot),
        sr.read_ratings(tmp_path / "pivot.csv", wide=True),
    ):
        assert ratings.to_frame().sort_values(["user", "item"]).to_dict("list") == EXPECTED


def test_an_item_may_be_called_time(read):
    assert read("user,Time,Up\n1,3,4\n", wide=True)["item"] == ["Time", "Up"]


def test_the_margins_of_a_pivot_table_are_refused():
    with pytest.raises(ValueError, match="'All' is a summary"):
        sr.Ratings.from_frame(
            pd.DataFrame(EXPECTED).pivot_table("rating", "user", "item", margins=True)
        )
