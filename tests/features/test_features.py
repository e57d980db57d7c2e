import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import stagerec as sr
from stagerec.core.inputs.ids import IdIndex
from stagerec.features.encoder import MAX_WIDTH, FeatureEncoder
from stagerec.features.table import by_id
from stagerec.features.vectors import MAX_COMPONENTS

N = 120


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {
        "price": np.r_[1e12, np.nan, rng.lognormal(0, 2, N - 2)],
        "released": pd.Timestamp("2000") + pd.to_timedelta(rng.integers(0, 5000, N), "D"),
        "new": rng.random(N) < 0.3,
        "code": np.r_[np.nan, rng.integers(0, 3, N - 1)],
        "colour": [None, "rare", *rng.choice(["red", "blue"], N - 2)],
        "tags": [["a", "b", "c"][k % 3 :] for k in range(N)],
        "title": [f"Story {k}, The" for k in range(N)],
        "constant": 1,
    }
    return pd.DataFrame(columns, pd.Index(range(100, 100 + N), name="item"))


def encode(table):
    encoder = FeatureEncoder.learn(table)
    index, matrix = encoder.transform(table)
    return pd.DataFrame(matrix, index.labels, encoder.names)


def test_useful_columns_are_centred_and_the_rest_dropped(table):
    encoded = encode(table)
    assert set(encoded) == {
        *("price", "released", "new", "code", "code=0", "code=1", "code=2"),
        *("colour=red", "colour=blue", "tags=a", "tags=b"),
    }
    assert FeatureEncoder.learn(table).groups.tolist() == [0, 1, 2, 3, 3, 3, 3, 4, 4, 5, 5]
    np.testing.assert_allclose(encoded.mean(), 0, atol=1e-6)
    np.testing.assert_allclose(encoded["new"], table["new"] - table["new"].mean(), atol=1e-6)
    assert encoded["released"].std(ddof=0) == pytest.approx(1)
    assert encoded["released"].corr(table["released"].rank(), method="spearman") > 0.999
    assert encoded["price"].max() == encoded.loc[100, "price"] < 3
    assert encoded.loc[101, "price"] == encoded.loc[100, "colour=red"] == 0


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.parquet", "a.xlsx"])
def test_a_saved_table_encodes_the_same_in_any_row_order(table, tmp_path, name):
    shuffled, path = table.sample(frac=1, random_state=0), tmp_path / name
    {
        "a.csv": shuffled.to_csv,
        "a.tsv": lambda path: shuffled.to_csv(path, sep="\t", decimal=",", date_format="%d/%m/%Y"),
        "a.parquet": shuffled.to_parquet,
        "a.xlsx": shuffled.to_excel,
    }[name](path)
    pd.testing.assert_frame_equal(encode(sr.read_features(path)), encode(table), atol=1e-5)


def test_later_rows_use_what_was_learned(table):
    late = table.iloc[[7]].set_axis(["x"]).assign(tags="C|b", unknown=1).astype(str)
    index, matrix = FeatureEncoder.learn(table).transform(late)
    assert index.labels.tolist() == ["x"]
    np.testing.assert_allclose(matrix[0], encode(table).iloc[7], atol=1e-6)
    with pytest.raises(ValueError, match=r"lacks the columns \['price'\]"):
        FeatureEncoder.learn(table).transform(late.drop(columns="price"))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_ids_may_be_a_column(make):
    encoded = encode(make({"ticked": ["x", None] * 5, "movieId": list(range(19, 9, -1))}))
    assert encoded["ticked=x"].to_dict() == {k: k % 2 - 0.5 for k in range(10, 20)}
    with pytest.raises(ValueError, match="cannot tell the ids"):
        FeatureEncoder.learn(make({"age": [1, 2]}))
    with pytest.raises(ValueError, match="row 1: the feature table repeats the id 7"):
        FeatureEncoder.learn(make({"id": [7, 7], "age": [1, 2]}))


def test_width_is_bounded_and_may_be_zero():
    levels = [f"v{k}" for k in range(400) for _ in range(5 + (k >= 400 - MAX_WIDTH))]
    table = pd.DataFrame({"level": levels}).rename_axis("id")
    assert set(encode(table)) == {f"level=v{k}" for k in range(400 - MAX_WIDTH, 400)}
    assert encode(table[:3]).shape == (3, 0)
    assert encode(table[:0]).shape == (0, 0)


def known(ids):
    return IdIndex.factorize(ids, "id")[0]


FILMS = pd.DataFrame({"id": [1, 2, 3], "code": ["x", "y", "z"], "wine_id": [30, 10, 20]})


@pytest.mark.parametrize("make", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("name", list(FILMS))
def test_the_ids_are_the_column_that_matches(make, name):
    found = by_id(make(FILMS.sort_values("wine_id")), known(FILMS[name]))
    assert (found.id_column, found.ids.labels.tolist()) == (name, sorted(FILMS[name]))


def test_later_tables_keep_the_id_column_of_the_fit():
    encoder = FeatureEncoder.learn(FILMS.set_index("id"), known([10, 20]))
    assert encoder.transform(FILMS[:1].assign(wine_id=99))[0].labels.tolist() == [99]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"age": [9, 9, 5, 7]}).sort_values("age"),
        pd.DataFrame({"id": [1, 2, 3], "movie_id": [3, 1, 2]}),
    ],
)
def test_row_numbers_are_not_taken_for_ids(table):
    with pytest.raises(ValueError, match="cannot tell the ids"):
        by_id(table, known([1, 2, 3]))


def test_a_filtered_table_takes_its_column_over_its_row_numbers():
    table = pd.DataFrame({"wine_id": [4, 3, 2, 1]})[1:].sort_values("wine_id")
    assert by_id(table, known(range(5))).id_column == "wine_id"


@pytest.mark.parametrize("swap", [False, True])
def test_a_match_that_fails_through_leading_zeros_is_refused(swap):
    ids, rated = [["0900", "1901"], [900, 1901]][:: -1 if swap else 1]
    with pytest.raises(ValueError, match="leading zeros"):
        sr.Constant().fit(sr.Ratings([1, 1], rated, [1, 2]), None, pd.DataFrame({"id": ids}))


def test_a_row_for_each_level_is_a_list(table):
    table = table[["tags", "price"]]
    for long in (table.explode("tags"), table.reset_index().explode("tags")):
        pd.testing.assert_frame_equal(encode(long), encode(table))


def test_a_saved_index_is_no_feature(table, tmp_path):
    table.reset_index().to_csv(tmp_path / "a.csv")
    for saved in (pd.read_csv(tmp_path / "a.csv"), sr.read_features(tmp_path / "a.csv")):
        assert list(encode(saved)) == list(encode(table))


@pytest.mark.parametrize(
    "spell",
    [
        "${:,.2f}".format,
        "{:.1f} %".format,
        lambda x: f"{x:,.2f} €".replace(",", "\xa0").replace(".", ","),
        lambda x: f"{x} g" if x < 1000 else f"{x / 1000} kg",
    ],
)
def test_prices_and_measures_are_numbers(spell):
    sizes = pd.Series(range(0, 4000, 50), name="size").rename_axis("id")
    pd.testing.assert_frame_equal(encode(sizes.map(spell)), encode(sizes), atol=1e-5)


@pytest.mark.parametrize("form", ["columns", "lists", "text", "polars"])
def test_an_embedding_is_reduced_and_evicts_nothing(table, form):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=N)
    vectors = np.outer(hidden, rng.normal(size=300)) + rng.normal(size=(N, 300))
    table = table[["released", "colour"]]
    wide = {
        "columns": lambda: table.join(pd.DataFrame(vectors, table.index).add_prefix("e")),
        "lists": lambda: table.assign(e=[None, *vectors[1:]]),
        "text": lambda: table.assign(e=list(map(str, vectors.tolist()))),
        "polars": lambda: pl.from_pandas(table.reset_index()).with_columns(e=vectors),
    }[form]()
    encoded = encode(wide)
    pd.testing.assert_frame_equal(encoded.iloc[:, :3], encode(table))
    assert encoded.shape[1] == 3 + MAX_COMPONENTS
    assert abs(np.corrcoef(encoded.iloc[:, 3], hidden)[0, 1]) > 0.98
    assert encoded.iloc[:, 3].std() == pytest.approx(1, abs=0.02)


def test_vectors_are_saved_and_later_ones_must_be_as_long(tmp_path):
    ratings = sr.datasets.make_ratings(40, 30, 600)
    vectors = pd.Series(list(np.random.default_rng(0).random((30, 5)))).rename_axis("item")
    sr.BayesianMF().fit(ratings, None, vectors).save(tmp_path / "model")
    model = sr.load(tmp_path / "model")
    assert np.isfinite(model.fold_in(None, None, vectors[:1].set_axis(["new"])).predict(1, "new"))
    with pytest.raises(ValueError, match="must hold 5 numbers"):
        model.fold_in(None, None, pd.Series({"new": [0.5, 1]}))
