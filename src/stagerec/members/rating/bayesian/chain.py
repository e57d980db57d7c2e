"""The Gibbs sampler. Each side's state is a table of rows `[factors, bias]`."""

import numpy as np

from ....core.arrays import Floats
from ....core.rows import ITEM, USER, Rows, opposite
from ....core.threads import run
from ...shared.factors import Posterior, solve_rows
from .constants import NOISE_SHAPES, RELAXATION, START_NOISE_PRECISION
from .prior import RegressionPrior, sample_precisions


def design_and_shift(other: Floats) -> tuple[Floats, Floats]:
    """What a row's `[factors, bias]` multiply, and what is added, given the other side's."""
    design = other.copy()
    design[:, -1] = 1
    return design, other[:, -1]


class Chain:
    """A rating's noise precision is `precision` times its user's and item's `row_precisions`."""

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
        self.row_precisions = [np.ones(len(side), np.float32) for side in rows]
        self.precision = START_NOISE_PRECISION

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
        design, shift = design_and_shift(self.samples[opposite(side)])
        return solve_rows(
            self.rows[side],
            design,
            shift=shift,
            precision=prior.precision,
            prior_mean=prior.means,
            row_weight=self.precision * self.row_precisions[side],
            column_weight=self.row_precisions[opposite(side)],
            rng=rng,
        )

    def _sample_noise(self, side: int, errors: Floats) -> None:
        counts = self.counts[side]
        if self.uneven:
            squares = self.precision * errors
            self.row_precisions[side] = sample_precisions(
                NOISE_SHAPES[side], counts, squares, self.rng
            )
        total = (errors * self.row_precisions[side]).sum(dtype=np.float64, keepdims=True)
        self.precision = float(sample_precisions(1.0, float(counts.sum()), total, self.rng)[0])
