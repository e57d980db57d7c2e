import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score

import stagerec as sr


@pytest.mark.parametrize("unit", [1, 1e200])
def test_errors_equal_their_definitions(unit):
    actual, predicted = np.array([1, 2, 3, 4]) * float(unit), np.array([1, 5, 3, 0]) * float(unit)
    assert sr.rmse(actual, predicted) == pytest.approx(2.5 * unit)
    assert sr.mae(sr.Ratings(range(4), range(4), actual), predicted) == pytest.approx(1.75 * unit)


@pytest.mark.parametrize("metric", [sr.rmse, sr.mae])
@pytest.mark.parametrize(
    ("actual", "predicted"), [([1, 2], [1]), ([], []), ([1], [np.nan]), ([1, 2], np.ones((2, 1)))]
)
def test_errors_refuse_what_would_broadcast_or_be_nan(metric, actual, predicted):
    with pytest.raises(ValueError, match="prediction"):
        metric(actual, predicted)


def test_evaluate_reports_cold_rows_apart():
    model = sr.Constant().fit(sr.Ratings(["a", "b"], ["x", "y"], [1, 5]))
    test = sr.Ratings(["a", "new", "a", "new"], ["y", "x", "new", "new"], [3, 4, 5, 2])
    errors = sr.evaluate(model, test).set_index("rows")
    assert errors["count"].to_dict() == {"all": 4, "warm": 1, "cold user": 2, "cold item": 2}
    assert errors["mae"].tolist() == [1, 0, 1, 1.5]
    assert errors["rmse"].tolist() == pytest.approx([1.5**0.5, 0, 1, 2.5**0.5])
    assert sr.evaluate(model, test[:1])["rows"].tolist() == ["all", "warm"]


@pytest.mark.parametrize("unit", [1, 20])
def test_top_n_metrics_equal_a_worked_example(unit):
    train = sr.Ratings(["p", "p", "p", "p", "u"], list("abcda"), np.array([5, 4, 3, 1, 5]) * unit)
    model = sr.ItemAverage(lists=False).fit(train)  # u gets b and c; a stranger gets a and b
    users, items = ["u", "u", "u", "u", "v", "w"], ["b", "c", "d", "unknown", "a", "a"]
    test = sr.Ratings(users, items, np.array([3, 4, 5, 5, 4, 2]) * unit)
    second = 1 / np.log2(3)
    assert sr.top_n_metrics(model, test, 2) == pytest.approx(
        {
            "precision": 0.5,
            "recall": (1 / 3 + 1) / 2,
            "ndcg": (second / (1 + second) + 1) / 2,
            "coverage": 0.75,
        }
    )
    with pytest.raises(ValueError, match="threshold"):
        sr.top_n_metrics(model, test, threshold=6 * unit)


def test_evaluate_lists_a_blend_and_then_its_members():
    train, test = sr.random_split(sr.datasets.make_ratings(60, 40, 1000))
    members = [sr.ItemAverage(), sr.BiasBaseline()]
    errors = sr.evaluate(sr.StagewiseBlend(members, random_state=0).fit(train), test)
    errors = errors.query("rows == 'all'")
    assert errors["model"].tolist() == ["StagewiseBlend", "ItemAverage", "BiasBaseline"]
    alone = [-member.fit(train).score(test) for member in members]
    assert errors["rmse"].tolist()[1:] == pytest.approx(alone)


def test_errors_take_a_frame_row_by_row():
    frame = pd.DataFrame({"stars": [1, 5, 3], "userId": [1, 1, 2], "movieId": [7, 7, 7]})
    assert sr.mae(frame, [1, 2, 3]) == 1
    assert sr.rmse(sr.Interactions.from_frame(frame), [1, 2, 3]) == pytest.approx(3**0.5)


def test_cross_validating_a_sparse_matrix_is_refused():
    ratings = sr.datasets.make_ratings(60, 40, 1000)
    matrix = sparse.csr_array((ratings.values, (ratings.user_codes, ratings.item_codes)))
    with pytest.raises(ValueError, match="renumber the users"):
        cross_val_score(sr.BiasBaseline(), matrix)
    with pytest.raises(ValueError, match="renumber the users"):
        sr.BiasBaseline().fit(matrix).score(matrix[10:])
