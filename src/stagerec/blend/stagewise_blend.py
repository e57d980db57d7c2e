"""The default model."""

from typing import NamedTuple

import numpy as np

from ..core.parameters import choice, estimator, whole
from ..core.training import TrainingSet
from ..members.rating.bayesian.model import BayesianMF, default_rank
from ..members.rating.bias_baseline import BiasBaseline
from ..members.rating.hybrid.model import HybridMF
from ..members.rating.neighbours import Neighbours
from ..members.rating.process.model import GaussianProcess
from ..model import Model
from .base import Blend
from .combiner import Combiner
from .held_out import Plan
from .local_weights import LocalWeights

HIDDEN_SHARE = 0.02  # of the users and items, in each fold


class Effort(NamedTuple):
    n_sweeps: int  # at a million ratings
    n_held_out: int
    max_stages: int


EFFORTS = {
    "default": Effort(50, 200_000, 120),
    "fast": Effort(14, 0, 15),
    "best": Effort(200, 1_000_000, 400),
}


@estimator
class StagewiseBlend(Blend):
    """Many collaborative filters, with weights that vary by user and item.

    After Lee, Sun, Kim and Lebanon (NIPS 2012). Starting from constant weights, each stage adds
    the term `beta * h(u, i) * g(u, i)` that most lowers the squared error on held-out
    predictions, where h is the best of some freshly drawn triangular features and g is a
    member's difference from the start. Stages stop when validation error does.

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

    def _default_members(self, data: TrainingSet) -> list[Model]:
        # Small data have broad posteriors, which take more sweeps to average and cost little.
        stretch = np.clip((1e6 / data.n_ratings) ** 0.45, 0.6, 3)
        n_sweeps = int(EFFORTS[self.effort].n_sweeps * stretch)
        rank = default_rank(data) + 16 if self.effort == "best" else None
        factors = BayesianMF(rank, n_sweeps)
        process, baseline = GaussianProcess(factors=factors), BiasBaseline()
        if self.effort == "best":
            extras = [GaussianProcess("item", factors), Neighbours("user"), HybridMF()]
            return [factors, process, Neighbours(), baseline, *extras]
        if not data.is_dense:
            return [factors, process, Neighbours(), baseline]
        # On dense data neighbours add under 0.001, and the factors alone come close.
        return [factors, baseline] if self.effort == "fast" else [factors, process, baseline]

    def _combiner(self) -> Combiner:
        usual = EFFORTS[self.effort].max_stages
        return LocalWeights(usual if self.max_stages is None else self.max_stages)

    def _plan(self, data: TrainingSet) -> Plan:
        return Plan.holding(EFFORTS[self.effort].n_held_out, data.n_ratings, HIDDEN_SHARE)
