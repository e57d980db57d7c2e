"""The default model."""

from typing import NamedTuple

import numpy as np

from ..core.context import FitContext
from ..core.parameters import choice, estimator, whole
from ..core.rows import ITEM
from ..members.rating.base import Model
from ..members.rating.bayesian.model import BayesianMF, default_rank
from ..members.rating.bias_baseline import BiasBaseline
from ..members.rating.hybrid.model import HybridMF
from ..members.rating.level_biases import LevelBiases
from ..members.rating.neighbours import Neighbours
from ..members.rating.process.model import GaussianProcess
from .base import Blend
from .rating.folds import RatingFolds
from .rating.held_out import HeldOut
from .rating.local_weights import learn_local_weights
from .rating.weights import Weights

HIDDEN_SHARE = 0.02  # of the users and items, in each fold
SMALL = 150_000  # ratings; below it one more member costs little time
LINKED_COUNT = 4  # ratings an item; with fewer, items share too few raters for neighbours to help
N_LINKS = 100  # of the neighbours; more add nothing to a blend, and much to its file
# By ratings, the multiple of `Effort.n_sweeps`, with straight lines on log scales in between.
# Small data have broad posteriors, which take more sweeps to average and cost little.
STRETCHES = {30_000: 5.5, 70_000: 2.75, 185_000: 2.75, 1_000_000: 1.0, 2_050_000: 0.65}


class Effort(NamedTuple):
    n_sweeps: int  # at a million ratings
    n_held_out: int
    max_stages: int


EFFORTS = {
    "default": Effort(46, 130_000, 80),
    "fast": Effort(14, 0, 15),
    "best": Effort(200, 1_000_000, 400),
}


@estimator
class StagewiseBlend(Blend, saved_as="StagewiseBlend"):
    """Many collaborative filters, with weights that vary by user and item.

    After Lee, Sun, Kim and Lebanon (NIPS 2012). Starting from constant weights, each stage adds
    the term `beta * h(u, i) * g(u, i)` that most lowers the squared error on held-out
    predictions, where h is the best of some freshly drawn triangular features and g is a
    member's difference from the start. Stages stop when validation error stops falling.

    Parameters
    ----------
    members : list of Model, optional
        By default they are chosen from `effort` and from the size and density of the data.
    effort : {"default", "fast", "best"}
        Trades time for accuracy.
    max_stages : int, optional
        By default it follows `effort`; 0 gives constant weights.

    Attributes
    ----------
    members_ : list of Model
        The members, fitted to all ratings.
    stages_ : data frame
        The chosen stages; `describe()` puts them in words.
    """

    effort: str = choice(*EFFORTS)
    max_stages: int | None = whole(None, 0)

    def default_members(self, context: FitContext) -> list[Model]:
        n_ratings = context.data.n_ratings
        log_sizes, log_stretches = np.log([*STRETCHES.items()]).T
        stretch = np.exp(np.interp(np.log(n_ratings), log_sizes, log_stretches))
        n_sweeps = int(EFFORTS[self.effort].n_sweeps * stretch)
        rank = default_rank(context) + 16 if self.effort == "best" else None
        factors = BayesianMF(rank, n_sweeps)
        # Where rows are short, which levels they hold says more than their mean does.
        baseline = BiasBaseline() if context.is_dense else LevelBiases()
        if self.effort == "fast" and context.is_dense:  # the factors alone come close
            return [factors, baseline]
        process, neighbours = GaussianProcess(factors=factors), Neighbours(max_links=N_LINKS)
        members = [factors, process, neighbours, baseline]
        if self.effort != "best" and SMALL <= n_ratings < LINKED_COUNT * context.data.shape[ITEM]:
            members.remove(neighbours)
        if self.effort == "best":
            members += [GaussianProcess("item", factors), Neighbours("user", max_links=N_LINKS)]
        if self.effort == "best" or (self.effort == "default" and n_ratings < SMALL):
            members.append(HybridMF())
        return members

    def hold_out(self, context: FitContext) -> RatingFolds:
        wanted = EFFORTS[self.effort].n_held_out
        return RatingFolds.holding(wanted, context.data.n_ratings, HIDDEN_SHARE)

    def learn_weights(self, context: FitContext, held: HeldOut, names: list[str]) -> Weights:
        max_stages = EFFORTS[self.effort].max_stages if self.max_stages is None else self.max_stages
        return learn_local_weights(context, held, names, max_stages, context.rng(self.random_state))
