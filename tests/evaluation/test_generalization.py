import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score

import stagerec as sr

RATINGS = sr.datasets.make_ratings(120, 60, 4000)
TRAIN, TEST = (part.to_frame() for part in sr.random_split(RATINGS, 0.5))


@pytest.mark.parametrize("k", [1, 10])
@pytest.mark.parametrize("model", [sr.Constant(), sr.ItemAverage()], ids=["all tied", "item means"])
def test_ndcg_equals_scikit_learn_in_any_row_order(model, k):
    model.fit(TRAIN)
    test = TEST.groupby("user").filter(lambda rows: len(rows) > 1)
    expected = [
        ndcg_score([2 ** rows["rating"] - 1], [model.predict(rows)], k=k)
        for _, rows in test.groupby("user")
    ]
    for rows in (test, test.sort_values("rating")):
        assert sr.ndcg(model, rows, k) == pytest.approx(np.mean(expected))


def test_ndcg_ranks_by_unclipped_scores():
    model = sr.ItemAverage().fit(sr.Ratings([0, 0], ["bad", "good"], [1, 5]))
    model.state_.predictor.items["mean"][:] += 5
    test = sr.Ratings([0, 0], ["bad", "good"], [2, 4])
    assert np.ptp(model.predict(0, ["bad", "good"])) == 0
    assert sr.ndcg(model, test) == 1


@pytest.mark.parametrize(("factor", "shift"), [(25, -25), (1, -3), (1e6, 0)])
def test_ndcg_maps_other_scales_to_stars(factor, shift):
    train, test = (part.assign(rating=part["rating"] * factor + shift) for part in (TRAIN, TEST))
    expected = sr.ndcg(sr.ItemAverage(damping=5).fit(TRAIN), TEST)
    assert sr.ndcg(sr.ItemAverage(damping=5).fit(train), test) == pytest.approx(expected, abs=1e-3)


def test_users_without_gain_are_left_out():
    model = sr.ItemAverage().fit(sr.Ratings([0, 0], [0, 1], [0, 1]))
    test = pd.DataFrame({"user": [0, 0, 1, 1], "item": [0, 1, 0, 1], "rating": [1, 0, 0, 0]})
    assert sr.ndcg(model, test) == pytest.approx(1 / np.log2(3))
    with pytest.raises(ValueError, match="undefined"):
        sr.ndcg(model, test[2:])


@pytest.mark.parametrize("inverted", [False, True])
def test_weak_generalization_refits_on_each_draw(inverted):
    model = sr.BiasBaseline()
    table = sr.weak_generalization(model, RATINGS, 10, 2, inverted=inverted, random_state=5)
    assert not hasattr(model, "state_")
    train, test = sr.weak_split(RATINGS, 10, 6, inverted)
    expected = [sr.ndcg(m.fit(train), test) for m in (model, sr.ItemAverage(damping=5))]
    assert table.loc[6].tolist() == expected
    assert table.index.tolist() == [5, 6]


def test_strong_generalization_folds_in_only_the_revealed_ratings():
    sizes = {"n_test_users": 15, "min_item_ratings": 5}
    model = sr.HybridMF(rank=4, random_state=0)
    table = sr.strong_generalization(model, RATINGS, 20, 2, **sizes)
    train, revealed, test = sr.strong_split(RATINGS, 20, 1, **sizes)
    assert table.loc[1, "model"] == sr.ndcg(model.fit(train).for_visitors(revealed), test)
    assert table.loc[1, "model"] > sr.ndcg(model, test)
    assert table.loc[1, "item_mean"] == sr.ndcg(sr.ItemAverage(damping=5).fit(train), test)
