"""Biased matrix factorization by stochastic gradient descent."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._kernels import descent
from ...core.arrays import Codes, Doubles, Floats
from ...core.padding import padded
from ...core.parameters import estimator, positive, real, whole
from ...core.part import Tables
from ...core.rows import ITEM, USER, Rows
from ...core.threads import run
from ...core.training import Batch, TrainingSet
from ..shared.factors import FactorModel, solve_rows, with_biases

RATINGS_PER_BLOCK = 50_000
BIAS_SHARE = 0.3  # of a row's penalty; biases need less shrinking than factors
MAX_STEP = 0.2
MAX_ERROR = 4.0  # in standard deviations, so that no outlier throws the descent off
START = 0.3  # the range of the first factors


@estimator
class RegularizedSVD(FactorModel):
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

    def _fit(self, data: TrainingSet) -> None:
        rng = self._rng()
        rows = data.by_user
        if rows.weights is not None:  # a heavier weight would overshoot
            heaviest = max(MAX_STEP / self.learning_rate, 1)
            rows = replace(rows, weights=np.minimum(rows.weights, heaviest))
        totals: list[Any] = [rows.sums(), np.bincount(rows.indices, rows.weights, rows.n_columns)]
        factors = [self._first_factors(total, rng) for total in totals]
        terms = [self._first_terms(total) for total in totals]
        blocks = shuffled_blocks(rows, data.item_counts, rng)
        n = len(blocks)

        def descend(rate: float, block: NDArray[Any]) -> None:
            tables = factors[USER], factors[ITEM], terms[USER], terms[ITEM]
            descent.descend(block, *tables, rate, BIAS_SHARE, MAX_ERROR)

        for epoch in range(self.n_epochs):
            rate = self.learning_rate * (1 - epoch / self.n_epochs)
            for shift in rng.permutation(n):
                run(partial(descend, rate), [blocks[k][(k + shift) % n] for k in range(n)])
        items = with_biases(ITEM, factors[ITEM][:, : self.rank], terms[ITEM][:, 0])
        self.tables_[ITEM] = {"factors": items}
        self._fit_side(USER)

    def _first_factors(self, totals: Doubles, rng: np.random.Generator) -> Floats:
        factors = padded(START * (rng.random((len(totals), self.rank), np.float32) - 0.5))
        factors[totals == 0] = 0  # no rating will ever move these
        return factors

    def _first_terms(self, totals: Doubles) -> Floats:
        """Each row's bias, and the part of its penalty that each of its ratings bears."""
        terms = np.zeros((len(totals), 2), np.float32)
        shares = self.penalty + self.damping / np.maximum(totals, 1e-9)
        terms[:, 1] = np.minimum(shares, 1 / MAX_STEP)  # no step shrinks a row past zero
        return terms

    def _fit_rows(self, batch: Batch) -> Tables:
        other = self.tables_[1 - batch.side]["factors"]
        design = np.delete(other, -1 - batch.side, axis=1)  # the factors and the column of ones
        solved = solve_rows(
            batch.rows,
            design,
            np.diag([1.0] * (design.shape[1] - 1) + [BIAS_SHARE]),
            shift=other[:, -1 - batch.side],
            row_weight=1 / (self.damping + self.penalty * batch.rows.sums()),
        ).mean
        return {"factors": with_biases(batch.side, solved[:, :-1], solved[:, -1])}


def shuffled_blocks(
    rows: Rows, item_counts: Codes, rng: np.random.Generator
) -> list[list[NDArray[Any]]]:
    """The ratings in a square grid of user ranges and item ranges, each block in random order."""
    n_ratings = len(rows.indices)
    n = max(2 * round((n_ratings / RATINGS_PER_BLOCK) ** 0.5 / 2), 1)  # even, to suit two threads
    item_blocks = ((np.cumsum(item_counts) - item_counts) * n // (n_ratings + 1)).astype(np.int32)
    cuts = np.searchsorted(rows.indptr, np.arange(n + 1) * n_ratings // n)
    generators = rng.spawn(n)
    ratings = np.zeros(n_ratings, descent.RATING)

    def deal(k: int) -> list[NDArray[Any]]:
        span, starts = rows.span(slice(cuts[k], cuts[k + 1])), np.empty(n + 1, np.int32)
        bits = generators[k].integers(1 << 32, size=span[-1] - span[0], dtype=np.uint32)
        entries = rows.indices, rows.values, rows.weights
        descent.deal(span, cuts[k], *entries, item_blocks, bits, starts, ratings)
        return [ratings[start:stop] for start, stop in pairwise(starts)]

    return run(deal, range(n))
