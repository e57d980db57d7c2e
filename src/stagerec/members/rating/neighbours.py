"""Nearest neighbours among items or among users."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.context import FitContext
from ...core.contract import Pairs, Part, Predictor, UserStates
from ...core.dataset import Batch
from ...core.parameters import choice, estimator, positive, real, whole
from ...core.records import stored, stored_input
from ...core.rows import ITEM, SIDE_NAMES, Rows, opposite
from ...core.tables import Table
from ..shared.corating import mean_count
from ..shared.links import linked_sums, list_length, strongest_links
from .base import Model
from .bias_baseline import BiasBaseline, Biases

GIANT_COUNT, GIANT_RATIO = 5000, 100  # ratings, and times the mean count


class Neighbourhood(Predictor, saved_as="neighbourhood"):
    """Each row of `side` has links to its like, and each row of the other side its residuals."""

    baseline: Biases = stored_input("baseline")
    side: int = stored("side")
    n_links: int = stored("n_links")
    n_neighbours: int = stored("n_neighbours")
    shrinkage: float = stored("shrinkage")
    damping: float = stored("damping")

    def encode(self, batch: Batch, users: UserStates) -> Table:
        residuals = replace(self.baseline.residuals(batch, users), times=None)
        if batch.side != self.side:
            return Table(residuals=residuals)
        raters = _without_giants(self._residuals(users))
        return strongest_links(residuals, raters, self.n_links, self.shrinkage)

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        links, limit = self.table(self.side, users), min(self.n_neighbours, self.n_links)
        sums, totals = linked_sums(links, self.side, self._residuals(users), pairs, limit)
        return self.baseline.predict(users, pairs) + sums / (totals + self.damping)

    def for_serving(self) -> Part:
        # Links between users lead to their ratings, so the baseline stands in for them.
        return self if self.side == ITEM else self.baseline

    def _residuals(self, users: UserStates) -> Rows:
        return self.table(opposite(self.side), users).rows("residuals")


def _without_giants(raters: Rows) -> Rows:
    """A rater of nearly everything links nearly everything, at a quadratic cost."""
    giant = raters.counts > max(GIANT_COUNT, GIANT_RATIO * mean_count(raters))
    return raters.keep(np.repeat(~giant, raters.counts)) if giant.any() else raters


@estimator
class Neighbours(Model, saved_as="Neighbours"):
    """Corrects a bias baseline by its residuals on the most similar items, or users.

    With e the residuals and j the nearest items that the user has rated, predicts
    `baseline + sum s[i, j] e[u, j] / (sum s[i, j] + damping)`. The similarity s is the
    correlation of the residuals of n common raters, times `n / (n + shrinkage)`.
    After Koren (2010), "Factor in the neighbors".

    Parameters
    ----------
    side : {"item", "user"}, default "item"
    n_neighbours : int, default 30
    shrinkage : float, default 400
    damping : float, default 0.1
    max_links : int, default 500
        Neighbours are sought among this many most similar items. Very wide data get shorter
        lists, drawn from the most rated items, so that cost stays linear in the ratings.
    """

    side: str = choice("item", "user")
    n_neighbours: int = whole(30)
    shrinkage: float = real(400.0)
    damping: float = positive(0.1)
    max_links: int = whole(500)

    def learn(self, context: FitContext) -> Neighbourhood:
        baseline, side = context.learn(BiasBaseline()), SIDE_NAMES.index(self.side)
        n_links = list_length(context.data.ratings(side), self.max_links)
        part = Neighbourhood(
            baseline, side, n_links, self.n_neighbours, self.shrinkage, self.damping
        )
        if side == ITEM:  # links are found from the other side's residuals
            context.encode_users(part)
        return context.encode_items(part)
