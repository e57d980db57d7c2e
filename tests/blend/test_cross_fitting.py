"""All that a search sees of a held-out row comes from its fold alone."""

from dataclasses import replace

import numpy as np
from numpy.testing import assert_array_equal

import stagerec as sr
from stagerec.blend import cross_fitting
from stagerec.blend.rating.folds import RatingFolds
from stagerec.blend.rating.held_out import cross_fit_ratings
from stagerec.blend.rating.local_weights import learn_local_weights
from stagerec.core.context import FitContext
from stagerec.features.coding import encode_training
from stagerec.paper.induced import rating_angles

POLICY = RatingFolds(n_folds=1)
SCHEMA, DATA = encode_training(
    sr.Interactions.from_ratings(sr.datasets.make_ratings(300, 100, 15_000))
)


def seen_by_the_search(data):
    context = FitContext(SCHEMA, data, seed=0)
    members = [sr.BayesianMF(3, 5), sr.Neighbours()]
    held = cross_fit_ratings(context, members, POLICY).timed
    angles = rating_angles(context, held, POLICY, np.random.default_rng(0))
    inputs = [held.meta.predictions, held.meta.statistics, held.meta.timing]
    return held, [*inputs, *(space.distances for space in angles)]


def test_held_out_ratings_reach_no_input():
    visible, _ = POLICY.split(DATA, 0, 0)
    hidden = ~np.isin(DATA.log.cells(), visible.log.cells())
    flipped = replace(DATA, log=DATA.log.with_values(np.where(hidden, -1, 1) * DATA.log.values))
    (one, inputs), (other, flipped_inputs) = map(seen_by_the_search, (DATA, flipped))
    assert_array_equal(one.ratings, -other.ratings)
    for array, flipped_array in zip(inputs, flipped_inputs, strict=True):
        assert_array_equal(array, flipped_array)


def test_the_default_weights_do_not_look_at_the_whole_log():
    held, _ = seen_by_the_search(DATA)
    held = replace(held, ratings=held.ratings + held.meta.statistic("user spread"))
    no_events = DATA.keep(np.zeros(DATA.n_ratings, bool))
    stages = [
        learn_local_weights(
            FitContext(SCHEMA, data, 0), held, ["a", "b"], 10, np.random.default_rng(0)
        ).stages
        for data in (DATA, no_events)
    ]
    assert stages[0]
    assert stages[0] == stages[1]


def test_fits_that_take_turns_give_the_same_folds_in_the_same_order(monkeypatch):
    def fit():
        context = FitContext(SCHEMA, DATA, seed=0)
        return cross_fit_ratings(context, [sr.BiasBaseline()], RatingFolds(n_folds=3))

    side_by_side = fit()
    monkeypatch.setattr(cross_fitting, "MAX_SIDE_BY_SIDE", 0)
    in_turn = fit()
    assert_array_equal(in_turn.timed.meta.predictions, side_by_side.timed.meta.predictions)
    assert_array_equal(in_turn.members[0].items["bias"], side_by_side.members[0].items["bias"])
