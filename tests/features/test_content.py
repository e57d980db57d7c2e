import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from stagerec.features.content import TfIdfEncoder


def encoded(table, learned_from=None):
    encoder = TfIdfEncoder.learn(table if learned_from is None else learned_from)
    return encoder.transform(table)[1].matrix().toarray()


def cosines(**columns):
    rows = encoded(pd.DataFrame(columns).rename_axis("item"))
    return rows @ rows.T


def test_thousands_of_tags_equal_tf_idf_in_every_layout():
    matrix = sparse.csr_array(np.random.default_rng(0).random((400, 3000)) < 0.01)
    shared = matrix[:, matrix.sum(axis=0) >= 2].astype(float)
    tf_idf = TfidfTransformer(smooth_idf=False).fit(shared)
    expected = tf_idf.transform(shared * tf_idf.idf_).toarray()
    items, tags = matrix.nonzero()
    long = pd.DataFrame({"item": items, "tag": [f"t{tag}" for tag in tags]})
    by_item = long.groupby("item")["tag"]
    assert expected.shape[1] > 2500
    for table in matrix, long, by_item.agg("|".join), by_item.agg(list):
        rows = encoded(table)
        np.testing.assert_allclose(rows @ rows.T, expected @ expected.T, atol=1e-5)


def test_free_text_matches_by_its_words():
    alike = cosines(text=["Red wool scarf.", "A scarf of WOOL", "Steel pan, large", "pan of steel"])
    assert min(alike[0, 1], alike[2, 3]) > 0.7
    assert alike[0, 2] == 0


def test_text_without_spaces_matches_by_its_characters():
    alike = cosines(text=["赤い羊毛", "青い羊毛", "鉄の鍋", "銅の鍋"])
    assert alike[0, 1] > 0.9
    assert alike[0, 2] == 0


def test_near_numbers_match_and_far_ones_do_not():
    alike = cosines(price=np.exp(np.arange(100) / 10))[50]
    assert alike[52] > 0.9 > alike[58] > alike[90] == 0


def test_a_flag_matches_only_where_it_is_set():
    alike = cosines(flag=[True, True, False, False])
    np.testing.assert_allclose([alike[0, 1], alike[2, 3]], [1, 0])


@pytest.mark.parametrize("layout", ["lists", "text", "columns"])
def test_an_embedding_keeps_its_cosines(layout):
    vectors = np.random.default_rng(0).standard_normal((200, 12))
    vectors = (vectors - vectors.mean(axis=0)) / vectors.std(axis=0)
    columns = {
        "lists": {"vector": list(vectors)},
        "text": {"vector": [str(row) for row in vectors.tolist()]},
        "columns": {f"e{k}": vectors[:, k] for k in range(12)},
    }
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    np.testing.assert_allclose(cosines(**columns[layout]), vectors @ vectors.T, atol=1e-4)


def test_later_rows_are_encoded_alike_and_unknown_tags_are_dropped():
    table = pd.DataFrame({"tags": ["a|b", "a", "b|c", "c"]}).rename_axis("item")
    later = pd.DataFrame({"tags": ["b|a|new", "new"]}, pd.Index([7, 8], name="item"))
    np.testing.assert_array_equal(encoded(later, table), [encoded(table)[0], np.zeros(3)])


def test_features_of_another_layout_are_refused():
    table, matrix = pd.DataFrame({"item": [1, 2], "tag": "a"}), sparse.csr_array(np.ones((3, 2)))
    for learned_from, later, message in [
        (table, matrix, "do not have the columns"),
        (matrix, matrix[:, :1], "do not have the columns"),
        (matrix, table, "sparse matrix"),
        (table, table.rename(columns={"tag": "other"}), "lacks the columns"),
        (matrix, matrix * np.inf, "finite"),
    ]:
        with pytest.raises(ValueError, match=message):
            encoded(later, learned_from)
