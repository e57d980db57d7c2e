import numpy as np
import pytest

import stagerec as sr


def liked(values, **options):
    ratings = sr.Ratings(np.arange(len(values)), np.zeros(len(values), int), values, **options)
    return sr.Constant().fit(ratings).fitted_state().schema.scale.liked


@pytest.mark.parametrize("n", [100, 5000])
@pytest.mark.parametrize("outlier", [3, 0, 6, 50, -40, 1e6])
def test_one_outlier_does_not_move_the_threshold(n, outlier):
    values = np.r_[np.tile([1, 2, 3, 4, 5], n // 5), outlier]
    assert liked(values) == 4
    if outlier > 6:
        assert liked(values, scale=(1, outlier)) == 4


def test_a_few_ratings_keep_their_lone_lowest_and_their_declared_scale():
    assert liked([1, *[3, 4, 5] * 10]) == 4
    assert liked([1, *[3, 4, 5] * 10, 50]) == 4
    assert liked([1, 2, 3], scale=(1, 5)) == 4
    assert liked([6, 7, 8, 9] * 50, scale=(0, 10)) == 7.5


def test_of_heavy_tailed_counts_the_top_quarter_are_liked():
    counts = np.ceil(np.random.default_rng(0).lognormal(5, 1.5, 5000))
    assert (counts >= liked(counts, scale=(0, 1e6))).mean() == pytest.approx(0.25, abs=0.01)
