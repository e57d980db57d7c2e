"""Biased matrix factorization by stochastic gradient descent."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from ..._kernels import descent
from ...core.arrays import Array, Doubles, Floats
from ...core.context import FitContext
from ...core.contract import UserStates
from ...core.dataset import Batch
from ...core.padding import padded
from ...core.parameters import estimator, positive, real, whole
from ...core.records import stored
from ...core.rows import ITEM, USER, Rows, opposite
from ...core.runtime.threads import run
from ...core.tables import Table
from ..shared.factors import BIAS_COLUMN, Factors, solve_rows, with_biases
from .history import IterativeModel, IterativePredictor, Monitor

RATINGS_PER_BLOCK = 50_000
BIAS_SHARE = 0.3  # of a row's penalty; biases need less shrinking than factors
MAX_STEP = 0.2
MAX_ERROR = 4.0  # in standard deviations, so that no outlier throws the descent off
START = 0.3  # the range of the first factors
BIAS, PENALTY = 0, 1  # the columns of the kernel's table of terms


class BiasedFactors(Factors, IterativePredictor, saved_as="biased-factors"):
    penalty: float = stored("penalty")
    damping: float = stored("damping")
    bias_share: float = stored("bias_share", default=BIAS_SHARE)

    def encode(self, batch: Batch, users: UserStates) -> Table:
        other_side = opposite(batch.side)
        other = self.factors(other_side, users)
        design = np.delete(other, BIAS_COLUMN[other_side], axis=1)  # factors, then ones
        solved = solve_rows(
            batch.ratings,
            design,
            np.diag([1.0] * (design.shape[1] - 1) + [self.bias_share]),
            shift=other[:, BIAS_COLUMN[other_side]],
            row_weight=1 / (self.damping + self.penalty * batch.ratings.sums()),
        ).mean
        return Table(factors=with_biases(batch.side, solved[:, :-1], solved[:, -1]))


@estimator
class RegularizedSVD(IterativeModel, saved_as="RegularizedSVD"):
    """Predicts `mean + a[u] + b[i] + p[u] @ q[i]`, fitted by stochastic gradient descent.

    Minimizes the squared error plus `(damping + penalty * n) * (|p|^2 + 0.3 a^2)` for each user
    with n ratings, and likewise for each item (Funk 2006; Paterek 2007). Threads work on blocks
    that share no user or item (Gemulla et al. 2011), so the result is repeatable. The users are
    then solved exactly, as in fold-in.

    Parameters
    ----------
    rank : int, default 32
    n_epochs : int, default 20
    learning_rate : float, default 0.07
        That of the first epoch; it falls linearly towards zero.
    penalty : float, default 0.035
    damping : float, default 8
    """

    rank: int = whole(32)
    n_epochs: int = whole(20)
    learning_rate: float = positive(0.07)
    penalty: float = real(0.035)
    damping: float = positive(8.0)

    def learn(self, context: FitContext) -> BiasedFactors:
        rng, rows = context.rng(self.random_state), context.data.ratings()
        if rows.weights is not None:  # a heavier weight would overshoot
            heaviest = max(MAX_STEP / self.learning_rate, 1)
            rows = replace(rows, weights=np.minimum(rows.weights, heaviest))
        totals: list[Array] = [rows.sums(), np.bincount(rows.indices, rows.weights, rows.n_columns)]
        factors = [self._first_factors(total, rng) for total in totals]
        terms = [self._first_terms(total) for total in totals]
        blocks = shuffled_blocks(rows, rng)
        n, monitor = len(blocks), Monitor(context)

        def descend(rate: float, block: Array) -> None:
            tables = factors[USER], factors[ITEM], terms[USER], terms[ITEM]
            descent.descend(block, *tables, rate, BIAS_SHARE, MAX_ERROR)

        for epoch in range(self.n_epochs):
            rate = self.learning_rate * (1 - epoch / self.n_epochs)
            for shift in rng.permutation(n):
                run(partial(descend, rate), [blocks[k][(k + shift) % n] for k in range(n)])
            biases = terms[USER][monitor.pairs.users, BIAS] + terms[ITEM][monitor.pairs.items, BIAS]
            monitor.record(biases + monitor.scores(factors[USER], factors[ITEM]))
        items = with_biases(ITEM, factors[ITEM][:, : self.rank], terms[ITEM][:, BIAS])
        table, history = Table(factors=items), monitor.history()
        return BiasedFactors(self.penalty, self.damping, items=table, history=history)

    def _first_factors(self, totals: Doubles, rng: np.random.Generator) -> Floats:
        factors = padded(START * (rng.random((len(totals), self.rank), np.float32) - 0.5))
        factors[totals == 0] = 0  # no rating will ever move these
        return factors

    def _first_terms(self, totals: Doubles) -> Floats:
        """Each row's bias, and the part of its penalty that each of its ratings bears."""
        terms = np.zeros((len(totals), 2), np.float32)
        shares = self.penalty + self.damping / np.maximum(totals, 1e-9)
        terms[:, PENALTY] = np.minimum(shares, 1 / MAX_STEP)  # no step shrinks a row past zero
        return terms


def shuffled_blocks(rows: Rows, rng: np.random.Generator) -> list[list[Array]]:
    """The ratings in a square grid of user ranges and item ranges, each block in random order."""
    n_ratings, item_counts = len(rows.indices), rows.column_counts()
    n = max(2 * round((n_ratings / RATINGS_PER_BLOCK) ** 0.5 / 2), 1)  # even, to suit two threads
    item_blocks = ((np.cumsum(item_counts) - item_counts) * n // (n_ratings + 1)).astype(np.int32)
    cuts = np.searchsorted(rows.indptr, np.arange(n + 1) * n_ratings // n)
    generators = rng.spawn(n)
    ratings = np.zeros(n_ratings, descent.RATING)

    def deal(k: int) -> list[Array]:
        span, starts = rows.span(slice(cuts[k], cuts[k + 1])), np.empty(n + 1, np.int32)
        bits = generators[k].integers(1 << 32, size=span[-1] - span[0], dtype=np.uint32)
        entries = rows.indices, rows.values, rows.weights
        descent.deal(span, cuts[k], *entries, item_blocks, bits, starts, ratings)
        return [ratings[start:stop] for start, stop in pairwise(starts)]

    return run(deal, range(n))
