import numpy as np
import pandas as pd
import polars as pl
import pytest

import stagerec as sr
from stagerec.features.encoder import MAX_WIDTH, FeatureEncoder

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
        FeatureEncoder.learn(make({"id": [7, 7]}))


def test_width_is_bounded_and_may_be_zero():
    levels = [f"v{k}" for k in range(400) for _ in range(5 + (k >= 400 - MAX_WIDTH))]
    table = pd.DataFrame({"level": levels}).rename_axis("id")
    assert set(encode(table)) == {f"level=v{k}" for k in range(400 - MAX_WIDTH, 400)}
    assert encode(table[:3]).shape == (3, 0)
    assert encode(table[:0]).shape == (0, 0)
