"""Geweke's (2004) joint-distribution test.

Drawing the data given the parameters and then sweeping, again and again, must leave the parameters
distributed as their prior. An error in any conditional, or in their order, moves them away from it.
"""

import numpy as np
import pytest
from scipy import stats

from stagerec.core.rows import Rows
from stagerec.members.rating.bayesian import chain as chain_module
from stagerec.members.rating.bayesian import constants
from stagerec.members.rating.bayesian.chain import Chain
from stagerec.members.rating.bayesian.latent import LatentRatings, edges_of
from stagerec.members.rating.bayesian.prior import RegressionPrior

SHAPE, WIDTH, SPREAD, NOISE_SHAPE = (4, 3), 2, 0.6, 3.0
ANCHOR, UNIT, N_LEVELS = 3, 1, 5
USERS, ITEMS = np.indices(SHAPE).reshape(2, -1)


class FixedPrior:
    def __init__(self, n):
        self.precision, self.means = np.eye(WIDTH) / SPREAD**2, np.zeros((n, WIDTH), np.float32)

    def sample(self, x, rng):
        pass


def assert_uniform(quantiles):
    """The first two moments of each quantity, within 4.5 standard errors by batch means."""
    for name, series in quantiles.items():
        series = np.reshape(series, (40, -1))
        for moment, expected in [(series, 1 / 2), ((series - 0.5) ** 2, 1 / 12)]:
            batches = moment.mean(axis=1)
            error = batches.std(ddof=1) / len(batches) ** 0.5
            assert error < 0.03, f"{name} mixes too slowly to tell"
            assert abs(batches.mean() - expected) < 4.5 * error, name


def gamma_quantiles(draws, shape, rate):
    return stats.gamma.cdf(np.multiply(draws, rate), shape)


@pytest.mark.parametrize("is_ordinal", [False, True])
def test_the_chain_keeps_the_joint_distribution(is_ordinal, monkeypatch):
    monkeypatch.setattr(chain_module, "NOISE_SHAPES", (NOISE_SHAPE, NOISE_SHAPE))
    rng = np.random.default_rng(0)
    ratings = Rows.from_entries(USERS, ITEMS, SHAPE, np.zeros(len(USERS)))
    by_item, item_order = ratings.transposed(), np.argsort(ITEMS, kind="stable")
    start = [rng.normal(0, SPREAD, (n, WIDTH)).astype(np.float32) for n in SHAPE]
    chain = Chain([ratings, by_item], [FixedPrior(n) for n in SHAPE], start, None, True, rng)
    typical = np.full(N_LEVELS - 2, 0.8)
    edges = edges_of(np.tile(typical, (SHAPE[0], 1)), ANCHOR, 0.2)

    def scores_and_spreads():
        users, items = chain.samples[0][USERS], chain.samples[1][ITEMS]
        own = chain.row_precisions[0][USERS] * chain.row_precisions[1][ITEMS]
        return users[:, 0] * items[:, 0] + users[:, 1] + items[:, 1], (
            chain.precision * own
        ) ** -0.5

    records = []
    for _ in range(4000):
        values = rng.normal(*scores_and_spreads())
        chain.rows = [ratings.with_values(values), by_item.with_values(values[item_order])]
        if is_ordinal:
            levels = (values[:, None] > edges[USERS, 1:-1]).sum(axis=1)
            chain.latent = LatentRatings(chain.rows, levels, edges, typical, ANCHOR, UNIT)
            low, high = edges[USERS, levels], edges[USERS, levels + 1]
            chain.latent.positions[:] = (values - low) / (high - low)
        chain.sweep()
        scores, spreads = scores_and_spreads()
        records.append({
            "factors": np.concatenate(chain.samples)[:, 0] / SPREAD,
            "biases": np.concatenate(chain.samples)[:, 1] / SPREAD,
            "errors": (chain.rows[0].values - scores) / spreads,
            "precision": chain.precision,
            "row precisions": np.concatenate(chain.row_precisions),
            "typical": np.delete(typical, UNIT),
            "widths": np.diff(edges)[:, 1:-1] / typical,
        })  # fmt: skip
    drawn = {name: np.array([record[name] for record in records]) for name in records[0]}
    quantiles = {name: stats.norm.cdf(drawn[name]) for name in ("factors", "biases", "errors")}
    quantiles["precision"] = gamma_quantiles(drawn["precision"], 1, 1)
    quantiles["row precisions"] = gamma_quantiles(drawn["row precisions"], NOISE_SHAPE, NOISE_SHAPE)
    if is_ordinal:
        shape, rate = constants.WIDTH_SHAPE, constants.WIDTH_RATE
        quantiles["typical"] = gamma_quantiles(drawn["typical"], shape, rate)
        quantiles["widths"] = gamma_quantiles(drawn["widths"], *[constants.WIDTH_CONCENTRATION] * 2)
    assert_uniform(quantiles)


def test_the_regression_prior_keeps_the_joint_distribution():
    rng, groups = np.random.default_rng(0), np.array([0, 1, 1], np.int32)
    covariates = rng.normal(0, 20, (4, 3)).astype(np.float32)
    prior = RegressionPrior(covariates, groups, np.ones(4, bool), WIDTH)
    precisions, weights, penalties = [], [], []
    for _ in range(8000):
        root = np.linalg.cholesky(np.linalg.inv(prior.precision))
        prior.sample(prior.means + (rng.normal(size=(4, WIDTH)) @ root.T).astype(np.float32), rng)
        precisions.append(prior.precision.diagonal())
        weights.append(prior.weights @ prior.half * prior.penalties[groups, None] ** 0.5)
        penalties.append(prior.penalties)
    assert_uniform({
        "precision": stats.chi2.cdf(precisions, WIDTH),
        "weights": stats.norm.cdf(weights),
        "penalties": gamma_quantiles(penalties, 1, 1e-3 / 2),
    })  # fmt: skip
