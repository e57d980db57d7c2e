"""A fitted `BayesianMF`, and how it places users and items that come later."""

from typing import Self

import numpy as np

from ....core.arrays import Array, Codes, Doubles, Floats, Subset, as_floats
from ....core.contract import Pairs, Predictor, UserStates
from ....core.dataset import Batch
from ....core.records import Record, stored, stored_input
from ....core.rows import USER, Rows, opposite
from ....core.tables import Table
from ...shared.embedding import Embedding
from ...shared.factors import FACTOR_COLUMNS, Factors, solve_rows, with_biases
from ...shared.linalg import sparse_product
from ...shared.subsets import without_empty_columns
from ..history import IterativePredictor
from .chain import design_and_shift
from .constants import EMBEDDING_DAMPING

MEASURED_ROWS = 8192  # are enough for a mean and a spread


class Covariates(Record, saved_as="bayesian-covariates"):
    """What one side's prior means are regressed on: 1, the log count, the embedding, features."""

    low: Floats = stored("low")  # these four describe the log count and the embedding
    high: Floats = stored("high")
    mean: Floats = stored("mean")
    spread: Floats = stored("spread")
    damping: float = stored("damping", default=EMBEDDING_DAMPING)
    unit_length: bool = stored("unit_length", default=True)  # of the embedding, before all else

    @classmethod
    def measure(cls, activity: Floats) -> Self:
        activity = _with_unit_length(activity)
        some = activity[:: len(activity) // MEASURED_ROWS + 1].astype(np.float64)
        mean, spread = as_floats(some.mean(axis=0)), as_floats(some.std(axis=0) + 1e-3)
        return cls(activity.min(axis=0), activity.max(axis=0), mean, spread, EMBEDDING_DAMPING)

    def of(self, counts: Codes, activity: Floats, features: Floats) -> Floats:
        activity = _with_unit_length(activity) if self.unit_length else activity
        scaled = np.clip(activity, self.low, self.high)
        scaled -= self.mean
        scaled /= self.spread
        # The embedding of a short row mostly names its few raters, and would let them overfit.
        scaled[:, 1:] *= as_floats(counts / (counts + self.damping))[:, None]
        return with_ones(scaled, features)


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
    cold_state: Floats = stored("cold_state")  # from [1, features], for rows without events
    cold_summary: Floats = stored("cold_summary")
    pool_state: Floats | None = stored("pool_state", default=None)  # of rows with one event
    pool_summary: Floats | None = stored("pool_summary", default=None)
    mean_affinity: float = stored("mean_affinity", default=0.0)  # see `affinities`
    newcomer_share: float | None = stored("newcomer_share", default=None)  # of the unseen rows

    def means(self, batch: Batch, embedding: Embedding | None, users: UserStates) -> Floats:
        """The prior mean of each row's state."""
        counts, means = batch.seen.counts, np.empty((len(batch), len(self.precision)), np.float32)
        own: Subset = slice(None)
        if self.pool_state is not None:
            means[:], own = self.pool_state, counts > 1
        described = activity(batch, embedding, users, rows=own)
        means[own] = self.covariates.of(counts[own], described, batch.features[own]) @ self.weights
        return means

    def noise(self, squares: Array, ratings: Rows) -> Doubles:
        """The rows' relative noise variances, given their sums of standardized squared errors."""
        if self.noise_shape is None:
            return np.ones(len(ratings))
        # A Gamma posterior. A fit to few ratings has too small an error to be trusted, so the
        # prior counts for one more rating for each fitted parameter.
        pseudo_count = 2 * self.noise_shape + len(self.precision)
        return np.asarray((pseudo_count + squares) / (pseudo_count + ratings.sums()))

    def summaries(self, batch: Batch, state: Floats) -> Floats:
        summaries = with_ones(state) @ self.to_summary
        if self.pool_state is not None:
            single = batch.seen.counts == 1
            change = (state[single] - self.pool_state) @ self.to_summary[1:]
            summaries[single] = self.pool_summary + change
        return summaries

    def table(self, batch: Batch, summary: Floats, solved: Table, affinity: Floats) -> Table:
        """`solved` with the columns that predict, after filling in the rows without events."""
        cold = batch.seen.counts == 0
        features = with_ones(batch.features[cold])
        solved["state"][cold], solved["noise"][cold] = features @ self.cold_state, 1
        summary[cold] = features @ self.cold_summary
        factors = with_biases(batch.side, summary[:, :-1], summary[:, -1])
        if self.newcomer_share is None:
            return Table(factors=factors, **solved.columns)
        affinity = as_floats((affinity - self.mean_affinity) * ~cold)
        newcomer = as_floats(self.newcomer_share * cold)
        return Table(factors=factors, affinity=affinity, newcomer=newcomer, **solved.columns)


class BayesianFactors(Factors, IterativePredictor, saved_as="bayesian-factors"):
    embedding: Embedding | None = stored_input("embedding")
    priors: list[SidePrior] = stored("priors")
    noise_precision: float = stored("noise_precision")

    def encode(self, batch: Batch, users: UserStates) -> Table:
        prior = self.priors[batch.side]
        solved = self.solve(batch, prior.means(batch, self.embedding, users), users)
        summary = prior.summaries(batch, solved["state"])
        others = self.factors(opposite(batch.side), users)
        affinity = affinities(batch.ratings, summary[:, :-1], others[:, FACTOR_COLUMNS])
        return prior.table(batch, summary, solved, affinity)

    def moved(self, batch: Batch, users: UserStates) -> Floats:
        """The column "factors" of known rows whose weights have changed a little."""
        prior, start = self.priors[batch.side], self.table(batch.side, users)["state"][batch.codes]
        solved = self.solve(batch, prior.means(batch, self.embedding, users), users, start)
        summary = prior.summaries(batch, solved["state"])
        return with_biases(batch.side, summary[:, :-1], summary[:, -1])

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        return self.to_ratings(super().predict(users, pairs), users, pairs)

    def predict_block(self, users: UserStates, rows: Codes, n_items: int) -> Floats:
        # One product of the factors would skip `to_ratings`.
        return Predictor.predict_block(self, users, rows, n_items)

    def solve(
        self, batch: Batch, prior_mean: Floats, users: UserStates, near: Floats | None = None
    ) -> Table:
        """The rows' "state", which may be known to lie `near` some, and their "noise"."""
        prior, other = self.priors[batch.side], self.table(opposite(batch.side), users)
        design, shift = design_and_shift(other["state"])
        posterior = solve_rows(
            batch.ratings,
            design,
            prior.precision,
            shift=shift,
            prior_mean=prior_mean,
            row_weight=np.full(len(batch), self.noise_precision),
            column_weight=as_floats(1 / other["noise"]),
        )
        noise = prior.noise(self.noise_precision * posterior.errors, batch.ratings)
        return Table(state=posterior.mean, noise=as_floats(noise))

    def to_ratings(self, scores: Floats, users: UserStates, pairs: Pairs) -> Floats:
        """The ratings to expect where the factors give these scores."""
        if self.priors[USER].newcomer_share is None:
            return scores
        # A newcomer suits whoever chooses it as well as their other choices do.
        own, items = users[self], self.items
        for_user = own["affinity"][pairs.users] * items["newcomer"][pairs.items]
        return as_floats(
            scores + for_user + own["newcomer"][pairs.users] * items["affinity"][pairs.items]
        )


def affinities(ratings: Rows, own: Floats, others: Floats) -> Floats:
    """How well each row's factors suit those of what it rated, on average."""
    if len(ratings.indices) < len(others):  # a visitor's cost must not grow with the catalogue
        ratings, used = without_empty_columns(ratings)
        others = others[used]
    sums = sparse_product(ratings, others)
    return as_floats(np.einsum("ij,ij->i", sums, own) / (ratings.counts + 1))


def activity(
    batch: Batch,
    embedding: Embedding | None,
    users: UserStates,
    n_components: int | None = None,
    rows: Subset = slice(None),
) -> Floats:
    """Each row's log count and the start of its embedding; no columns without an embedding."""
    codes, counts = batch.codes[rows], batch.seen.counts[rows]
    if embedding is None:
        return np.zeros((len(codes), 0), np.float32)
    vectors = embedding.table(batch.side, users)["vectors"][codes, :n_components]
    return np.column_stack([np.log1p(counts, dtype=np.float32), vectors])


def _with_unit_length(activity: Floats) -> Floats:
    """The length of an embedding only repeats the count."""
    vectors = activity[:, 1:]
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + np.float32(1e-9)
    scaled = activity / lengths[:, None]
    scaled[:, :1] = activity[:, :1]
    return as_floats(scaled)


def with_ones(*blocks: Floats) -> Floats:
    return np.hstack([np.ones((len(blocks[0]), 1), np.float32), *blocks])
