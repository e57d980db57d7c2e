"""The Gibbs sampler. Each side's state is a table of rows `[factors, bias]`."""

from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....core.rows import ITEM, USER, Rows
from ....core.threads import run
from ...shared.factors import Posterior, solve_rows
from .prior import RegressionPrior, sample_precisions

NOISE_SHAPES = (10.0, 40.0)  # Gamma priors on each user's and each item's noise precision
# Adler's overrelaxation: each draw lands opposite the last, which halves the random walk.
RELAXATION = -0.5


def solve_side(rows: Rows, other: Floats, **settings: Any) -> Posterior:
    """Fit rows against the other side's table."""
    design = other.copy()
    design[:, -1] = 1
    return solve_rows(rows, design, shift=other[:, -1], **settings)


class Chain:
    """A rating's noise precision is `precision * clarity[USER][u] * clarity[ITEM][i]`."""

    def __init__(
        self,
        rows: list[Rows],
        priors: list[RegressionPrior],
        start: list[Floats],
        uneven: bool,
        rng: np.random.Generator,
    ) -> None:
        self.rows, self.priors, self.uneven, self.rng = rows, priors, uneven, rng
        self.prior_rngs = rng.spawn(2)  # the two priors are sampled at once
        self.samples = start
        self.means = list(start)  # given the other side's sample; less noisy than the samples
        self.counts = [side.sums().astype(np.float32) for side in rows]
        self.clarity = [np.ones(len(side), np.float32) for side in rows]
        self.precision = 1.6

    def settle(self) -> None:
        """One round of least squares, which brings the start near the posterior."""
        for side in (USER, ITEM):
            self.samples[side] = self._solve(side, None).mean

    def sweep(self) -> None:
        for side in (USER, ITEM):
            posterior = self._solve(side, self.rng)
            self.means[side] = mean = posterior.mean
            fresh = (1 - RELAXATION**2) ** 0.5 * (posterior.sample - mean)
            self.samples[side] = mean + fresh + RELAXATION * (self.samples[side] - mean)
            self._sample_noise(side, posterior.errors)
        run(lambda s: self.priors[s].sample(self.samples[s], self.prior_rngs[s]), (USER, ITEM))

    def _solve(self, side: int, rng: np.random.Generator | None) -> Posterior:
        prior = self.priors[side]
        return solve_side(
            self.rows[side],
            self.samples[1 - side],
            precision=prior.precision,
            prior_mean=prior.means,
            row_weight=self.precision * self.clarity[side],
            column_weight=self.clarity[1 - side],
            rng=rng,
        )

    def _sample_noise(self, side: int, errors: Floats) -> None:
        counts = self.counts[side]
        if self.uneven:
            squares = self.precision * errors
            self.clarity[side] = sample_precisions(NOISE_SHAPES[side], counts, squares, self.rng)
        total = (errors * self.clarity[side]).sum(dtype=np.float64, keepdims=True)
        self.precision = float(sample_precisions(1.0, float(counts.sum()), total, self.rng)[0])
