"""`BayesianMF`: starting the chain, summarizing it, and fold-in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ....core.arrays import Codes, Floats
from ....core.parameters import choice, estimator, whole
from ....core.part import Tables
from ....core.rows import ITEM, USER
from ....core.storable import Storable
from ....core.training import Batch, TrainingSet
from ...shared.embedding import Embedding
from ...shared.factors import FactorModel, with_biases
from ...shared.linalg import gram, sparse_product
from .chain import NOISE_SHAPES, Chain, solve_side
from .prior import RegressionPrior, evidence_ridge
from .summary import Window, run_windows, summarize

BURN_IN = 0.15  # share of the sweeps
EMBEDDING_DAMPING = 5  # ratings
NEWCOMER_SHARE = 0.02  # of future ratings, assumed to go to typical users or items not yet seen


@dataclass(eq=False)
class SidePrior(Storable):
    """What fold-in needs to know of one side.

    A row is solved against the other side's "state", which is where the chain ended. The
    "summary" of a row is its `[factors, bias]` over the whole chain.
    """

    weights: Floats  # from covariates to the prior mean of the state
    precision: Any
    to_summary: Floats  # from [1, state]
    cold_state: Floats  # from [1, features], for rows without ratings
    cold_summary: Floats


@estimator
class BayesianMF(FactorModel):
    """Bayesian matrix factorization by Gibbs sampling.

    A rating is `a[u] + b[i] + <p[u], q[i]>` plus Gaussian noise, and the prediction is its
    posterior mean (Salakhutdinov and Mnih 2008). The prior mean of each user's and item's
    parameters is regressed on an embedding of what it rated, and on its features.

    Parameters
    ----------
    rank : int, optional
        By default 14, or 30 when users and items have 50 ratings or more on average.
    n_sweeps : int, default 100
    embedding_rank : int, optional
        By default 112, or 48 above 200,000 users and items. 0 leaves it out of the prior.
    uneven : bool, default True
        Whether users and items each have their own noise level. With this off and
        `embedding_rank=0`, the model is plain BPMF with biases.
    """

    rank: int | None = whole(None, 1, 256)
    n_sweeps: int = whole(100)
    embedding_rank: int | None = whole(None, 0, 512)
    uneven: bool = choice(True, False)

    def _fit(self, data: TrainingSet) -> None:
        rng = self._rng()
        rank = self.rank or default_rank(data)
        self.embedding_ = None
        if self.embedding_rank != 0:
            embedding = Embedding(self.embedding_rank, random_state=self.random_state)
            self.embedding_ = embedding._fitted_to(data)
        batches = [data.batch(USER), data.batch(ITEM)]
        self.ranges_ = [_measure(self._history(b)[b.rows.counts > 0]) for b in batches]
        chain = self._start_chain(batches, rank, rng)
        n_sweeps = self.n_sweeps
        if data.n_withheld:  # a rehearsal needs fewer, unless the data are tiny
            n_sweeps = min(n_sweeps, max(n_sweeps // 4, 10, 1_000_000 // data.n_ratings))
        burn_in = int(n_sweeps * BURN_IN)
        for _ in range(burn_in):
            chain.sweep()
        windows = run_windows(chain, n_sweeps - burn_in)
        self.precision_ = chain.precision
        del chain
        self._summarize(batches, windows, rank)

    def _start_chain(self, batches: list[Batch], rank: int, rng: np.random.Generator) -> Chain:
        priors, start = [], []
        for batch in batches:
            covariates, rows = self._covariates(batch), batch.rows
            groups = self._groups(batch.side, self._history_groups())
            priors.append(RegressionPrior(covariates, groups, rows.counts > 0, rank + 1))
            # Who rated what already hints at the main directions of taste.
            table = 0.1 * rng.standard_normal((len(rows), rank + 1), np.float32)
            n_hints = min(rank, self._n_components)
            table[:, :n_hints] = 0.1 * covariates[:, 2 : 2 + n_hints]
            table[:, -1] = rows.sums(rows.values) / (rows.sums() + 5)
            start.append(table)
        chain = Chain([batch.rows for batch in batches], priors, start, self.uneven, rng)
        for _ in range(1 if self.embedding_ else 3):
            chain.settle()
        return chain

    def _summarize(self, batches: list[Batch], windows: list[list[Window]], rank: int) -> None:
        summaries = summarize(windows, [batch.rows.sums() for batch in batches], 2 * rank)
        self.priors_: list[SidePrior] = []
        for batch, summary, side in zip(batches, summaries, windows, strict=True):
            last, rated = side[-1], batch.rows.counts > 0
            state = _with_ones(last.table) * rated[:, None]
            to_summary = np.linalg.pinv(gram(state), 1e-7, hermitian=True) @ gram(state, summary)
            # People rate what suits them, and so will a newcomer: count that as part of the bias.
            rated_sum = sparse_product(batch.rows, summaries[1 - batch.side][:, :-1])
            typical = summary.copy()
            typical[:, -1] += (rated_sum * summary[:, :-1]).sum(axis=1) / (batch.rows.counts + 1)
            cold = [self._regress_on_features(batch, table) for table in (last.table, typical)]
            to_summary = to_summary.astype(np.float32)
            prior = SidePrior(last.prior_weights, last.prior_precision, to_summary, *cold)
            self.priors_.append(prior)
            noise = sum(window.noise for window in side) / len(side)
            self.tables_[batch.side] = self._tables(batch, summary, last.table, noise)

    def _regress_on_features(self, batch: Batch, table: Floats) -> Floats:
        """The map to rows without ratings, whose embedding lies outside all that was fitted."""
        # An unseen row is a newcomer, or as rare as those seen once (Good and Turing).
        weights = batch.rows.sums() * (NEWCOMER_SHARE + (batch.rows.counts == 1))
        groups = self._groups(batch.side, [])[1:] - 1
        parts = (table[:, :-1], table[:, -1:])  # features may tell the bias and not the taste
        return np.hstack([evidence_ridge(batch.features, groups, y, weights) for y in parts])

    def _fit_rows(self, batch: Batch) -> Tables:
        prior, other, rows = self.priors_[batch.side], self.tables_[1 - batch.side], batch.rows
        posterior = solve_side(
            rows,
            other["state"],
            precision=prior.precision,
            prior_mean=self._covariates(batch) @ prior.weights,
            row_weight=np.full(len(rows), self.precision_),
            column_weight=1 / other["noise"],
        )
        state, noise = posterior.mean, np.ones(len(rows))
        if self.uneven:  # a fit to few ratings has too small an error to be trusted
            trust = 2 * NOISE_SHAPES[batch.side] + state.shape[1]
            noise = (trust + self.precision_ * posterior.errors) / (trust + rows.sums())
        return self._tables(batch, _with_ones(state) @ prior.to_summary, state, noise)

    def _tables(self, batch: Batch, summary: Floats, state: Floats, noise: Any) -> Tables:
        prior, cold = self.priors_[batch.side], batch.rows.counts == 0
        features = _with_ones(batch.features[cold])
        state[cold], summary[cold] = features @ prior.cold_state, features @ prior.cold_summary
        noise[cold] = 1
        return {
            "factors": with_biases(batch.side, summary[:, :-1], summary[:, -1]),
            "state": state,
            "noise": noise.astype(np.float32),
        }

    @property
    def _n_components(self) -> int:
        return self.embedding_.bases_[USER].shape[1] if self.embedding_ else 0

    def _history(self, batch: Batch) -> Floats:
        """Each row's log count and embedding."""
        if self.embedding_ is None:
            return np.zeros((len(batch.codes), 0), np.float32)
        vectors = self.embedding_.tables_[batch.side]["vectors"][batch.codes]
        return np.column_stack([np.log1p(batch.rows.counts, dtype=np.float32), vectors])

    def _history_groups(self) -> list[int]:
        """The log count alone, then the embedding in bands that double in width."""
        bands = [(4 + k).bit_length() - 2 for k in range(self._n_components)]
        return [0, *bands] if bands else []

    def _covariates(self, batch: Batch) -> Floats:
        low, high, mean, spread = self.ranges_[batch.side]
        history = (np.clip(self._history(batch), low, high) - mean) / spread
        # The embedding of a short row mostly names its few raters, and would let them overfit.
        counts = batch.rows.counts[:, None].astype(np.float32)
        history[:, 1:] *= counts / (counts + EMBEDDING_DAMPING)
        return _with_ones(history, batch.features)

    def _groups(self, side: int, history: list[int]) -> Codes:
        """The penalty group of each covariate: the intercept, `history`, then the features."""
        groups = np.array([-1, *history], np.int32) + 1
        encoder = self.data_.encoders[side]
        return np.concatenate([groups, groups.max() + 1 + encoder.groups]) if encoder else groups


def default_rank(data: TrainingSet) -> int:
    # With the bias and the target, these ranks fill whole vector registers.
    return 30 if data.is_dense else 14


def _measure(history: Floats) -> Floats:
    mean, spread = history.mean(axis=0, dtype=np.float64), history.std(axis=0, dtype=np.float64)
    return np.array([history.min(axis=0), history.max(axis=0), mean, spread + 1e-3], np.float32)


def _with_ones(*blocks: Floats) -> Floats:
    return np.hstack([np.ones((len(blocks[0]), 1), np.float32), *blocks])
