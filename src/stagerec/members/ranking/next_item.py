"""Which items follow which."""

from functools import partial

import numpy as np

from ...core.arrays import Codes
from ...core.context import FitContext, View
from ...core.parameters import choice, estimator, positive, whole
from ...core.rows import Rows
from ...core.shards import Shards
from .base import LAST, LATEST, RECENT, RankingModel
from .block_ridge import BlockRidge, item_blocks
from .history import power, scaled
from .linked import USUAL_EXPONENTS, Links, summed_links
from .products import strongest_products
from .steps import Steps, find_steps
from .training import bounded_counts, history_shards

# The share of a window over which its weights fall by a factor of e.
INPUT_SPAN, TARGET_SPAN, TRANSITION_SPAN = 0.25, 0.5, 0.375
DROPOUT = 1.0
MOST_CELLS = 50_000_000  # in the windows of all steps; a larger log is sampled
SHARE = 1.0  # in drawing a shortlist


@estimator
class NextItem(RankingModel, saved_as="NextItem"):
    """A ridge regression from the items before each point of a history to those after it.

    It is solved in blocks, as `EASE` is. Events at one time are a basket, and have no order.

    Parameters
    ----------
    window, ahead : int, default 5 and 1
        How many earlier events predict how many later ones. The nearer count for more.
    penalty : float, default 30
    n_links : int, default 128
        The largest coefficients that each item keeps.
    """

    window: int = whole(5, 1, 100)
    ahead: int = whole(1, 1, 100)
    penalty: float = positive(30.0)
    n_links: int = whole(128)

    def needs(self) -> tuple[View, ...]:
        return ("times",)

    def learn(self, context: FitContext) -> Links:
        steps = _sampled(Steps.of(context), MOST_CELLS // (self.window + self.ahead), context.seed)
        inputs = steps.before(self.window, self.window * INPUT_SPAN)
        targets = steps.after(self.ahead, self.ahead * TARGET_SPAN)
        ones = np.ones(inputs.n_columns, np.float32)
        ridge = BlockRidge(self.penalty, DROPOUT, self.n_links, ones, ones)
        links = ridge.links(item_blocks(context), Shards(inputs), targets)
        views = (LATEST, LAST, RECENT)
        part = Links(views, self.n_links, SHARE, repeats=self.repeat_rule(context))
        return part.holding(links, context)


@estimator
class Transitions(RankingModel, saved_as="Transitions"):
    """How often one item is picked soon after another, damped by both items' counts.

    Parameters
    ----------
    window : int, default 1
        How many events apart the two may be. The nearer count for more.
    both_ways : bool, default False
        Count "soon before" as well.
    n_links : int, default 64
    """

    window: int = whole(1, 1, 100)
    both_ways: bool = choice(False, True)
    n_links: int = whole(64)

    def needs(self) -> tuple[View, ...]:
        return ("times",)

    def learn(self, context: FitContext) -> Links:
        seed, counts = context.seed, bounded_counts(context).by_item
        others = history_shards(context).others
        steps = Shards(Steps.of(context), None if others is None else others.map(find_steps, seed))
        links = summed_links(steps, partial(self._links, counts=counts, seed=seed), self.n_links)
        part = Links((LATEST,), self.n_links, SHARE / 2, repeats=self.repeat_rule(context))
        return part.holding(links, context)

    def _links(self, steps: Steps, counts: Codes, seed: int, n_links: int) -> Rows:
        n_directions = 2 if self.both_ways else 1
        steps = _sampled(steps, MOST_CELLS // ((1 + self.window) * n_directions), seed)
        span = self.window * TRANSITION_SPAN
        sources, targets = steps.before(1, span), steps.after(self.window, span)
        if self.both_ways:
            sources = sources.stacked(steps.after(1, span))
            targets = targets.stacked(steps.before(self.window, span))
        source, basket, target = USUAL_EXPONENTS
        left = scaled(sources, power(sources.counts, -basket), power(counts, -source))
        right = scaled(targets, None, power(counts, -target))
        return strongest_products(left.transposed(), right, n_links)


def _sampled(steps: Steps, n: int, seed: int) -> Steps:
    if len(steps) <= n:
        return steps
    return steps.take(np.random.default_rng(seed).random(len(steps), np.float32) < n / len(steps))
