"""The default model."""

import numpy as np

from ..data.training import TrainingSet
from ..models.base import Model
from ..models.bayesian.model import BayesianMF
from ..models.bias_baseline import BiasBaseline
from ..models.neighbours import Neighbours
from ..models.params import choice, estimator, whole
from ..models.process.model import GaussianProcess
from .base import Blend
from .combiner import Combiner
from .held_out import Plan
from .local_weights import LocalWeights

SWEEPS = {"fast": 12, "default": 50, "best": 200}  # at a million ratings
HIDDEN_SHARE = 0.02
HELD_OUT = {"fast": 0, "default": 200_000, "best": 1_000_000}  # ratings wanted
MAX_STAGES = {"fast": 15, "default": 120, "best": 400}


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

    effort: str = choice("default", "fast", "best")
    max_stages: int | None = whole(None, 0)

    def _default_members(self, data: TrainingSet) -> list[Model]:
        # Small data have broad posteriors, which take more sweeps to average and cost little.
        n_sweeps = int(
            np.clip(
                SWEEPS[self.effort] * (1e6 / data.n_ratings) ** 0.45,
                SWEEPS[self.effort] * 0.6,
                SWEEPS[self.effort] * 3,
            )
        )
        factors = BayesianMF(n_sweeps=n_sweeps)
        return [factors, GaussianProcess(factors=factors), Neighbours(), BiasBaseline()]

    def _combiner(self) -> Combiner:
        return LocalWeights(MAX_STAGES[self.effort] if self.max_stages is None else self.max_stages)

    def _plan(self, data: TrainingSet) -> Plan:
        return Plan.holding(HELD_OUT[self.effort], data.n_ratings, HIDDEN_SHARE)
