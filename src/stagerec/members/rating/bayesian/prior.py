"""Gaussian priors on a side's factors, with means regressed on what is known of each row."""

import numpy as np
from scipy.linalg import lapack

from ...._kernels import ordinal
from ....core.arrays import Array, Codes, Doubles, Floats, Mask, as_floats
from ...shared.factors import random_bits
from ...shared.linalg import gram
from .constants import RELAXATION, START_BIAS_PRECISION, START_PENALTY, START_PRECISION

BLOCK = 128  # rows; BLAS multiplies small matrices in place, and copies large ones first


class RegressionPrior:
    """`x[r] ~ N(covariates[r] @ weights, precision^-1)`, with all its parameters sampled.

    The precision has a Wishart prior. As in Macau (Simm et al. 2017), the weights have a
    matrix-normal prior, here with one Gamma-distributed penalty per group of covariates, so
    that useless groups are switched off. Rows without ratings carry no evidence.
    """

    def __init__(self, covariates: Floats, groups: Codes, rated: Mask, width: int) -> None:
        self.unrated, self.n_rated, self.groups = np.flatnonzero(~rated), int(rated.sum()), groups
        # Each row's covariates and then its x; zeros for rows without ratings, and to fill a block.
        n_rows, n = covariates.shape
        self.table = np.zeros((n_rows + -n_rows % BLOCK, n + width), np.float32)
        np.multiply(covariates, rated[:, None], out=self.table[:n_rows, :n])
        self.moments = gram(self.table)
        self.penalties = np.full(groups.max() + 1, START_PENALTY)
        self.precision = np.diag([START_PRECISION] * (width - 1) + [START_BIAS_PRECISION])
        self.half: Doubles | None = None  # an upper triangular root of the precision, once drawn
        self.weights = np.zeros((len(groups), width), np.float32)
        self.means = np.zeros((len(covariates), width), np.float32)

    def sample(self, x: Floats, rng: np.random.Generator) -> None:
        """Draw every parameter given the rows' factors `x`."""
        n, width = len(self.groups), x.shape[1]
        # One Cholesky factor of the joint moments holds the regression and its residual scatter.
        moments = self.moments.copy()
        self.table[: len(x), n:] = x
        self.table[self.unrated, n:] = 0
        blocks = self.table.reshape(-1, BLOCK, n + width)
        moments[n:] = (blocks[..., n:].mT @ blocks).sum(axis=0, dtype=np.float64)
        ridge = np.concatenate([self.penalties[self.groups], np.ones(width)])
        # The second term outweighs the rounding of sums in single precision.
        moments.flat[:: n + width + 1] += ridge + 1e-5 * moments.diagonal()
        root = np.linalg.cholesky(moments).T
        # The weights and the rows hold each other back, so the weights are overrelaxed too.
        noise = rng.standard_normal((n, width))
        if self.half is not None:
            previous = (root[:n, :n] @ self.weights - root[:n, n:]) @ self.half
            noise = RELAXATION * previous + (1 - RELAXATION**2) ** 0.5 * noise
        # Bartlett's decomposition of a Wishart draw, with the weights integrated out.
        bartlett = np.triu(rng.standard_normal((width, width)), 1)
        np.fill_diagonal(bartlett, np.sqrt(rng.chisquare(self.n_rated + 1 + np.arange(width))))
        half = self.half = _solve_upper(root[n:, n:], bartlett)
        self.precision = half @ half.T
        noise = _solve_upper(half, noise.T, transposed=True).T
        weights = _solve_upper(root[:n, :n], root[:n, n:] + noise)
        # Each penalty's posterior, under a vague Gamma(1, 0.0005) prior.
        sizes = np.bincount(self.groups, ((weights @ half) ** 2).sum(axis=1))
        self.penalties = rng.gamma(1 + np.bincount(self.groups) * width / 2, 2 / (1e-3 + sizes))
        self.weights = as_floats(weights)
        self.means = (blocks[..., :n] @ self.weights).reshape(-1, width)[: len(x)]


def sample_precisions(
    shape: float, counts: Floats, squares: Floats, rng: np.random.Generator
) -> Floats:
    """Precisions with a Gamma(shape, shape) prior, given `counts` values and their `squares`."""
    return as_floats(gamma_draws(shape + counts / 2, rng) / (shape + squares / 2))


def gamma_draws(shapes: Array, rng: np.random.Generator) -> Floats:
    """Quick standard Gamma draws, one for each row of a chain. Shapes should be 3 or more."""
    draws = np.empty(shapes.shape, np.float32)
    ordinal.gammas(as_floats(shapes).ravel(), random_bits(rng, shapes.size), draws.ravel())
    return draws


def _solve_upper(upper: Array, right: Array, transposed: bool = False) -> Doubles:
    return np.asarray(lapack.dtrtrs(upper, right, trans=int(transposed))[0])
