import numpy as np
import pytest
from contexts import context_of
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.linear_model import Lasso

import stagerec as sr
from stagerec.core.dataset import Batch
from stagerec.core.rows import ITEM, USER
from stagerec.members.rating.hybrid import losses, phases
from stagerec.members.rating.hybrid.centres import fit_graph, graph_factors
from stagerec.members.rating.hybrid.layout import Layout

RANK = 3


def squared(scores, ratings, weights):
    return weights @ (scores - ratings) ** 2 / 2, weights * (scores - ratings)


class Problem:
    """Weighted ratings, features on both sides, and one side to solve for."""

    def __init__(self, side, offsets=True, widths=(2, 1)):
        rng = np.random.default_rng(side)
        frame = sr.datasets.make_ratings(14, 11, 100).to_frame()
        frame["weight"] = rng.uniform(0.5, 2, 100)
        self.data = data = context_of(sr.Ratings.from_frame(frame)).data
        self.layout = layout = Layout(RANK, offsets, [np.ones(w, np.float32) for w in widths])
        self.features, self.learned, tables = [], [], []
        for s, n in enumerate(data.shape):
            self.features.append(rng.standard_normal((n, widths[s]), np.float32) / 2)
            self.learned.append(rng.standard_normal((n, len(layout.learned(s))), np.float32) / 2)
            tables.append(layout.table(s, self.features[s], self.learned[s]))
        codes = np.arange(data.shape[side], dtype=np.int32)
        self.setting = Batch(side, codes, data.ratings(side), self.features[side]), layout, tables
        start = self.learned[side]
        centres = rng.standard_normal(start.shape, np.float32) / 5
        self.penalty = centres, rng.uniform(0.5, 2, len(start)).astype(np.float32), start

    def scores(self, side, learned):
        """The prediction rule, written out for every rating."""
        rows, k = self.data.ratings(), RANK + self.layout.offsets
        both = [learned if s == side else self.learned[s] for s in (USER, ITEM)]
        p, q = both[USER][rows.owners()], both[ITEM][rows.indices]
        x, z = self.features[USER][rows.owners()], self.features[ITEM][rows.indices]
        terms = p[:, :RANK] * q[:, :RANK], p[:, RANK:k], q[:, RANK:k], p[:, k:] * z, q[:, k:] * x
        return np.hstack(terms).sum(axis=1)

    def optimum(self, side):
        centres, strengths, start = self.penalty
        rows = self.data.ratings()

        def objective(flat):
            learned = flat.reshape(start.shape)
            loss, _ = squared(self.scores(side, learned), rows.values, rows.weights)
            return loss + strengths @ np.square(learned - centres).sum(axis=1) / 2

        return minimize(objective, start.ravel().astype(float)).x.reshape(start.shape)


@pytest.mark.parametrize("side", [USER, ITEM])
@pytest.mark.parametrize(("offsets", "widths"), [(True, (2, 1)), (True, (0, 0)), (False, (1, 2))])
def test_every_solver_minimizes_the_stated_objective(side, offsets, widths, monkeypatch):
    monkeypatch.setattr(phases, "TOLERANCE", 1e-6)
    monkeypatch.setattr(phases, "MAX_STEPS", 200)
    problem, loss = Problem(side, offsets, widths), losses.Custom(squared)
    solvers = [phases.SquaredPhase(*problem.setting), phases.RowPhase(*problem.setting, loss)]
    if side == ITEM:
        solvers.append(phases.JointPhase(*problem.setting, loss, problem.data.ratings()))
    optimum = problem.optimum(side)
    for solver in solvers:
        assert_allclose(solver.ridge(*problem.penalty), optimum, atol=5e-3)


def test_the_l1_penalty_reaches_the_lasso(monkeypatch):
    monkeypatch.setattr(phases, "L1_STEPS", 400)
    problem = Problem(USER, widths=(0, 0))
    centres, strengths, _ = problem.penalty
    found = phases.SquaredPhase(*problem.setting).lasso(*problem.penalty) - centres
    items = problem.learned[ITEM]
    for user in range(1, len(found)):
        row = problem.data.ratings().take(np.array([user]))
        design = np.c_[items[row.indices, :RANK], np.ones(len(row.indices))]
        target = row.values - items[row.indices, RANK] - design @ centres[user]
        lasso = Lasso(strengths[user] / row.weights.sum(), fit_intercept=False, tol=1e-8)
        assert_allclose(found[user], lasso.fit(design, target, row.weights).coef_, atol=2e-3)
    assert 0.2 < np.mean(found == 0) < 0.9


def test_the_graph_kernel_converges_to_its_closed_form():
    problem = Problem(USER)
    rows, (factors, weights, _) = problem.data.ratings(), problem.penalty
    links = rows.matrix(rows.weights).toarray() / np.sqrt(np.maximum(rows.sums(), 1))[:, None]
    assert_allclose(graph_factors(rows, np.eye(rows.n_columns)), links, rtol=1e-5)
    graph = np.zeros((rows.n_columns, factors.shape[1]), np.float32)
    for _ in range(5):
        graph = fit_graph(problem.data, factors, weights, graph)
    normal = links.T * weights @ links + np.eye(len(graph))
    assert_allclose(graph, np.linalg.solve(normal, links.T * weights @ factors), atol=1e-4)
