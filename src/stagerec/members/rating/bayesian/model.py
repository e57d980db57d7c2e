"""`BayesianMF`: starting the chain, running it and summarizing it."""

import numpy as np

from ....core.arrays import Codes, Floats, as_floats
from ....core.context import FitContext
from ....core.dataset import Batch
from ....core.parameters import choice, estimator, whole
from ....core.rows import ITEM, SIDES, USER, opposite
from ...shared.embedding import Embedding, EmbeddingLearner
from ...shared.linalg import gram, sparse_product
from ..base import Model
from . import constants
from .chain import Chain
from .factors import BayesianFactors, Covariates, SidePrior, activity, with_ones
from .prior import RegressionPrior, evidence_ridge
from .summary import Window, run_windows, summarize

FIRST_COMPONENT = 2  # among the covariates, after 1 and the log count


@estimator
class BayesianMF(Model, saved_as="BayesianMF"):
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

    def learn(self, context: FitContext) -> BayesianFactors:
        rank, embedding = self.rank or default_rank(context), None
        if self.embedding_rank != 0:
            embedding = context.learn(EmbeddingLearner(self.embedding_rank, self.random_state))
        batches = [context.data.batch(side) for side in SIDES]
        covariates = [
            Covariates.measure(activity(batch, embedding, context.users)[batch.ratings.counts > 0])
            for batch in batches
        ]
        chain = self._start_chain(context, embedding, covariates, rank)
        n_sweeps = self._n_sweeps(context)
        burn_in = int(n_sweeps * constants.BURN_IN)
        for _ in range(burn_in):
            chain.sweep()
        windows, noise_precision = run_windows(chain, n_sweeps - burn_in), chain.precision
        del chain

        summaries = summarize(windows, [batch.ratings.sums() for batch in batches], 2 * rank)
        priors, tables = [], []
        for side, batch in enumerate(batches):
            last = windows[side][-1]
            priors.append(self._side_prior(context, batch, covariates[side], last, summaries))
            noise = as_floats(np.mean([window.noise for window in windows[side]], axis=0))
            tables.append(priors[side].table(batch, summaries[side], last.table, noise))
        part = BayesianFactors(embedding, priors, noise_precision, items=tables[ITEM])
        context.users[part] = tables[USER]
        return part

    def _n_sweeps(self, context: FitContext) -> int:
        if not context.n_withheld:
            return self.n_sweeps
        least = max(constants.FOLD_SWEEPS, constants.FOLD_RATINGS // context.data.n_ratings)
        return min(self.n_sweeps, max(int(self.n_sweeps * constants.FOLD_SHARE), least))

    def _start_chain(
        self,
        context: FitContext,
        embedding: Embedding | None,
        covariates: list[Covariates],
        rank: int,
    ) -> Chain:
        rng, n_components = context.rng(self.random_state), embedding.rank if embedding else 0
        priors, start = [], []
        for side in SIDES:
            batch, ratings = context.data.batch(side), context.data.ratings(side)
            design = covariates[side].of(batch, activity(batch, embedding, context.users))
            groups = _penalty_groups(n_components, _feature_groups(context, side))
            priors.append(RegressionPrior(design, groups, ratings.counts > 0, rank + 1))
            table = rng.standard_normal((len(batch), rank + 1), np.float32)
            # Who rated what already hints at the main directions of taste.
            n_hints = min(rank, n_components)
            table[:, :n_hints] = design[:, FIRST_COMPONENT : FIRST_COMPONENT + n_hints]
            table *= constants.START_SPREAD
            totals = ratings.sums() + constants.START_BIAS_DAMPING
            table[:, -1] = ratings.sums(ratings.values) / totals
            start.append(table)
        chain = Chain([context.data.ratings(s) for s in SIDES], priors, start, self.uneven, rng)
        for _ in range(1 if embedding else 3):
            chain.settle()
        return chain

    def _side_prior(
        self,
        context: FitContext,
        batch: Batch,
        covariates: Covariates,
        last: Window,
        summaries: list[Floats],
    ) -> SidePrior:
        side, counts, summary = batch.side, batch.ratings.counts, summaries[batch.side]
        state = with_ones(last.table) * (counts > 0)[:, None]
        to_summary = np.linalg.pinv(gram(state), 1e-7, hermitian=True) @ gram(state, summary)
        # People rate what suits them, and so will a newcomer: count that as part of the bias.
        rated_sum = sparse_product(batch.ratings, summaries[opposite(side)][:, :-1])
        typical = summary.copy()
        typical[:, -1] += (rated_sum * summary[:, :-1]).sum(axis=1) / (counts + 1)
        groups = _feature_groups(context, side)
        return SidePrior(
            covariates,
            last.prior_weights,
            last.prior_precision,
            constants.NOISE_SHAPES[side] if self.uneven else None,
            as_floats(to_summary),
            cold_state=_regress_on_features(batch, groups, last.table),
            cold_summary=_regress_on_features(batch, groups, typical),
        )


def default_rank(context: FitContext) -> int:
    return constants.DENSE_RANK if context.is_dense else constants.SPARSE_RANK


def _regress_on_features(batch: Batch, groups: Codes, table: Floats) -> Floats:
    """The map to rows without ratings, whose embedding lies outside all that was fitted."""
    # An unseen row is a newcomer, or as rare as those seen once (Good and Turing).
    weights = batch.ratings.sums() * (constants.NEWCOMER_SHARE + (batch.ratings.counts == 1))
    parts = (table[:, :-1], table[:, -1:])  # features may tell the bias and not the taste
    return np.hstack([evidence_ridge(batch.features, groups, y, weights) for y in parts])


def _feature_groups(context: FitContext, side: int) -> Codes:
    encoder = context.schema.encoder(side)
    return encoder.groups if encoder else np.zeros(0, np.int32)


def _penalty_groups(n_components: int, feature_groups: Codes) -> Codes:
    """The intercept, the log count, the embedding in bands that double in width, the features."""
    groups = [0]
    if n_components:
        groups += [1, *((4 + k).bit_length() - 1 for k in range(n_components))]
    return np.concatenate([groups, groups[-1] + 1 + feature_groups], dtype=np.int32)
