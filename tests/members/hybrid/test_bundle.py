import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize as general_minimize

from stagerec._kernels import planes
from stagerec.members.rating.hybrid.bundle import minimize


def simplex_maximum(heights, gram):
    n = len(heights)
    return general_minimize(
        lambda x: x @ gram @ x / 2 - heights @ x,
        np.full(n, 1 / n),
        method="SLSQP",
        bounds=[(0, 1)] * n,
        constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
        tol=1e-12,
    )


def test_the_kernel_solves_the_dual_of_its_planes():
    rng = np.random.default_rng(0)
    points, gradients = rng.standard_normal((2, 6, 1, 9), np.float32)
    losses = rng.standard_normal((6, 1))
    state = np.zeros((1, 6, 9), np.float32), np.zeros((1, 6)), np.zeros((1, 6, 6)), np.zeros((1, 6))
    minimum, bound = np.empty((1, 9), np.float32), np.empty(1)
    for step, tangent in enumerate(zip(points, losses, gradients, strict=True)):
        planes.add_planes(np.int32([0]), step, *tangent, np.array([1e-9]), *state, minimum, bound)
    slopes = gradients[:, 0].astype(float)
    dual = simplex_maximum(losses[:, 0] - (slopes * points[:, 0]).sum(1), slopes @ slopes.T)
    assert_allclose(bound, -dual.fun, atol=1e-5)
    assert_allclose(minimum[0], -dual.x @ slopes, atol=1e-4)


@pytest.mark.parametrize("capacity", [3, 20])  # 3 forces planes to be merged
def test_reaches_the_closed_form_of_ridge_regression(capacity):
    rng = np.random.default_rng(1)
    x, y = rng.standard_normal((7, 30, 5)) / 3, rng.standard_normal((7, 30))

    def oracle(active, points):
        errors = np.einsum("pnd,pd->pn", x[active], points) - y[active]
        gradients = np.einsum("pnd,pn->pd", x[active], errors)
        return (errors**2).sum(1) / 2, gradients.astype(np.float32)

    found = minimize(oracle, np.zeros((7, 5), np.float32), 1e-7, 300, capacity)
    exact = np.linalg.solve(x.mT @ x + np.eye(5), x.mT @ y[..., None])[..., 0]
    assert_allclose(found, exact, atol=2e-3)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-5])
def test_stops_within_the_tolerance_of_a_general_solver_on_a_hinge(tolerance):
    rng = np.random.default_rng(2)
    x, calls = rng.standard_normal((40, 4)) + 0.4, []

    def oracle(active, points):
        calls.append(active)
        shortfall = np.maximum(1 - points @ x.T, 0)
        return shortfall.sum(1), -((shortfall > 0) @ x).astype(np.float32)

    exact = general_minimize(
        lambda z: z[:4] @ z[:4] / 2 + z[4:].sum(),  # the weights, then a slack for each point
        np.ones(44),
        method="SLSQP",
        bounds=[(None, None)] * 4 + [(0, None)] * 40,
        constraints={"type": "ineq", "fun": lambda z: z[4:] - 1 + x @ z[:4]},
        tol=1e-10,
    ).fun
    found = minimize(oracle, np.zeros((1, 4), np.float32), tolerance, 500)
    assert len(calls) < 200
    reached = oracle(None, found)[0][0] + (found**2).sum() / 2
    assert exact - 1e-5 <= reached <= exact / (1 - tolerance) + 1e-5
