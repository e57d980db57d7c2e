"""Which items follow which."""

import numpy as np

from ...core.context import FitContext, View
from ...core.parameters import choice, estimator, positive, whole
from ...core.shards import Shards
from .base import LAST, LATEST, RECENT, RankingModel
from .block_ridge import BlockRidge, item_blocks
from .history import power, scaled
from .linked import USUAL_EXPONENTS, Links
from .products import strongest_products
from .steps import Steps
from .training import bounded_census

FADING = 4.0  # weights fall by exp(-FADING) across a window of inputs, and half as fast in targets
DROPOUT = 1.0
MOST_STEPS = 4_000_000  # a larger log is sampled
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
        steps = _sampled_steps(context)
        inputs = steps.before(self.window, self.window / FADING)
        targets = steps.after(self.ahead, 2 * self.ahead / FADING)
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
        steps, span = _sampled_steps(context), 1.5 * self.window / FADING
        sources, targets = steps.before(1, span), steps.after(self.window, span)
        if self.both_ways:
            sources = sources.stacked(steps.after(1, span))
            targets = targets.stacked(steps.before(self.window, span))
        counts, (source, basket, target) = bounded_census(context).counts, USUAL_EXPONENTS
        left = scaled(sources, power(sources.counts, -basket), power(counts, -source))
        right = scaled(targets, None, power(counts, -target))
        links = strongest_products(left.transposed(), right, self.n_links)
        part = Links((LATEST,), self.n_links, SHARE / 2, repeats=self.repeat_rule(context))
        return part.holding(links, context)


def _sampled_steps(context: FitContext) -> Steps:
    steps = Steps.of(context)
    if len(steps) <= MOST_STEPS:
        return steps
    return steps.take(np.sort(context.rng().choice(len(steps), MOST_STEPS, replace=False)))
