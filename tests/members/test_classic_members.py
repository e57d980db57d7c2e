"""The paper's members learn, fold in, and reach its figures."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import stagerec as sr
from stagerec.core.rows import Rows
from stagerec.members.rating.regularized_svd import shuffled_blocks

FACTORIZATIONS = [sr.RegularizedSVD(), sr.NMF(), sr.PMF(), sr.NonlinearPMF()]
LEARNERS = [*FACTORIZATIONS, sr.Neighbours(), sr.Neighbours(side="user")]


def part(columns, chosen):
    return sr.Ratings(*(column[chosen] for column in columns))


def rmse(model, columns, chosen):
    users, items, values = (column[chosen] for column in columns)
    return np.sqrt(np.mean((model.predict(users, items) - values) ** 2))


@pytest.fixture(scope="module")
def tastes():
    """Ratings around zero that are all interaction and no bias, and a mask of test ratings."""
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((300, 100)) < 0.5)
    p, q = rng.normal(size=(300, 2)), rng.normal(size=(100, 2))
    values = 5 * np.tanh((p[users] * q[items]).sum(1)) + rng.normal(0, 0.5, len(users))
    return (users, items, values), rng.random(len(users)) < 0.2


@pytest.mark.parametrize("model", LEARNERS, ids=repr)
@pytest.mark.parametrize("side", [0, 1])
def test_tastes_are_learned_for_old_and_folded_in_rows(tastes, model, side):
    columns, test = tastes
    late, spread = columns[side] < 10, columns[2].std()
    model = clone(model).set_params(random_state=0).fit(part(columns, ~test & ~late))
    assert rmse(model, columns, test & ~late) < 0.65 * spread
    assert rmse(model, columns, test & late) > 0.85 * spread
    assert rmse(model.fold_in(part(columns, ~test & late)), columns, test & late) < 0.7 * spread


@pytest.mark.parametrize("model", [*LEARNERS, sr.SlopeOne()], ids=repr)
def test_the_values_of_weightless_ratings_do_not_matter(tastes, model):
    (users, items, values), ignored = tastes
    model = clone(model).set_params(random_state=0)
    first, second = (
        model.fit(sr.Ratings(users, items, v, weights=~ignored * 1.0)).predict(users, items)
        for v in (values, np.where(ignored, -values, values))
    )
    assert_array_equal(first, second)


@pytest.mark.parametrize("model", FACTORIZATIONS, ids=repr)
@pytest.mark.parametrize("n_items", [2, 100])
def test_outliers_and_heavy_weights_do_not_derail_a_fit(tastes, model, n_items):
    (users, items, values), _ = tastes
    chosen, rng = items < n_items, np.random.default_rng(1)
    users, items, values = users[chosen], items[chosen], values[chosen]
    values[0] = 100
    weights = rng.lognormal(0, 3, len(values))
    model = clone(model).set_params(random_state=0)
    errors = (
        model.fit(sr.Ratings(users, items, values, weights=weights)).predict(users, items) - values
    )
    assert np.average(errors**2, weights=weights) < np.cov(values, aweights=weights, ddof=0)


def test_a_wild_learning_rate_is_reported(tastes):
    with pytest.raises(ValueError, match="diverged"):
        sr.RegularizedSVD(learning_rate=50).fit(part(*tastes))


def test_nmf_keeps_its_factors_non_negative_on_a_negative_scale(tastes):
    model = sr.NMF(random_state=0).fit(part(*tastes))
    state = model.state_
    assert min(state.predictor.factors(side, state.users).min() for side in (0, 1)) >= 0


def test_blocks_hold_every_rating_once_and_a_stratum_shares_no_row():
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((700, 400)) < 0.5)
    rows = Rows.from_entries(users, items, (700, 400), np.arange(len(users)))
    blocks = shuffled_blocks(rows, rng)
    dealt = np.concatenate([block for line in blocks for block in line])
    order = np.argsort(dealt["value"])
    assert_array_equal(dealt["user"][order], users)
    assert_array_equal(dealt["item"][order], items)
    assert abs(np.corrcoef(blocks[0][0]["value"], np.arange(len(blocks[0][0])))[0, 1]) < 0.05
    for first, second in (blocks[0][0], blocks[1][1]), (blocks[0][1], blocks[1][0]):
        assert not any(np.isin(first[side], second[side]).any() for side in ("user", "item"))


@pytest.mark.parametrize(
    ("model", "published"),
    [
        (sr.SlopeOne(), 0.9371),
        (sr.RegularizedSVD(), 0.9098),
        (sr.NMF(), 0.9601),
        (sr.PMF(), 0.9328),
        (sr.NonlinearPMF(), 0.9560),
    ],
    ids=repr,
)
def test_the_papers_figures_on_movielens(real_data, model, published):
    columns = np.loadtxt(real_data / "ml-100k" / "u.data", int, usecols=(0, 1, 2)).T
    order = np.random.default_rng(0).permutation(100_000)
    model = clone(model).set_params(random_state=0).fit(part(columns, order[20_000:]))
    assert rmse(model, columns, order[:20_000]) < published + 0.01
