"""`BayesianMF`: its parameters, and the steps of a fit."""

from dataclasses import replace

from ....core.arrays import Floats
from ....core.context import FitContext
from ....core.parameters import choice, estimator, whole
from ....core.rows import SIDES
from ...shared.embedding import Embedding, EmbeddingLearner
from ...shared.levels import MAX_LEVELS, find_levels
from ..history import IterativeModel, Monitor
from . import constants
from .factors import BayesianFactors, Covariates
from .finish import ChainResult, fitted_factors
from .pooling import Pooling
from .start import start_chain
from .summary import average


@estimator
class BayesianMF(IterativeModel, saved_as="BayesianMF"):
    """Bayesian matrix factorization by Gibbs sampling.

    A score is `a[u] + b[i] + <p[u], q[i]>` plus Gaussian noise (Salakhutdinov and Mnih 2008). On a
    scale with few levels, the rating is the level into which the score falls, between cut points
    that differ by user; on any other scale it is the score itself. The prediction is the rating's
    posterior mean. The prior mean of each user's and item's parameters is regressed on an
    embedding of what it rated, and on its features.

    Parameters
    ----------
    rank : int, optional
        By default 14, or 30 when users and items have 50 ratings or more on average.
    n_sweeps : int, default 100
    embedding_rank : int, optional
        By default 112, or 240 on such dense data, or 48 above 200,000 users and items. 0 leaves
        the embedding out of the prior.
    uneven : bool, default True
        Whether users and items each have their own noise level. With this off,
        `embedding_rank=0` and `likelihood="gaussian"`, the model is plain BPMF with biases.
    likelihood : {"auto", "ordinal", "gaussian"}
        "auto" is ordinal for ratings on 2 to 21 levels, with 20 or more to a level on average.
    """

    rank: int | None = whole(None, 1, 256)
    n_sweeps: int = whole(100)
    embedding_rank: int | None = whole(None, 0, 512)
    uneven: bool = choice(True, False)
    likelihood: str = choice("auto", "ordinal", "gaussian")

    def learn(self, context: FitContext) -> BayesianFactors:
        embedding = None
        if self.embedding_rank != 0:
            embedding = context.learn(EmbeddingLearner(self.embedding_rank, self.random_state))
        pooling, levels = Pooling.of(context.data, self.uneven), self._levels(context)
        monitor = Monitor(context)
        result, covariates = self._sample(context, pooling, embedding, levels, monitor)
        part, states = fitted_factors(context, pooling, embedding, covariates, levels, result)
        part = replace(part, history=monitor.history())
        context.users[part] = states
        return part

    def _sample(
        self,
        context: FitContext,
        pooling: Pooling,
        embedding: Embedding | None,
        levels: Floats | None,
        monitor: Monitor,
    ) -> tuple[ChainResult, list[Covariates]]:
        rank, rng = self.rank or default_rank(context), context.rng(self.random_state)
        chain, covariates = start_chain(context, pooling, embedding, levels, rank, self.uneven, rng)
        users, items = (pooling.places[side][monitor.pairs.codes(side)] for side in SIDES)

        def sweep() -> None:
            chain.sweep()
            if not context.n_withheld:  # a fold's history is never shown
                monitor.record(chain.predict(users, items, levels))

        n_sweeps = self._n_sweeps(context)
        burn_in = int(n_sweeps * constants.BURN_IN)
        for _ in range(burn_in):
            sweep()
        return ChainResult.of(chain, average(chain, n_sweeps - burn_in, sweep)), covariates

    def _n_sweeps(self, context: FitContext) -> int:
        if not context.n_withheld:
            return self.n_sweeps
        is_small = context.data.n_ratings + context.n_withheld < constants.SMALL
        share = constants.SMALL_FOLD_SHARE if is_small else constants.FOLD_SHARE
        return min(self.n_sweeps, max(int(self.n_sweeps * share), constants.FOLD_SWEEPS))

    def _levels(self, context: FitContext) -> Floats | None:
        """The levels of the ordinal likelihood, or None for the Gaussian one."""
        levels = None if self.likelihood == "gaussian" else find_levels(context.data.ratings())
        if levels is None and self.likelihood == "ordinal":
            raise ValueError(f"likelihood='ordinal' needs ratings on at most {MAX_LEVELS} levels")
        if levels is None or len(levels) < 2:
            return None
        is_sure = context.data.n_ratings >= constants.LEAST_PER_LEVEL * len(levels)
        return levels if is_sure or self.likelihood == "ordinal" else None


def default_rank(context: FitContext) -> int:
    return constants.DENSE_RANK if context.is_dense else constants.SPARSE_RANK
