"""The paper's combiners, on planted members whose best weights are known."""

import numpy as np
import pytest
from contexts import context_of
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import stagerec as sr
from stagerec.blend.losses import SquaredLoss
from stagerec.blend.rating.folds import RatingFolds
from stagerec.blend.rating.held_out import HeldOut, MetaFeatures
from stagerec.blend.rating.statistics import STATISTICS, StatisticsLearner
from stagerec.blend.rating.weights import ridge
from stagerec.blend.search import Group, Search, best_search
from stagerec.core.contract import Pairs
from stagerec.paper.convex import ConvexLoss
from stagerec.paper.manual import DenseCandidates

NAMES = ["first", "second"]
SIMPLE = [sr.UserAverage(), sr.ItemAverage(), sr.SlopeOne()]


def two_camps():
    """Users 0 to 59 rate only items 0 to 49, and the others only the rest."""
    rng = np.random.default_rng(0)
    users, items = np.nonzero((np.arange(120)[:, None] < 60) == (np.arange(100) < 50))
    ratings = sr.Ratings(users, items, rng.integers(1, 6, len(users)))
    return context_of(ratings)


CONTEXT = two_camps()
PAIRS = Pairs(CONTEXT.data.log.owners(), CONTEXT.data.log.indices)
FACTS = CONTEXT.learn(StatisticsLearner()).of(CONTEXT.users, PAIRS)


def planted(first_share, seed=0):
    """Ratings that mix two unrelated members by `first_share`, plus a little noise."""
    rng = np.random.default_rng(seed)
    members = rng.standard_normal((len(PAIRS), 2), np.float32)
    ratings = first_share * members[:, 0] + (1 - first_share) * members[:, 1]
    ratings = (ratings + rng.normal(0, 0.1, len(PAIRS))).astype(np.float32)
    weights, folds = np.ones(len(PAIRS), np.float32), np.zeros(len(PAIRS), np.int32)
    return HeldOut(MetaFeatures(PAIRS, members, FACTS), ratings, weights, folds)


def learned(blend, held):
    blend.hold_out = lambda _: RatingFolds(0)  # the planted rows are all the ratings
    return blend.learn_weights(CONTEXT, held, NAMES)


def combined(weights, held):
    return weights.combine(CONTEXT.complete(weights), held.meta)


def fresh_error(blend, first_share):
    test = planted(first_share, seed=1)
    return sr.rmse(test.ratings, combined(learned(blend, planted(first_share)), test))


def test_single_best_predicts_as_its_best_member():
    train, test = sr.random_split(sr.datasets.make_ratings(150, 80, 4000))
    blend = sr.SingleBest([sr.Constant(), sr.BiasBaseline()], random_state=0).fit(train)
    assert_allclose(blend.predict(test), sr.BiasBaseline().fit(train).predict(test), atol=1e-5)


def test_constant_weights_are_the_weighted_ridge_solution():
    held = planted(0.3)
    held.weights[:] = np.random.default_rng(0).random(len(held))
    expected = ridge(held.meta.with_offset(), held.ratings, held.weights, 500.0, np.eye(3)[1])
    assert_allclose(learned(sr.ConstantBlend(penalties=[500]), held).start, expected, atol=1e-5)


def test_validation_chooses_the_penalty():
    assert fresh_error(sr.ConstantBlend(penalties=[1e6, 1, 1e5]), 0.5) < 0.11
    assert fresh_error(sr.ManualStagewiseBlend(penalties=[1e8, 1, 1e7], start="zero"), 0.5) < 0.11
    few, test = planted(0.5)[::100], planted(0.5, seed=1)  # 60 rows for 44 slopes
    fits = [learned(sr.FeatureWeightedBlend(penalties=p), few) for p in ([1e-6, 100], [1e-6])]
    errors = [sr.rmse(test.ratings, combined(fit, test)) for fit in fits]
    assert errors[0] < errors[1] - 0.02


@pytest.mark.parametrize(
    "blend",
    [sr.FeatureWeightedBlend(), sr.ManualStagewiseBlend(), sr.ManualStagewiseBlend(start="zero")],
)
def test_manual_features_find_a_weight_that_follows_the_items_mean(blend):
    means = FACTS[:, STATISTICS.index("item mean")]
    share = 0.5 + 0.3 * means / means.std()
    assert fresh_error(sr.ConstantBlend(), share) > 0.4
    assert fresh_error(blend, share) < 0.11


@pytest.mark.parametrize(
    "blend",
    [
        sr.InducedBlend(),
        sr.InducedBlend(start="zero"),
        sr.InducedBlend(mixture="max"),
        sr.ConvexBlend(),
    ],
)
def test_induced_features_find_camps_that_manual_ones_miss(blend):
    share = CONTEXT.schema.decode(0, PAIRS.users) < 60
    assert fresh_error(sr.FeatureWeightedBlend(), share) > 0.6
    assert fresh_error(blend, share) < 0.35


@pytest.mark.parametrize("kind", [sr.ManualStagewiseBlend, sr.InducedBlend, sr.ConvexBlend])
def test_the_stored_weights_repeat_the_last_validation_error(kind):
    held = planted((CONTEXT.schema.decode(0, PAIRS.users) < 60) * 0.5 + FACTS[:, 1])
    combiner = learned(kind(max_stages=12), held)
    checked = held[CONTEXT.rng().random(len(held)) < 0.25]
    error = sr.rmse(checked.ratings, combined(combiner, checked)) * CONTEXT.scale.spread
    assert 2 <= len(combiner.stages) <= 12
    assert combiner.stages[-1][-1] == pytest.approx(error, rel=1e-4)


def test_mixtures_have_the_papers_settings():
    mixtures = sr.InducedBlend().draw_mixtures(100, 1000, np.random.default_rng(0))
    assert [len(set(modes)) for modes in mixtures.modes] == [50] * 100
    assert_allclose(np.unique(mixtures.bandwidths), [0.05, 0.8])
    assert not mixtures.use_max


def test_dense_candidates_equal_the_literal_sums():
    rng = np.random.default_rng(0)
    h, g, (e, w) = (rng.random(shape, np.float32) for shape in [(4, 50), (50, 3), (2, 50)])
    validation = np.arange(50) < 10
    numerators, denominators = DenseCandidates(h).sums(SquaredLoss(g, e, w, validation))
    assert_allclose(numerators, np.einsum("r,hr,rg,r->hg", w * ~validation, h, g, e), rtol=1e-5)
    assert_allclose(denominators, np.einsum("r,hr,rg->hg", w * ~validation, h**2, g**2), rtol=1e-5)


def test_a_search_stops_after_its_patience():
    ones, validation = np.ones(20, np.float32), np.arange(20) < 5
    loss = SquaredLoss(ones[:, None], np.where(validation, -1, ones), ones, validation)
    search = best_search(
        [Search(loss, 100.0)], lambda: [Group(DenseCandidates(ones[None]), int)], 100, 5
    )
    assert (len(search.tried), search.kept) == (5, [])


def test_a_convex_step_is_bounded_and_gains_what_it_says():
    ones = np.ones(10, np.float32)
    loss = ConvexLoss(np.outer(ones, np.float32([0.5, -1, 4])), ones, ones, ones == 0)
    betas, gains = loss.solve(*DenseCandidates(ones[None]).sums(loss))
    assert_allclose(betas, [[1, 0, 0.25]])
    assert_allclose(gains, [[7.5, 0, 10]])


@pytest.mark.parametrize("share", [0.3, 1.4])
def test_the_convex_start_is_the_constrained_optimum(share):
    held = planted(share)
    members = held.meta.predictions.astype(float)
    best = minimize(
        lambda x: np.mean((members @ [x[0], 1 - x[0]] - held.ratings) ** 2), [0.5], bounds=[(0, 1)]
    ).x[0]
    start = learned(sr.ConvexBlend(max_stages=0), held).start
    assert_allclose(start, [best, 1 - best, 0], atol=1e-4)


def test_convex_weights_are_probabilities_even_above_a_features_height():
    held = planted(CONTEXT.schema.decode(0, PAIRS.users) < 60)
    combiner = learned(sr.ConvexBlend(), held)
    users = CONTEXT.complete(combiner)
    for space in combiner.features.spaces:
        space.table(space.side, users)["features"][:] *= 3
    weights = combiner.at(users, held.meta)
    assert np.ptp(weights[:, 0]) > 0.9
    assert weights.min() >= 0
    assert_allclose(weights.sum(axis=1), 1, atol=1e-5)
    assert not weights[:, -1].any()


def test_induced_features_survive_saving_and_reach_new_users(tmp_path):
    train = sr.datasets.make_ratings(150, 80, 4000).to_frame().drop(columns="timestamp")
    blend = sr.InducedBlend(SIMPLE, start="zero", random_state=0).fit(train)
    assert blend.stages_["where"].str.startswith("user").any()
    blend.save(tmp_path / "model")
    user = train["user"].iloc[0]
    twin = train[train["user"] == user].assign(user="twin")
    visited = sr.load(tmp_path / "model").for_visitors(twin)
    weights = [m.explain(u, twin["item"])["weight"] for m, u in [(blend, user), (visited, "twin")]]
    assert_allclose(*weights, atol=1e-4)


@pytest.mark.parametrize(
    "bad", [{"penalties": []}, {"penalties": 3}, {"bandwidths": [0]}, {"mode_share": 1.5}]
)
def test_bad_parameters_are_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        sr.InducedBlend(**bad).fit(sr.Ratings([1], [1], [1.0]))
