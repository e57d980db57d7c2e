"""Members that keep, for each item, its strongest links to other items."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from ...core.arrays import Codes, Floats, as_codes, as_floats
from ...core.context import FitContext
from ...core.contract import UserStates
from ...core.dataset import Audiences
from ...core.lists import from_lists
from ...core.records import stored
from ...core.rows import Rows
from ...core.shards import Shard, Shards
from ...core.tables import Table
from .base import ALL, RankingPart, Signals
from .history import PickHistories, Weighting, pickers, power, scaled
from .products import (
    linked_scores,
    strongest_entries,
    strongest_products,
    unordered_product,
)
from .training import bounded_counts, bounded_shards, pick_counts
from .votes import EVERY_ITEM, Items, SparseVotes, Votes

Exponents = tuple[float, float, float]  # on the counts of a link's source, user and target
USUAL_EXPONENTS = (0.7, 0.5, 0.3)
DENSITIES, DENSE_DAMPING = (0.01, 0.04), 0.55
SAMPLED_ITEMS, SAMPLED_LINKS = 200, 1000  # that measure `Links.scale`
SPARE_LINKS = 4  # times as many links as are wanted are kept until all shards are summed


class Links(RankingPart, saved_as="links"):
    """Scores item i by `sum over the user's items j of weight(j) * links[j, i]`.

    An item that had no picks at the fit gets `scale` times its two-hop links when it is folded in.
    Those that lead to it are kept in its own row of "incoming", so no other item changes.

    Attributes
    ----------
    share : float
        The weight of the first view in drawing a shortlist.
    counts_links : bool
        Also tell a blend how many of the user's items link to each item, and the sum of the
        squared links, which favours one strong link over many weak ones.
    n_followed : int
        Also tell it where the links of this many of the best items lead.
    """

    views: tuple[Weighting, ...] = stored("views")
    n_links: int = stored("n_links")
    share: float = stored("share", default=0.0)
    counts_links: bool = stored("counts_links", default=False)
    exponents: Exponents = stored("exponents", default=USUAL_EXPONENTS)
    n_followed: int = stored("n_followed", default=0)
    scale: float = stored("scale", default=1.0)

    def holding(self, links: Rows, context: FitContext) -> Self:
        """This part with the links that were learned from `context`."""
        counts = bounded_counts(context).by_item
        sample, hops = _sampled_hops(context, self.exponents)
        usual = strongest_entries(hops, self.n_links).values.sum()
        scale = np.maximum(links.take(sample).values, 0).sum() / usual if usual else 1.0
        items = Table(links=links, incoming=Rows.empty(len(links), len(links)), fitted=counts > 0)
        return replace(self, items=items, scale=float(scale))

    def encode_items(self, audiences: Audiences, users: UserStates) -> Table:
        kept, codes = self.items.take(audiences.codes), audiences.codes
        picks, counts = pickers(audiences, users).rows, audiences.data.log.picks.column_counts()
        is_new = ~kept["fitted"]
        links = two_hops(picks, counts, self.exponents, self.n_links, codes)
        incoming = two_hops(picks, counts, self.exponents[::-1], self.n_links, codes)
        # A link between two new items is in the first one's own row already.
        incoming = incoming.keep(self.items["fitted"][incoming.indices])
        places = np.arange(len(codes)) + len(codes) * is_new  # in the kept rows, then the fresh
        fresh = {
            name: kept.rows(name).stacked(rows.with_values(self.scale * rows.values)).take(places)
            for name, rows in (("links", links), ("incoming", incoming))
        }
        return Table(**fresh, fitted=kept["fitted"])

    @cached_property
    def _tables(self) -> list[Rows]:
        """The links, and any that lead to items folded in since."""
        n_items = len(self.items["fitted"])
        links, incoming = (
            replace(self.items.rows(name), n_columns=n_items) for name in ("links", "incoming")
        )
        return [links, incoming.transposed()] if len(incoming.indices) else [links]

    def votes(self, picks: PickHistories, length: float, head: Items) -> list[Votes]:
        history = picks.weighted(self.views[0])
        links, *added = self._tables
        scores = unordered_product(history, links)
        if added:
            scores = Rows.from_matrix(scores.matrix() + history.matrix() @ added[0].matrix())
        return [SparseVotes.of(scores, length)]

    def nominate(self, picks: PickHistories, head: Items) -> list[Votes]:
        return self.votes(picks, self.share, head) if self.share else []

    def scores(self, picks: PickHistories, lists: Codes) -> Signals:
        asked = {view.name: (view, 1) for view in self.views}
        if self.counts_links:
            asked |= {"number of links": (ALL, 0), "strong links": (ALL, 2)}
        views, powers = zip(*asked.values(), strict=True)
        weights = picks.side_by_side(views)
        scores = linked_scores(picks.rows, weights, self._tables[0], lists, powers)
        for added in self._tables[1:]:
            scores += linked_scores(picks.rows, weights, added, lists, powers)
        found = dict(zip(asked, scores, strict=True))
        if self.n_followed:
            found["links from the best items"] = self._followed_on(scores[0], lists)
        return found

    def _followed_on(self, scores: Floats, lists: Codes) -> Floats:
        """The scores that the best listed items would give, were they the history."""
        rest = max(lists.shape[1] - self.n_followed - 1, 0)
        weights = np.maximum(scores - np.partition(scores, rest)[:, rest, None], 0).ravel()
        listed = from_lists(lists, self._tables[0].n_columns)
        return as_floats(linked_scores(listed, weights[:, None], self._tables[0], lists)[0])

    def similarities(self, items: Codes, among: Items = EVERY_ITEM) -> Floats:
        links = (table.take(items).matrix().toarray()[:, among] for table in self._tables)
        return np.asarray(sum(links))


def usual_exponents(context: FitContext) -> Exponents:
    """In a dense matrix all walks end at the popular items, so those are damped more."""
    source, user, target = USUAL_EXPONENTS
    damping = np.interp(pick_counts(context).density, DENSITIES, [target, DENSE_DAMPING])
    return source, user, float(damping)


def learned_hops(context: FitContext, exponents: Exponents, n_links: int) -> Rows:
    """`two_hops` of the training picks. They are taken from longer rows, if the fit has those."""
    found: dict[int, Rows] = context.once(("hops", exponents), dict)
    if max(found, default=0) < n_links:
        hops = partial(two_hops, counts=bounded_counts(context).by_item, exponents=exponents)
        found[n_links] = summed_links(bounded_shards(context), hops, n_links)
    return found[n_links] if n_links in found else strongest_entries(found[max(found)], n_links)


def _sampled_hops(context: FitContext, exponents: Exponents) -> tuple[Codes, Rows]:
    """Some of the picked items, and their `two_hops`."""

    def find() -> tuple[Codes, Rows]:
        counts = bounded_counts(context).by_item
        picked = np.flatnonzero(counts)
        sample = as_codes(picked[:: len(picked) // SAMPLED_ITEMS + 1])
        hops = partial(two_hops, counts=counts, exponents=exponents, items=sample)
        return sample, summed_links(bounded_shards(context), hops, SAMPLED_LINKS)

    return context.once(("sampled hops", exponents), find)


def summed_links(shards: Shards[Shard], links_of: Callable[..., Rows], n_links: int) -> Rows:
    """The strongest in the sum of `links_of(shard, n_links=)`.

    Shards keep spare links, as a sum may favour others.
    """
    if shards.others is None:
        return links_of(shards.own, n_links=n_links)
    n_kept = SPARE_LINKS * n_links
    add = partial(_add_links, n_links=n_kept)
    summed = shards.total(partial(links_of, n_links=n_kept), add=add)
    return strongest_entries(summed, n_links)


def _add_links(first: Rows, second: Rows, n_links: int) -> Rows:
    return strongest_entries(Rows.from_matrix(first.matrix() + second.matrix()), n_links)


def two_hops(
    picks: Rows, counts: Codes, exponents: Exponents, n_links: int, items: Codes | None = None
) -> Rows:
    """The strongest entries in these rows of `Di^-source X' Du^-user X Di^-target`.

    X is `picks`, Du holds its users' counts and Di the items' `counts`.
    """
    source, user, target = exponents
    if items is None:
        items, audiences = np.arange(len(counts), dtype=np.int32), picks.transposed()
    else:
        audiences = picks.keep(np.isin(picks.indices, items)).transposed().take(items)
    left = scaled(audiences, power(counts[items], -source))
    right = scaled(picks, power(picks.counts, -user), power(counts, -target))
    return strongest_products(left, right, n_links, items)
