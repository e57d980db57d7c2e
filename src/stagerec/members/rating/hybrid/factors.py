"""A fitted `HybridMF`, and how it solves for some users or items."""

import numpy as np

from ....core.arrays import Codes, Floats
from ....core.contract import Pairs, UserStates
from ....core.dataset import Audiences, Batch, Histories
from ....core.records import stored
from ....core.rows import USER, Rows
from ....core.tables import Table
from ...shared.factors import Factors
from ...shared.linalg import pair_products
from ..history import IterativePredictor
from .calibration import Calibration
from .centres import FeatureMap, graph_factors
from .layout import Layout
from .objective import Objective


class HybridFactors(Factors, IterativePredictor, saved_as="hybrid-factors"):
    """Items have a column "graph" if A is learned, and users a "level" if scores are calibrated."""

    layout: Layout = stored("layout")
    objective: Objective = stored("objective")
    feature_maps: list[FeatureMap] = stored("feature_maps")
    typical: list[Floats] = stored("typical")  # each side's mean row, less what features explain
    calibration: Calibration | None = stored("calibration", default=None)

    @property
    def has_graph(self) -> bool:
        return "graph" in self.items.columns

    def encode_users(self, histories: Histories, users: UserStates) -> Table:
        # Users start afresh, so that they come out the same however their ratings arrived.
        factors = self.solve(histories, users[self]["factors"], warm=False)
        if self.calibration is None:
            return Table(factors=factors)
        scores = self.raw_scores(factors, histories.ratings)
        return Table(factors=factors, level=self.calibration.levels(histories.ratings, scores))

    def encode_items(self, audiences: Audiences, users: UserStates) -> Table:
        factors = self.solve(audiences, users[self]["factors"], warm=True)
        return Table(**self.items.take(audiences.codes).columns | {"factors": factors})

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        return self._calibrated(super().predict(users, pairs), users, pairs.users)

    def predict_block(self, users: UserStates, rows: Codes, n_items: int) -> Floats:
        return self._calibrated(super().predict_block(users, rows, n_items), users, rows[:, None])

    def solve(self, batch: Batch, user_factors: Floats, warm: bool) -> Floats:
        """The rows of the column "factors" for `batch`."""
        centres = self.feature_maps[batch.side](batch) + self.graph_term(batch)
        start = self.learned(batch, user_factors) if warm else centres
        tables = [user_factors, self.items["factors"]]
        learned = self.objective.solve(batch, self.layout, tables, centres, start)
        return self.layout.table(batch.side, batch.features, learned)

    def learned(self, batch: Batch, user_factors: Floats) -> Floats:
        """The batch's current learned columns."""
        table = user_factors if batch.side == USER else self.items["factors"]
        return table[batch.codes].take(self.layout.learned(batch.side), axis=1)

    def graph_term(self, batch: Batch) -> Floats:
        """S A, as wide as the learned columns. Rows without ratings get their side's mean."""
        term = np.zeros((len(batch), len(self.layout.learned(batch.side))), np.float32)
        if batch.side == USER and self.has_graph:
            term[:, : self.layout.rank] = graph_factors(batch.ratings, self.items["graph"])
        term[batch.ratings.sums() == 0] = self.typical[batch.side]
        return term

    def raw_scores(self, user_factors: Floats, ratings: Rows) -> Floats:
        return pair_products(user_factors, self.items["factors"], ratings.owners(), ratings.indices)

    def _calibrated(self, scores: Floats, users: UserStates, rows: Codes) -> Floats:
        if self.calibration is None:
            return scores
        return self.calibration(scores, users[self]["level"][rows])
