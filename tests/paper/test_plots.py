import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import stagerec as sr

pytest.importorskip("matplotlib")

TRAIN, TEST = sr.random_split(sr.datasets.make_ratings(45, 40, 900))


def test_error_by_count_groups_test_rows_by_their_training_count():
    model = sr.Constant().fit(sr.Ratings([1, 2, 3, 1], ["a", "a", "a", "b"], [1, 5, 3, 3]))
    test = sr.Ratings([4, 5, 4, 4], ["a", "a", "b", "unseen"], [4, 3, 5, 2])
    (line,) = sr.plot_error_by_count([model], test).axes[0].lines
    assert line.get_label() == "Constant"
    assert_allclose(line.get_xydata(), [[0, 1], [1, 2], [3, 0.5]])
    (line,) = sr.plot_error_by_count({"mean": model}, test, side="user").axes[0].lines
    assert_allclose(line.get_xydata(), [[0, 1]])


def test_weights_are_the_averages_of_explained_ones():
    members = [sr.UserAverage(), sr.ItemAverage()]
    blend = sr.FeatureWeightedBlend(members, penalties=[10], random_state=0).fit(TRAIN)
    users, items = np.meshgrid(TRAIN.users.labels, TRAIN.items.labels)
    parts = blend.explain(users.ravel(), items.ravel()).query("member == 'ItemAverage'")
    panels = sr.plot_weights(blend, ["ItemAverage"]).axes
    for axes, side in zip(panels, ["item", "user"], strict=True):
        expected = parts.groupby(side)["weight"].mean().sort_values(ascending=False)
        assert_allclose(axes.lines[0].get_ydata(), expected, atol=1e-5)
    assert len(sr.plot_weights(blend).axes) == 4
    renamed = sr.plot_weights(blend, ["ItemAverage"], {"ItemAverage": "ItemAvg"}).axes[0]
    assert renamed.get_xlabel() == "Items, sorted by ItemAvg"
    assert renamed.lines[0].get_label() == "ItemAvg"
    with pytest.raises(ValueError, match="UserAverage, ItemAverage"):
        sr.plot_weights(blend, ["PMF"])


def test_sweeps_draw_each_combiner_against_what_varies():
    rows = [("FEAT", "users", 20, 5, 0.1, 0.8), ("FEAT", "users", 10, 5, 0.1, 0.9)]
    rows += [("FEAT", "density", 10, 5, 0.2, 0.7), ("NMF", "users", 10, 5, 0.1, 2.0)]
    sweeps = pd.DataFrame(rows, columns=["method", "varied", "users", "items", "density", "rmse"])
    panels = sr.plot_sweeps(sweeps).axes
    drawn = [[line.get_xydata().tolist() for line in axes.lines] for axes in panels]
    assert drawn == [[[[10, 0.9], [20, 0.8]]], [[]], [[[0.2, 0.7]]]]
    (bars,) = sr.plot_sweeps(sweeps.assign(std=0.2, n_splits=4)).axes[2].collections
    assert_allclose(bars.get_segments(), [[[0.2, 0.6], [0.2, 0.8]]])
    with pytest.raises(ValueError, match="lacks the columns rmse"):
        sr.plot_sweeps(sweeps.drop(columns="rmse"))


def test_misuse_is_refused():
    with pytest.raises(ValueError, match="only a blend"):
        sr.plot_weights(sr.Constant().fit(TRAIN))
    with pytest.raises(ValueError, match="not fitted"):
        sr.plot_error_by_count([sr.Constant()], TEST)
    with pytest.raises(ValueError, match="side"):
        sr.plot_error_by_count([sr.Constant().fit(TRAIN)], TEST, side="film")
