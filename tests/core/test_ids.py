import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stagerec.core.inputs.ids import IdIndex, as_ids, canonical


@pytest.mark.parametrize(
    "ids",
    [
        [10, 7, 10],
        ["10", "\uff17", " 10"],
        [10.0, 7.0, 10.0],
        ["10.0", 7, 10.0],
        np.array([10, 7, 10], np.uint64),
        np.array([b"10", b"7", b"10"]),
        pd.Series([10, 7, 10], dtype="Int64"),
        pd.Series(["10", "7", "10"], dtype="string"),
        pd.Categorical([10, 7, 10], categories=[10, 99, 7]),
        pl.Series(["10", "7", "10"]),
    ],
)
def test_every_spelling_of_an_id_agrees(ids):
    index, codes = IdIndex.factorize(ids, "id")
    assert codes.tolist() == [1, 0, 1]
    assert index.lookup([7, "10", 7.0, "007", 8]).tolist() == [0, 1, 0, -1, -1]
    assert index.lookup(np.array([10, 8])).tolist() == [1, -1]
    assert IdIndex.factorize([7, 10], "id")[0].lookup(ids).tolist() == [1, 0, 1]


def test_labels_stay_as_given():
    assert as_ids([7, "a"], "id").tolist() == [7, "a"]
    assert as_ids("ann", "id").tolist() == ["ann"]
    huge = [-1, 2**63, 2**63 + 1]
    assert IdIndex.factorize(huge, "id")[0].labels.tolist() == huge
    index, codes = IdIndex.factorize(["NA", "Zoe\u0308", "007", "7", "Zo\u00eb"], "id")
    assert index.labels.tolist() == ["7", "007", "NA", "Zoe\u0308"]
    assert codes.tolist() == [2, 3, 1, 0, 3]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([1, None], "row 1: the user is missing"),
        (np.array([1, 2, np.nan]), "row 2: the user is missing"),
        (["a", " "], "row 1: the user is missing"),
        (pd.Series(["a", None], dtype="string"), "row 1: the user is missing"),
        (np.ma.array([1, 2], mask=[0, 1]), "row 1: the user is masked"),
        ([1.0, 2.0**53 + 2], "row 1: .* too large"),
        (np.array([2**25], np.float32), "too large"),
        ([np.inf], "too large"),
        ([[1, 2], [3, 4]], "single value"),
        ([(1, 2)], "not a single id"),
        (np.ones((2, 2)), "shape"),
    ],
)
def test_bad_ids_are_refused(ids, message):
    with pytest.raises(ValueError, match=message):
        IdIndex.factorize(ids, "user")
    with pytest.raises(ValueError, match=message):
        IdIndex.factorize([1], "user")[0].lookup(ids, "user")


def test_extending_keeps_codes_and_labels():
    index, _ = IdIndex.factorize([5, 3], "id")
    assert index.extended(IdIndex.factorize(["3"], "id")[0]) is index
    longer = index.extended(IdIndex.factorize(["a", "3", "1"], "id")[0])
    assert longer.labels.tolist() == [3, 5, "1", "a"]
    assert pickle.loads(pickle.dumps(longer)).lookup([1, "5"]).tolist() == [2, 1]
    assert longer.take([3, 0]).lookup([3, "a", 5]).tolist() == [1, 0, -1]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("0017.-aZé e\u0301", min_size=1).filter(str.strip)), st.booleans())
def test_codes_follow_the_sorted_canonical_ids(ids, many):
    ids += [f"x{k}" for k in range(150 * many)]  # many ids take the vectorized path
    keys = sorted({canonical(x) for x in ids}, key=lambda key: (isinstance(key, str), key))
    index, codes = IdIndex.factorize(ids, "id")
    assert codes.tolist() == index.lookup(ids).tolist() == [keys.index(canonical(x)) for x in ids]
