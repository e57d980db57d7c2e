"""The hybrid factorization of Weimer, Karatzoglou and Smola (CofiRank)."""

import math
from dataclasses import KW_ONLY, replace

import numpy as np

from ....core.context import FitContext
from ....core.parameters import checked, choice, estimator, positive, real, whole
from ....core.rows import ITEM, SIDES, USER, Rows
from ....core.scale import Scale
from ....core.tables import Table
from ..history import IterativeModel, Monitor
from . import constants, losses
from .alternation import Alternation
from .calibration import Calibration
from .centres import FeatureMap
from .constants import ADAPTIVITY, GRAPH_SHARE, STRENGTHS
from .factors import HybridFactors
from .layout import Layout
from .objective import Objective
from .relevance import weigh_features

WARM_UP = Objective(None, STRENGTHS["squared"], ADAPTIVITY, GRAPH_SHARE * STRENGTHS["squared"])


def _is_loss(loss: object) -> bool:
    return callable(loss) or (isinstance(loss, str) and loss in STRENGTHS)


@estimator
class HybridMF(IterativeModel, saved_as="HybridMF"):
    """Matrix factorization with side features and a choice of losses, ranking losses among them.

    Scores user u and item i, with features x, as

        f = (R[u] + (S A)[u]) @ C[i] + a[u] + b[i] + W[u] @ x[i] + V[i] @ x[u]

    and minimizes the sum of the users' losses plus a penalty on every user's and item's
    parameters, by alternating between the two sides. S says who rated what. Features also
    shift the centre of each penalty, so ids known only by their features are predicted. Scores of
    classification, ranking and custom losses are mapped to the rating scale in a way that keeps
    each user's order. From Weimer, "Machine Teaching" (thesis), chapter 4.

    Parameters
    ----------
    rank : int, default 32
    loss : str or function, default "squared"
        "squared", "epsilon_insensitive", "soft_margin", "logistic", "ordinal", "ndcg", or a
        convex `loss(scores, ratings, weights)` of one user's standardized ratings that returns
        its value and its gradient in the scores.
    n_rounds : int, default 8
    regularization : float, optional
        A row with n ratings is penalized by `regularization * (n + 20) ** -adaptivity`. The
        default suits the loss, the penalty, `adaptivity` and `row_weight`.
    adaptivity : float, default -0.5
        0 penalizes all rows alike.
    penalty : {"frobenius", "l1"}
        Half the sum of squares, or the sum of absolute values.
    offsets : bool, default True
        Whether to learn a and b.
    graph_kernel : bool, default True
        Whether to learn A.
    graph_regularization : float, optional
        The penalty on A. The default suits the loss and the penalty.
    epsilon : float, default 0.3
        Errors that "epsilon_insensitive" ignores, in standard deviations of the ratings.
    threshold : float, optional
        The lowest positive rating for "soft_margin" and "logistic"; by default the mean.
    positive_weight : float, default 1
        The weight of a positive rating in those two losses.
    row_weight : {"ratings", "equal", "pairs"}
        What a user counts for in "ordinal": their number of ratings, 1, or their number of pairs.
    cutoff : int, default 10
        The k of "ndcg", at most 64.
    """

    rank: int = whole(32)
    loss: str | losses.LossFunction = checked(
        "squared", _is_loss, f"a function or one of {', '.join(STRENGTHS)}"
    )
    _: KW_ONLY
    n_rounds: int = whole(8)
    regularization: float | None = positive(None)
    adaptivity: float = real(ADAPTIVITY, -1, 1)
    penalty: str = choice("frobenius", "l1")
    offsets: bool = choice(True, False)
    graph_kernel: bool = choice(True, False)
    graph_regularization: float | None = positive(None)
    epsilon: float = real(0.3)
    threshold: float | None = real(None, -math.inf)
    positive_weight: float = positive(1.0)
    row_weight: str = choice("ratings", "equal", "pairs")
    cutoff: int = whole(10, high=losses.LONGEST_LIST)

    def learn(self, context: FitContext) -> HybridFactors:
        data, scale = context.data, context.scale
        if self.threshold is not None and not scale.low < self.threshold <= scale.high:
            raise ValueError(f"threshold must be above {scale.low:g} and at most {scale.high:g}")
        starting, holding = context.rng(self.random_state).spawn(2)
        fit = self._start(context, starting)
        objective, n_rounds = self._objective(context), self.n_rounds
        if self.loss in ("squared", "epsilon_insensitive"):
            if objective.loss or objective.l1:
                fit.run(WARM_UP, data, constants.WARM_UP_ROUNDS)
        else:
            # Fitted scores agree too well with their own ratings to calibrate on, so some
            # ratings join only halfway.
            ratings = data.ratings()
            held = holding.random(data.n_ratings) < constants.HELD_SHARE
            if not ratings.sums(~held).any():  # too few ratings to spare any
                held[:] = False
            seen = data.without_ratings(held)
            fit.run(WARM_UP, seen, constants.WARM_UP_ROUNDS)
            fit.run(objective, seen, n_rounds - n_rounds // 2)
            scores = fit.part.raw_scores(fit.user_factors, ratings)
            calibration = Calibration.fit(ratings, scores, held, scale.bounds)
            fit.part, n_rounds = replace(fit.part, calibration=calibration), max(n_rounds // 2, 1)
        fit.run(objective, data, n_rounds)
        return fit.finish(context)

    def _start(self, context: FitContext, rng: np.random.Generator) -> Alternation:
        data = context.data
        found = [weigh_features(context, side, probes) for side, probes in enumerate(rng.spawn(2))]
        layout = Layout(int(self.rank), bool(self.offsets), [scales for scales, _ in found])
        maps, typical = [], []
        for side, (_, useful) in enumerate(found):
            width = len(layout.learned(side))
            maps.append(FeatureMap(useful, np.zeros((useful.sum(), width), np.float32)))
            typical.append(np.zeros(width, np.float32))
        items, shape = layout.table(ITEM, data.item_features), (data.shape[ITEM], self.rank)
        items[:, : self.rank] = constants.START * rng.standard_normal(shape)
        graph = {"graph": np.zeros(shape, np.float32)} if self.graph_kernel else {}
        part = HybridFactors(layout, WARM_UP, maps, typical, items=Table(factors=items, **graph))
        return Alternation(part, layout.table(USER, data.user_features), Monitor(context))

    def _objective(self, context: FitContext) -> Objective:
        l1 = self.penalty == "l1"
        usual = STRENGTHS[self.loss if isinstance(self.loss, str) else "squared"]
        usual *= constants.L1_SHARE if l1 else 1
        # By default a row of average length is damped alike under any row weight and adaptivity.
        per_user, per_item = (_mean_count(context.data.ratings(side)) for side in SIDES)
        if self.loss == "ordinal":
            # On five levels, a user with n ratings has about n^2 / 3 unequal pairs.
            usual *= {"ratings": 1, "equal": 1 / per_user, "pairs": per_user / 3}[self.row_weight]
        count = (per_user + per_item) / 2 + constants.COUNT_FLOOR
        strength = self.regularization or usual * count ** (self.adaptivity - ADAPTIVITY)
        graph = self.graph_regularization or GRAPH_SHARE * usual
        return Objective(self._loss(context.scale), strength, self.adaptivity, graph, l1)

    def _loss(self, scale: Scale) -> losses.Loss | None:
        if callable(self.loss):
            return losses.Custom(self.loss)
        threshold = 0.0 if self.threshold is None else float(scale.standardize(self.threshold))
        return {
            "squared": None,
            "epsilon_insensitive": losses.EpsilonInsensitive(self.epsilon),
            "soft_margin": losses.SoftMargin(threshold, self.positive_weight),
            "logistic": losses.Logistic(threshold, self.positive_weight),
            "ordinal": losses.Ordinal(self.row_weight),
            "ndcg": losses.Ndcg(self.cutoff, scale),
        }[self.loss]


def _mean_count(ratings: Rows) -> float:
    counts = ratings.sums()
    return float(counts[counts > 0].mean())
