"""A fitted `BayesianMF`, and how it places users and items that come later."""

from typing import Self

import numpy as np

from ....core.arrays import Doubles, Floats, as_floats
from ....core.contract import UserStates
from ....core.dataset import Batch
from ....core.records import Record, stored, stored_input
from ....core.rows import opposite
from ....core.tables import Table
from ...shared.embedding import Embedding
from ...shared.factors import Factors, solve_rows, with_biases
from .chain import design_and_shift
from .constants import EMBEDDING_DAMPING


class Covariates(Record, saved_as="bayesian-covariates"):
    """What one side's prior means are regressed on: 1, the log count, the embedding, features."""

    low: Floats = stored("low")  # these four describe the log count and the embedding
    high: Floats = stored("high")
    mean: Floats = stored("mean")
    spread: Floats = stored("spread")
    damping: float = stored("damping", default=EMBEDDING_DAMPING)

    @classmethod
    def measure(cls, activity: Floats) -> Self:
        mean = as_floats(activity.mean(axis=0, dtype=np.float64))
        spread = as_floats(activity.std(axis=0, dtype=np.float64) + 1e-3)
        return cls(activity.min(axis=0), activity.max(axis=0), mean, spread)

    def of(self, batch: Batch, activity: Floats) -> Floats:
        scaled = (np.clip(activity, self.low, self.high) - self.mean) / self.spread
        # The embedding of a short row mostly names its few raters, and would let them overfit.
        counts = as_floats(batch.ratings.counts)[:, None]
        scaled[:, 1:] *= counts / (counts + self.damping)
        return with_ones(scaled, batch.features)


class SidePrior(Record, saved_as="bayesian-prior"):
    """What fold-in needs to know of one side.

    A row is solved against the other side's "state", which is where the chain ended. The
    "summary" of a row is its `[factors, bias]` over the whole chain.
    """

    covariates: Covariates = stored("covariates")
    weights: Floats = stored("weights")  # from covariates to the prior mean of the state
    precision: Doubles = stored("precision")
    noise_shape: float | None = stored("noise_shape")  # None if all rows have one noise level
    to_summary: Floats = stored("to_summary")  # from [1, state]
    cold_state: Floats = stored("cold_state")  # from [1, features], for rows without ratings
    cold_summary: Floats = stored("cold_summary")

    def table(self, batch: Batch, summary: Floats, state: Floats, noise: Floats) -> Table:
        """These arrays as a table, after filling in the rows without ratings."""
        cold = batch.ratings.counts == 0
        features = with_ones(batch.features[cold])
        state[cold], summary[cold] = features @ self.cold_state, features @ self.cold_summary
        noise[cold] = 1
        factors = with_biases(batch.side, summary[:, :-1], summary[:, -1])
        return Table(factors=factors, state=state, noise=noise)


class BayesianFactors(Factors, saved_as="bayesian-factors"):
    embedding: Embedding | None = stored_input("embedding")
    priors: list[SidePrior] = stored("priors")
    noise_precision: float = stored("noise_precision")

    def encode(self, batch: Batch, users: UserStates) -> Table:
        prior, ratings = self.priors[batch.side], batch.ratings
        other = self.table(opposite(batch.side), users)
        design, shift = design_and_shift(other["state"])
        covariates = prior.covariates.of(batch, activity(batch, self.embedding, users))
        posterior = solve_rows(
            ratings,
            design,
            prior.precision,
            shift=shift,
            prior_mean=covariates @ prior.weights,
            row_weight=np.full(len(batch), self.noise_precision),
            column_weight=as_floats(1 / other["noise"]),
        )
        state, noise = posterior.mean, np.ones(len(batch))
        if prior.noise_shape is not None:
            # A Gamma posterior. A fit to few ratings has too small an error to be trusted, so the
            # prior counts for one more rating for each fitted parameter.
            pseudo_count = 2 * prior.noise_shape + state.shape[1]
            squares = self.noise_precision * posterior.errors
            noise = (pseudo_count + squares) / (pseudo_count + ratings.sums())
        return prior.table(batch, with_ones(state) @ prior.to_summary, state, as_floats(noise))


def activity(batch: Batch, embedding: Embedding | None, users: UserStates) -> Floats:
    """Each row's log count and embedding; no columns without an embedding."""
    if embedding is None:
        return np.zeros((len(batch), 0), np.float32)
    vectors = embedding.table(batch.side, users)["vectors"][batch.codes]
    return np.column_stack([np.log1p(batch.ratings.counts, dtype=np.float32), vectors])


def with_ones(*blocks: Floats) -> Floats:
    return np.hstack([np.ones((len(blocks[0]), 1), np.float32), *blocks])
