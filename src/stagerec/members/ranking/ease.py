"""Each item regressed on the others."""

import numpy as np

from ...core.context import FitContext
from ...core.parameters import estimator, positive, real, whole
from .base import ALL, LATELY, RECENT, RankingModel, bounded_picks
from .block_ridge import BlockRidge, item_blocks
from .history import density, power, scaled
from .linked import Links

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
        picks = bounded_picks(context)
        counts, weights = picks.column_counts(), power(picks.counts, -USER_DAMPING)
        weights *= max(len(picks.indices), 1) / max(float(weights @ picks.counts), 1)
        scales = power(counts, SOURCE_BOOST), power(counts, -TARGET_DAMPING)
        usual = float(np.clip(100 * density(picks), 1, 3))
        ridge = BlockRidge(
            self.penalty, usual if self.dropout is None else self.dropout, self.n_links, *scales
        )
        links = ridge.links(item_blocks(context), scaled(picks, np.sqrt(weights)))
        views = self.views(context, RECENT, LATELY, ALL)
        part = Links(views, self.n_links, SHARE, repeats=self.repeat_rule(context))
        return part.holding(links, context)
