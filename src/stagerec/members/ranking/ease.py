"""Each item regressed on the others."""

import numpy as np

from ...core.context import FitContext
from ...core.parameters import estimator, positive, real, whole
from ...core.rows import Rows
from .base import ALL, LATELY, RECENT, RankingModel
from .block_ridge import BlockRidge, item_blocks
from .history import power, scaled
from .linked import Links
from .training import bounded_counts, bounded_shards

USER_DAMPING = 0.5  # a user weighs count^-0.5, relative to the average pick
SOURCE_BOOST, TARGET_DAMPING = 0.1, 0.2  # a link is scaled by these powers of its items' counts
SHARE = 1.0  # in drawing a shortlist


@estimator
class EASE(RankingModel, saved_as="EASE"):
    """A ridge regression of each item's column of picks on the other items' (Steck, 2019).

    Above 4,500 items, it is solved within overlapping blocks of similar items, so time and memory
    grow in step with the catalogue.

    Parameters
    ----------
    n_links : int, default 160
        The largest coefficients that each item keeps.
    penalty : float, default 30
    dropout : float, optional
        An item's penalty also grows by this multiple of its weighted count. By default it is the
        percentage of the matrix that is filled, from 1 to 3.
    """

    n_links: int = whole(160)
    penalty: float = positive(30.0)
    dropout: float | None = real(None)

    def learn(self, context: FitContext) -> Links:
        shards, sizes = bounded_shards(context), bounded_counts(context)
        scales = power(sizes.by_item, SOURCE_BOOST), power(sizes.by_item, -TARGET_DAMPING)
        usual = float(np.clip(100 * sizes.density, 1, 3))
        ridge = BlockRidge(
            self.penalty, usual if self.dropout is None else self.dropout, self.n_links, *scales
        )
        mean_weight = max(shards.total(_total_weight), 1) / sizes.n_picks
        links = ridge.links(item_blocks(context), shards.map(_weighted, mean_weight))
        views = self.views(context, RECENT, LATELY, ALL)
        part = Links(views, self.n_links, SHARE, repeats=self.repeat_rule(context))
        return part.holding(links, context)


def _total_weight(picks: Rows) -> float:
    return float(power(picks.counts, -USER_DAMPING) @ picks.counts)


def _weighted(picks: Rows, mean_weight: float) -> Rows:
    """Rows whose squares have the users' weights."""
    return scaled(picks, np.sqrt(power(picks.counts, -USER_DAMPING) / np.float32(mean_weight)))
