"""The Gibbs sampler. Each side's state is a table of rows `[factors, bias]`."""

import numpy as np

from ...._kernels import ordinal
from ....core.arrays import Codes, Floats, as_floats
from ....core.rows import ITEM, SIDES, USER, Rows, opposite
from ....core.runtime.threads import run
from ...shared.factors import Posterior, solve_rows, task_ranges
from .constants import JITTER, N_PLAIN_DRAWS, NOISE_SHAPES, RELAXATION, START_NOISE_PRECISION
from .latent import LatentRatings
from .prior import RegressionPrior, sample_precisions


def design_and_shift(other: Floats) -> tuple[Floats, Floats]:
    """What a row's `[factors, bias]` multiply, and what is added, given the other side's."""
    design = other.copy()
    design[:, -1] = 1
    return design, other[:, -1]


class Chain:
    """A rating's noise precision is `precision` times its user's and its item's `row_precisions`.

    With `latent`, the factors are fitted to its values instead of the ratings.
    """

    def __init__(
        self,
        rows: list[Rows],
        priors: list[RegressionPrior],
        start: list[Floats],
        latent: LatentRatings | None,
        uneven: bool,
        rng: np.random.Generator,
    ) -> None:
        self.rows, self.priors, self.latent = rows, priors, latent
        self.uneven, self.rng = uneven, rng
        self.prior_rngs = rng.spawn(2)  # the two priors are sampled at once
        self.ranges = [task_ranges(side) for side in rows]
        self.samples = start
        self.means = list(start)  # given the other side's sample; less noisy than the samples
        self.counts = [side.sums().astype(np.float32) for side in rows]
        self.row_precisions = [np.ones(len(side), np.float32) for side in rows]
        self.precision = START_NOISE_PRECISION
        self.n_sweeps = 0

    def settle(self, n_rounds: int) -> None:
        """Least squares, to come near the posterior, then a draw, to be as spread out as it is."""
        for rng in [None] * n_rounds + [self.rng]:
            for side in SIDES:
                self.samples[side] = self._solve(side, rng, 0.0).sample

    def sweep(self) -> None:
        if self.latent is not None:
            precisions = [self.precision * self.row_precisions[USER], self.row_precisions[ITEM]]
            jitter = 1.0 if self.n_sweeps < N_PLAIN_DRAWS else JITTER
            self.latent.sample(self.samples, precisions, jitter, self.rng)
            self.rows = self.latent.values()
        for side in SIDES:
            posterior = self._solve(side, self.rng, RELAXATION)
            self.means[side], self.samples[side] = posterior.mean, posterior.sample
            self._sample_noise(side, posterior.errors)
        run(lambda s: self.priors[s].sample(self.samples[s], self.prior_rngs[s]), SIDES)
        self.n_sweeps += 1

    def predict(self, users: Codes, items: Codes, levels: Floats | None) -> Floats:
        """The ratings that the current draw expects."""
        left, right = self.samples[USER].take(users, 0), self.samples[ITEM].take(items, 0)
        scores = np.einsum("ij,ij->i", left[:, :-1], right[:, :-1]) + left[:, -1] + right[:, -1]
        if self.latent is not None and levels is not None:
            own = self.row_precisions[USER][users] * self.row_precisions[ITEM][items]
            spreads = as_floats((self.precision * own) ** -0.5)
            expected = np.empty_like(scores)
            ordinal.expected_ratings(users, scores, spreads, self.latent.edges, levels, expected)
            scores = expected
        return as_floats(scores)

    def _solve(self, side: int, rng: np.random.Generator | None, relaxation: float) -> Posterior:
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
            previous=self.samples[side],
            relaxation=relaxation,
            ranges=self.ranges[side],
        )

    def _sample_noise(self, side: int, errors: Floats) -> None:
        counts = self.counts[side]
        if self.uneven:
            shape, squares = NOISE_SHAPES[side], self.precision * errors
            self.row_precisions[side] = sample_precisions(shape, counts, squares, self.rng)
        if self.latent is None or self.latent.has_unit:
            total = (errors * self.row_precisions[side]).sum(dtype=np.float64)
            # Its prior is Gamma(1, 1).
            self.precision = self.rng.gamma(1 + float(counts.sum()) / 2, 1 / (1 + total / 2))
