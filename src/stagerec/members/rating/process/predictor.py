"""A fitted `GaussianProcess`: the vectors that it works on, and each row's solved process."""

from dataclasses import replace
from typing import Self

import numpy as np

from ....core.arrays import Codes, Floats, Positions, as_codes, as_floats
from ....core.contract import Pairs, Part, Predictor, UserStates
from ....core.dataset import Batch
from ....core.records import stored, stored_input
from ....core.rows import ITEM, USER, Rows, opposite
from ....core.tables import Table, blanked
from ...shared.factors import BIAS_COLUMN, FACTOR_COLUMNS
from ...shared.linalg import pair_products
from ...shared.process_rows import Covariance, predict_processes, solve_processes
from ...shared.subsets import capped
from ..bayesian.factors import BayesianFactors, activity
from .constants import FACTORS_IN_MEAN, N_COMPONENTS, N_FACTORS


class Processes(Predictor, saved_as="processes"):
    """Each row of `side` has a solved process, and each row of the other side an input vector."""

    factors: BayesianFactors = stored_input("factors")
    side: int = stored("side")
    max_row: int = stored("max_row")
    centres: list[Floats] = stored("centres")  # of each of the `blocks`
    scales: list[Floats] = stored("scales")
    covariance: Covariance = stored("covariance")
    noise: float = stored("noise")
    # The inputs that processes are solved against, if these are not the other side's current
    # vectors. An item's process rests on the training users, whom visitors replace.
    support: Floats | None = stored("support", default=None)
    n_factors: int = stored("n_factors", default=N_FACTORS)
    n_components: int = stored("n_components", default=N_COMPONENTS)
    factors_in_mean: float = stored("factors_in_mean", default=FACTORS_IN_MEAN)

    def encode(self, batch: Batch, users: UserStates) -> Table:
        factors = self.factors.factors(batch.side, users)[batch.codes]
        if batch.side != self.side:
            vectors = np.hstack(self.scaled_blocks(batch, factors, users))
            factors[:, FACTOR_COLUMNS] *= self.factors_in_mean
            return Table(vectors=vectors, mean=factors)
        other, support = self.table(opposite(self.side), users), self._support(users)
        rows = capped(batch.ratings.within(len(support)), self.max_row)
        scores = pair_products(factors, other["mean"], rows.owners(), rows.indices)
        means = self.factors.to_ratings(scores, users, self.pairs(batch.codes, rows))
        noise = self.noise * self.relative_noise(rows, users)
        residuals = rows.with_values(rows.values - means)
        return Table(solved=solve_processes(residuals, support, self.covariance, noise))

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        own, other = self.table(self.side, users), self.table(opposite(self.side), users)
        rows, columns = pairs.codes(self.side), pairs.codes(opposite(self.side))
        scores = pair_products(self.factors.factors(self.side, users), other["mean"], rows, columns)
        return self.factors.to_ratings(scores, users, pairs) + predict_processes(
            own.rows("solved"),
            self._support(users),
            self.covariance,
            rows,
            columns,
            pairs.times,
            other["vectors"],
        )

    def predict_all(self, users: UserStates, pairs: Pairs) -> Floats:
        return self.predict(users, pairs)  # all at once, so that each row is gathered only once

    def forgetting(self, side: int, codes: Codes) -> Self:
        if self.support is None or side == self.side:
            return self
        return replace(self, support=blanked(self.support, codes[codes < len(self.support)]))

    def for_serving(self) -> Part:
        # An item's process is its users' ratings, so the factors stand in for it.
        return self.factors if self.side == ITEM else self

    def pairs(self, codes: Positions, rows: Rows) -> Pairs:
        """The entries of some rows of this side, whose codes are given."""
        own = as_codes(np.repeat(codes, rows.counts))
        return Pairs(own, rows.indices) if self.side == USER else Pairs(rows.indices, own)

    def relative_noise(self, rows: Rows, users: UserStates) -> Floats:
        """For each entry, the square of its column's relative noise variance in the factors."""
        noise = self.factors.table(opposite(self.side), users)["noise"]
        return as_floats(noise.take(rows.indices) ** 2)

    def blocks(self, batch: Batch, factors: Floats, users: UserStates) -> list[Floats]:
        """Factors, embedding, bias, log count and any features; a block may have no columns."""
        embedded = activity(batch, self.factors.embedding, users, self.n_components)[:, 1:]
        return [
            factors[:, FACTOR_COLUMNS][:, : self.n_factors],
            embedded / (np.linalg.norm(embedded, axis=1, keepdims=True) + 1e-9),
            factors[:, [BIAS_COLUMN[batch.side]]],
            np.log1p(batch.seen.counts, dtype=np.float32)[:, None],
            *([batch.features] if batch.features.shape[1] else []),
        ]

    def scaled_blocks(self, batch: Batch, factors: Floats, users: UserStates) -> list[Floats]:
        blocks = zip(self.blocks(batch, factors, users), self.centres, self.scales, strict=True)
        return [(block - centre) * scale for block, centre, scale in blocks]

    def _support(self, users: UserStates) -> Floats:
        if self.support is not None:
            return self.support
        return self.table(opposite(self.side), users)["vectors"]
