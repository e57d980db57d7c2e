"""Slope One and neighbours against their textbook formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import stagerec as sr
from stagerec.core.rows import ITEM
from stagerec.members.shared import links

SHAPE = (30, 24)
USERS, ITEMS = (grid.ravel() for grid in np.indices(SHAPE))


@pytest.fixture(scope="module")
def table():
    """Ratings as a dense table with zeros for gaps, its mask, and the same as `Ratings`."""
    rng = np.random.default_rng(0)
    rated = rng.random(SHAPE) < 0.5
    values = rng.uniform(1, 5, SHAPE) * rated
    return values, rated * 1.0, sr.Ratings(*np.nonzero(rated), values[rated])


def on_grid(model):
    return model.predict(USERS, ITEMS).reshape(SHAPE)


def test_slope_one_gives_its_authors_example():
    ratings = sr.Ratings(["A", "A", "B"], ["I", "J", "I"], [1, 1.5, 2], scale=(1, 5))
    assert_allclose(sr.SlopeOne(damping=1e-9).fit(ratings).predict("B", "J"), 2.5, atol=1e-5)


def test_slope_one_matches_the_formula(table):
    values, rated, ratings = table
    common, gaps = rated.T @ rated, values.T @ rated - rated.T @ values
    baseline = on_grid(sr.BiasBaseline().fit(ratings))
    expected = (values @ common + rated @ gaps.T + 7 * baseline) / (rated @ common + 7)
    assert_allclose(on_grid(sr.SlopeOne(damping=7).fit(ratings)), expected, atol=1e-4)


@pytest.mark.parametrize(("side", "turn"), [("item", np.asarray), ("user", np.transpose)])
def test_neighbours_match_the_formula(table, side, turn):
    values, rated, ratings = table
    baseline = on_grid(sr.BiasBaseline().fit(ratings))
    e, rated = turn((values - baseline) * rated), turn(rated)
    squares, common = (e**2).T @ rated, rated.T @ rated
    similar = e.T @ e / np.sqrt(squares * squares.T + 1e-30) * common / (common + 10)
    weights = np.maximum(similar, 0)[None] * rated[:, None]
    weights *= weights >= np.sort(weights)[..., [-3]]
    expected = baseline + turn((weights * e[:, None]).sum(-1) / (weights.sum(-1) + 0.2))
    model = sr.Neighbours(side=side, n_neighbours=3, shrinkage=10, damping=0.2).fit(ratings)
    assert_allclose(on_grid(model), expected, atol=1e-4)


def test_wide_data_get_short_lists_of_the_most_rated(table, monkeypatch):
    limits = {
        "FREE_LINKS": 0,
        "LINKS_PER_RATING": 1,
        "FREE_CORATINGS": 0,
        "CORATINGS_PER_RATING": 4,
    }
    for name, limit in limits.items():
        monkeypatch.setattr(links, name, limit)
    model = sr.SlopeOne().fit(table[2])
    lists, counts = model.state_.predictor.items, model.state_.item_counts
    assert lists["links"].size <= len(table[2])
    linked = np.unique(lists["links"][lists["strengths"] > 0])
    assert 0 < len(linked) < SHAPE[ITEM] / 2
    assert counts[linked].min() >= np.delete(counts, linked).max()
