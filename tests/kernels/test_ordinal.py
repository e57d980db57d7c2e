"""The kernels of the ordinal likelihood against plain NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import gamma, norm, truncnorm

from stagerec._kernels import cut_points, ordinal
from stagerec.core.padding import padded

N_USERS, N_ITEMS, N_LEVELS, N = 9, 30, 6, 700


def floats(x):
    return np.ascontiguousarray(x, np.float32)


class Case:
    def __init__(self, seed, size=0.5):
        rng = self.rng = np.random.default_rng(seed)
        self.users = np.sort(rng.integers(N_USERS, size=N, dtype=np.int32))
        self.users[self.users == 4] = 3  # leaves one without ratings
        self.indptr = np.searchsorted(self.users, np.arange(N_USERS + 1)).astype(np.int32)
        self.items = rng.integers(N_ITEMS, size=N, dtype=np.int32)
        self.levels = rng.integers(N_LEVELS, size=N, dtype=np.uint8)
        self.weights = floats(rng.uniform(0, 2, N))
        self.tables = [floats(rng.normal(0, size, (n, 5))) for n in (N_USERS, N_ITEMS)]
        self.roots = [floats(rng.uniform(0.7, 1.3, n)) for n in (N_USERS, N_ITEMS)]
        widths = rng.uniform(0.3, 0.9, (N_USERS, N_LEVELS + 1))
        widths[:, [1, -1]] = 1
        self.edges = floats(widths.cumsum(axis=1) - 3)
        self.positions = floats(rng.uniform(0.05, 0.95, N))
        self.means = (self.tables[0][self.users] * self.tables[1][self.items]).sum(axis=1)
        self.root = self.roots[0][self.users] * self.roots[1][self.items]

    def values(self, edges):
        low, high = edges[self.users, self.levels], edges[self.users, self.levels + 1]
        return low + self.positions * (high - low)

    def law(self):
        edges = np.where(
            np.arange(N_LEVELS + 1) % N_LEVELS, self.edges, [-np.inf] * N_LEVELS + [np.inf]
        )
        ends = [(edges[self.users, self.levels + k] - self.means) * self.root for k in (0, 1)]
        return truncnorm(*ends, self.means, 1 / self.root)

    def draw(self, shifts):
        sums = np.zeros((N_USERS, N_LEVELS, 5), np.float32)
        bits = (shifts * 2**16).astype(np.int16)
        pairs = self.indptr, self.items, self.levels, self.weights
        ordinal.draw_positions(
            *pairs,
            *map(padded, self.tables),
            *self.roots,
            self.edges,
            bits,
            1,
            self.positions,
            sums,
        )
        return sums

    def sums(self, edges):
        t, e = self.positions, self.values(edges) - self.means
        sums = np.zeros((N_USERS, N_LEVELS, 5))
        terms = np.column_stack([t**0, t, t * t, e, e * t]) * (self.weights * self.root**2)[:, None]
        np.add.at(sums, (self.users, self.levels), terms)
        return sums


def test_a_draw_mirrors_and_shifts_the_quantile():
    case = Case(0)
    law, shifts = case.law(), case.rng.uniform(-0.5, 0.5, N)
    before = law.cdf(case.values(case.edges))
    sums = case.draw(shifts)
    total = before + law.cdf(case.values(case.edges))
    # The kernel counts quantiles from the interval's far end, which turns the shift's sign.
    gaps = [np.abs((total - sign * shifts + 0.5) % 1 - 0.5) for sign in (1, -1)]
    assert np.minimum(*gaps).max() < 1e-3
    assert_allclose(sums, case.sums(case.edges), atol=2e-3)
    values = np.empty(N, np.float32)
    ordinal.latent_values(case.indptr, case.levels, case.positions, case.edges, values)
    assert_allclose(values, case.values(case.edges), atol=1e-5)


def test_a_value_stays_in_its_level_however_far_its_mean_is():
    case = Case(1, size=6.0)
    case.draw(case.rng.random(N) - 0.5)
    assert np.isfinite(case.positions).all()
    assert (case.positions[case.levels > 0] >= 0).all()
    assert (case.positions[case.levels < N_LEVELS - 1] <= 1).all()


@pytest.mark.parametrize("anchor", [1, 3, 5])
def test_widths_take_the_metropolis_steps_of_the_plain_density(anchor):
    case, concentration, rate = Case(2), 7.0, 2.0
    rng, sums = case.rng, case.draw(np.zeros(N))
    shapes = rng.uniform(10, 30, (N_USERS + 1, N_LEVELS - 2))
    shapes[-1] *= N_USERS
    shapes[-1, 1] = 0
    gammas, thresholds = rng.standard_gamma(shapes), rng.exponential(size=shapes.shape)
    typical = rng.uniform(0.5, 0.7, N_LEVELS - 2)
    widths, expected_typical = np.diff(case.edges).astype(float), typical.copy()

    def edges(widths):
        ends = np.pad(widths, [(0, 0), (1, 0)]).cumsum(axis=1)
        return ends - ends[:, [anchor]] + case.edges[:, [anchor]]

    def step(rows, k, x, prior_rate, row):
        def changed(y):
            new = widths.copy()
            new[rows, k + 1] *= y / x
            return new

        def energy(y):
            errors = (case.values(edges(changed(y))) - case.means) * case.root
            return case.weights @ errors**2 / 2 + prior_rate * y

        curvature, linear, _ = np.polyfit([0, 1, 2], [energy(y) for y in (0, 1, 2)], 2) * [2, 1, 1]
        curvature = abs(curvature)  # rounding may make that of a user without ratings negative
        shape, centre = shapes[row, k], np.roots([curvature, linear, -shapes[row, k]]).max()
        y = centre * gammas[row, k] / shape
        loss = energy(y) - energy(x) - shape / centre * (y - x)
        return (changed(y), y) if loss < thresholds[row, k] else (widths, x)

    for k in range(N_LEVELS - 2):
        for user in range(N_USERS):
            widths, _ = step(user, k, widths[user, k + 1], concentration / typical[k], user)
        if shapes[-1, k]:
            widths, expected_typical[k] = step(slice(None), k, typical[k], rate, -1)
    expected, start = edges(widths), case.edges.copy()
    cut_points.sample_widths(
        case.edges, sums, typical, anchor, shapes, gammas, thresholds, concentration, rate
    )
    assert np.abs(expected - start).max() > 0.1
    assert_allclose(case.edges, expected, atol=1e-3)
    assert_allclose(typical, expected_typical, atol=1e-3)
    assert_allclose(sums, case.sums(expected), atol=0.02)


def test_expected_ratings():
    case, out = Case(3, size=1.2), np.empty(N, np.float32)
    values = floats(np.sort(case.rng.normal(size=N_LEVELS)))
    ordinal.expected_ratings(case.users, case.means, 1 / case.root, case.edges, values, out)
    above = norm.sf(case.edges[case.users, 1:-1], case.means[:, None], 1 / case.root[:, None])
    assert_allclose(out, values[0] + above @ np.diff(values), atol=1e-4)


@pytest.mark.parametrize(("shape", "tolerance"), [(3, 0.003), (10, 0.001), (5000, 0.001)])
def test_gamma_draws_have_the_quantiles_of_their_bits(shape, tolerance):
    bits, out = np.arange(2**16, dtype=np.uint16), np.empty(2**16, np.float32)
    ordinal.gammas(np.full(2**16, shape, np.float32), bits, out)
    assert out.min() > 0
    assert_allclose(gamma.cdf(out, shape), (bits + 0.5) / 2**16, atol=tolerance)


def test_reorder():
    values, order = floats([3, 1, 4, 1.5]), np.array([2, 0, 3, 1], np.int32)
    ordinal.reorder(values, order, out := np.empty_like(values))
    assert_allclose(out, values[order])
