"""Fitting a hybrid factorization by turns: the users, their centres, the items, theirs."""

from dataclasses import replace

import numpy as np

from ....core.arrays import Floats, as_floats
from ....core.context import FitContext
from ....core.dataset import Batch, Dataset
from ....core.rows import ITEM, SIDES, USER
from ....core.tables import Table
from ..history import Monitor
from .centres import FeatureMap, fit_graph
from .factors import HybridFactors
from .losses import EpsilonInsensitive
from .objective import Objective


class Alternation:
    """The part and the user factors, as far as they have come."""

    def __init__(self, part: HybridFactors, user_factors: Floats, monitor: Monitor) -> None:
        self.part, self.user_factors, self.monitor = part, user_factors, monitor

    def run(self, objective: Objective, data: Dataset, n_rounds: int) -> None:
        self.part = replace(self.part, objective=objective)
        for _ in range(n_rounds):
            histories, audiences = data.histories(), data.audiences()
            self.user_factors = self.part.solve(histories, self.user_factors, warm=True)
            self._fit_centres(data, histories)
            self._set_items(factors=self.part.solve(audiences, self.user_factors, warm=True))
            self._fit_centres(data, audiences)
            scores = self.monitor.scores(self.user_factors, self.part.items["factors"])
            if objective.loss is None or isinstance(objective.loss, EpsilonInsensitive):
                self.monitor.record(scores)
            else:
                self.monitor.record_order(scores)

    def finish(self, context: FitContext) -> HybridFactors:
        """Place the items without ratings among the typical ones, and solve the users afresh."""
        data = context.data
        part = replace(self.part, typical=[self._typical(data.batch(side)) for side in SIDES])
        unrated = data.audiences(np.flatnonzero(data.ratings(ITEM).sums() == 0).astype(np.int32))
        users = Table(factors=self.user_factors)
        placed = part.items.placed(unrated.codes, part.encode_items(unrated, {part: users}))
        part = replace(part, items=placed, history=self.monitor.history())
        context.users[part] = users
        context.encode_users(part)
        return part

    def _fit_centres(self, data: Dataset, batch: Batch) -> None:
        part, feature_map = self.part, self.part.feature_maps[batch.side]
        weights = part.objective.strengths(batch.ratings) * (batch.ratings.sums() > 0)
        if batch.side == USER and part.has_graph:
            factors = self._unexplained(batch)[:, : part.layout.rank]
            relative = weights / np.float32(part.objective.graph_regularization)
            self._set_items(graph=fit_graph(data, factors, relative, part.items["graph"]))
        if feature_map.used.any():
            rest = part.learned(batch, self.user_factors) - self.part.graph_term(batch)
            maps = list(part.feature_maps)
            maps[batch.side] = FeatureMap.fit(batch.features, feature_map.used, rest, weights)
            self.part = replace(self.part, feature_maps=maps)

    def _unexplained(self, batch: Batch) -> Floats:
        """The learned columns, less what the features say of them."""
        part = self.part
        return part.learned(batch, self.user_factors) - part.feature_maps[batch.side](batch)

    def _typical(self, batch: Batch) -> Floats:
        return as_floats(np.average(self._unexplained(batch), 0, batch.ratings.sums()))

    def _set_items(self, **columns: Floats) -> None:
        self.part = replace(self.part, items=Table(**self.part.items.columns | columns))
