"""The hybrid factorization of Weimer, Karatzoglou and Smola (CofiRank)."""

import math
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from ....core.arrays import Codes, Floats
from ....core.parameters import checked, choice, estimator, positive, real, whole
from ....core.part import Tables
from ....core.rows import ITEM, USER, Rows
from ....core.training import Batch, Pairs, TrainingSet
from ...shared.factors import FactorModel
from ...shared.linalg import pair_products
from . import losses
from .calibration import Calibration
from .centres import FeatureMap, fit_graph, graph_factors
from .layout import Layout
from .objective import COUNT_FLOOR, Objective
from .relevance import weigh_features

# The default regularization of each loss. A function gets that of the squared loss.
STRENGTHS = {
    "squared": 1.15,
    "epsilon_insensitive": 1.35,
    "soft_margin": 1.5,
    "logistic": 0.65,
    "ordinal": 2.8,
    "ndcg": 18.0,
}
L1_SHARE, GRAPH_SHARE = 0.25, 25.0  # the other default penalties, as multiples of that
ADAPTIVITY = -0.5
WARM_UP = Objective(None, STRENGTHS["squared"], ADAPTIVITY, GRAPH_SHARE * STRENGTHS["squared"])
WARM_UP_ROUNDS = 4
HELD_SHARE = 0.1


def _is_loss(loss: Any) -> bool:
    return callable(loss) or (isinstance(loss, str) and loss in STRENGTHS)


@estimator
class HybridMF(FactorModel):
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
    loss: Any = checked("squared", _is_loss, f"a function or one of {', '.join(STRENGTHS)}")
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

    def _fit(self, data: TrainingSet) -> None:
        low, high = data.scale.low, data.scale.high
        if self.threshold is not None and not low < self.threshold <= high:
            raise ValueError(f"threshold must be above {low:g} and at most {high:g}")
        starting, holding = self._rng().spawn(2)
        self._start(data, starting)
        self.calibration_: Calibration | None = None
        objective, n_rounds = self._objective(), self.n_rounds
        if self.loss in ("squared", "epsilon_insensitive"):
            if objective.loss or objective.l1:
                self._alternate(WARM_UP, data, WARM_UP_ROUNDS)
        else:
            # Fitted scores agree too well with their own ratings to calibrate on, so some
            # ratings join only halfway.
            held = holding.random(data.n_ratings) < HELD_SHARE
            held &= data.by_user.sums(~held).any()
            seen = data.keep(~held)
            self._alternate(WARM_UP, seen, WARM_UP_ROUNDS)
            self._alternate(objective, seen, n_rounds - n_rounds // 2)
            scores = self._raw_scores(self.tables_[USER]["factors"], data.by_user)
            self.calibration_ = Calibration.fit(data.by_user, scores, held, data.scale.bounds)
            n_rounds = max(n_rounds // 2, 1)
        self._alternate(objective, data, n_rounds)
        self.typical_ = [self._typical(data.batch(side)) for side in (USER, ITEM)]
        unrated = data.batch(ITEM, np.flatnonzero(data.by_item.sums() == 0).astype(np.int32))
        self._place(ITEM, unrated.codes, self._fit_rows(unrated))
        self._fit_side(USER)

    def _start(self, data: TrainingSet, rng: np.random.Generator) -> None:
        found = [weigh_features(data, side, probes) for side, probes in enumerate(rng.spawn(2))]
        self.layout_ = Layout(int(self.rank), bool(self.offsets), [scales for scales, _ in found])
        self.mean_counts_ = [_mean_count(data.rows(side)) for side in (USER, ITEM)]
        self.feature_maps_ = []
        for side, (_, useful) in enumerate(found):
            self.tables_[side] = {"factors": self.layout_.table(side, data.features[side])}
            slopes = np.zeros((useful.sum(), len(self.layout_.learned(side))), np.float32)
            self.feature_maps_.append(FeatureMap(useful, slopes))
        self.typical_ = [np.zeros(m.slopes.shape[1], np.float32) for m in self.feature_maps_]
        shape = (data.shape[ITEM], self.rank)
        self.tables_[ITEM]["factors"][:, : self.rank] = 0.1 * rng.standard_normal(shape)
        if self.graph_kernel:
            self.tables_[ITEM]["graph"] = np.zeros(shape, np.float32)

    def _objective(self) -> Objective:
        l1 = self.penalty == "l1"
        usual = STRENGTHS["squared" if callable(self.loss) else self.loss] * (L1_SHARE if l1 else 1)
        # By default a row of average length is damped alike under any row weight and adaptivity.
        if self.loss == "ordinal":
            n = self.mean_counts_[USER]
            usual *= {"ratings": 1, "equal": 1 / n, "pairs": n / 3}[self.row_weight]
        count = sum(self.mean_counts_) / 2 + COUNT_FLOOR
        default = usual * count ** (self.adaptivity - ADAPTIVITY)
        graph = self.graph_regularization or GRAPH_SHARE * usual
        return Objective(self._loss(), self.regularization or default, self.adaptivity, graph, l1)

    def _loss(self) -> losses.Loss | None:
        if callable(self.loss):
            return losses.Custom(self.loss)
        scale = self.data_.scale
        threshold = 0.0 if self.threshold is None else float(scale.standardize(self.threshold))
        return {
            "squared": None,
            "epsilon_insensitive": losses.EpsilonInsensitive(self.epsilon),
            "soft_margin": losses.SoftMargin(threshold, self.positive_weight),
            "logistic": losses.Logistic(threshold, self.positive_weight),
            "ordinal": losses.Ordinal(self.row_weight),
            "ndcg": losses.Ndcg(self.cutoff, scale),
        }[self.loss]

    def _alternate(self, objective: Objective, data: TrainingSet, n_rounds: int) -> None:
        for _ in range(n_rounds):
            for side in (USER, ITEM):
                batch = data.batch(side)
                self.tables_[side]["factors"] = self._solve(objective, data, batch, warm=True)
                self._fit_centres(objective, data, batch)

    def _solve(self, objective: Objective, data: TrainingSet, batch: Batch, warm: bool) -> Floats:
        """The rows of the "factors" table for `batch`."""
        centres = self.feature_maps_[batch.side](batch) + self._graph_term(batch)
        start = self._learned(batch) if warm else centres
        tables = [side["factors"] for side in self.tables_]
        learned = objective.solve(batch, data.by_user, self.layout_, tables, centres, start)
        return self.layout_.table(batch.side, batch.features, learned)

    def _learned(self, batch: Batch) -> Floats:
        table: Floats = self.tables_[batch.side]["factors"][batch.codes]
        return table.take(self.layout_.learned(batch.side), axis=1)

    def _graph_term(self, batch: Batch) -> Floats:
        """S A, as wide as the learned columns. Rows without ratings get their side's mean."""
        term = np.zeros((len(batch.codes), len(self.layout_.learned(batch.side))), np.float32)
        if batch.side == USER and self.graph_kernel:
            term[:, : self.rank] = graph_factors(batch.rows, self.tables_[ITEM]["graph"])
        term[batch.rows.sums() == 0] = self.typical_[batch.side]
        return term

    def _fit_centres(self, objective: Objective, data: TrainingSet, batch: Batch) -> None:
        feature_map, items = self.feature_maps_[batch.side], self.tables_[ITEM]
        weights = objective.strengths(batch.rows) * (batch.rows.sums() > 0)
        if batch.side == USER and self.graph_kernel:
            factors = (self._learned(batch) - feature_map(batch))[:, : self.rank]
            relative = weights / np.float32(objective.graph_regularization)
            items["graph"] = fit_graph(data, factors, relative, items["graph"])
        if feature_map.used.any():
            rest = self._learned(batch) - self._graph_term(batch)
            feature_map = FeatureMap.fit(batch.features, feature_map.used, rest, weights)
            self.feature_maps_[batch.side] = feature_map

    def _typical(self, batch: Batch) -> Floats:
        rest = self._learned(batch) - self.feature_maps_[batch.side](batch)
        return np.asarray(np.average(rest, 0, batch.rows.sums()), np.float32)

    def _fit_rows(self, batch: Batch) -> Tables:
        # Users start afresh, so that they come out the same however their ratings arrived.
        factors = self._solve(self._objective(), self.data_, batch, warm=batch.side == ITEM)
        tables = {"factors": factors}
        if batch.side == ITEM and self.graph_kernel:
            tables["graph"] = self.tables_[ITEM]["graph"][batch.codes]
        if batch.side == USER and self.calibration_:
            scores = self._raw_scores(factors, batch.rows)
            tables["level"] = self.calibration_.levels(batch.rows, scores)
        return tables

    def _raw_scores(self, users: Floats, rows: Rows) -> Floats:
        return pair_products(users, self.tables_[ITEM]["factors"], rows.owners(), rows.indices)

    def _predict(self, pairs: Pairs) -> Floats:
        return self._calibrated(super()._predict(pairs), pairs.users)

    def _predict_block(self, users: Codes) -> Floats:
        return self._calibrated(super()._predict_block(users), users[:, None])

    def _calibrated(self, scores: Floats, users: Codes) -> Floats:
        if self.calibration_ is None:
            return scores
        return self.calibration_(scores, self.tables_[USER]["level"][users])


def _mean_count(rows: Rows) -> float:
    counts = rows.sums()
    return float(counts[counts > 0].mean())
