"""A low-pass filter on the graph of picks."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.arrays import Codes, Floats, as_floats
from ...core.context import FitContext
from ...core.contract import UserStates
from ...core.dataset import Audiences, Histories
from ...core.parameters import choice, estimator, whole
from ...core.records import stored
from ...core.rows import Rows
from ...core.tables import Table
from ..shared.linalg import sparse_product
from .base import (
    ALL,
    LATELY,
    RECENT,
    RankingModel,
    RankingPart,
    Signals,
    liked_picks,
)
from .history import PickHistories, Weighting, pickers, power
from .products import lengths, list_products
from .subspace import ITEM_DAMPING, USER_DAMPING, sketch
from .training import pick_counts
from .votes import EVERY_ITEM, Items, ItemVectors, Votes

POPULARITY = 0.15  # scores are scaled by this power of the count
ITEMS_PER_RANK, LEAST_RANK, MOST_RANK, MOST_CELLS = 25, 64, 512, 2**26
MOST_WORK = 1.2e10  # items times the rank squared, which is what each step of the sketch costs
SHORTLIST_RANK, SHARE = 64, 1.0  # the components that draw a shortlist, and their weight in it
SHRINKAGE = 5.0  # picks; the cosine to an item with so few is halved
MOST_TOPIC_WEIGHT = 2.5  # of a component in the similarity of two items, in median ones


class Spectrum(RankingPart, saved_as="spectrum"):
    """Scores are `(x * input_scale) @ vectors * filter @ vectors.T`, for a weighted history x.

    Attributes
    ----------
    squares : ndarray
        The squared singular values.
    filters : dict
        A weight for each component. The first filter is applied to every view, and the others to
        the unweighted history.
    exponents : tuple
        On the counts of users and of items in the normalized matrix, and on items' in the scores.
    topic_weights : ndarray
        What each component counts for in a similarity. The leading ones are capped, or every
        popular item would resemble every other.
    """

    views: tuple[Weighting, ...] = stored("views")
    squares: Floats = stored("squares")
    filters: dict[str, Floats] = stored("filters")
    topic_weights: Floats = stored("topic_weights")
    exponents: tuple[float, float, float] = stored("exponents")
    shortlist_rank: int = stored("shortlist_rank")
    share: float = stored("share")
    shrinkage: float = stored("shrinkage")

    def table_of(self, axes: Floats, counts: Codes) -> Table:
        """The rows of items that have these singular vectors and counts.

        Two cosines need an inverse length. That of a score weighs the components by `squares`, and
        that of a similarity by `topic_weights`.
        """
        _, damping, popularity = self.exponents
        vectors = axes * power(counts, popularity)[:, None]
        return Table(
            vectors=vectors,
            input_scale=power(counts, -damping - popularity),
            cosine_scale=(counts > 0) / lengths(vectors * self.squares),
            topic_scale=(counts > 0) / lengths(vectors * self.topic_weights),
            trust=as_floats(counts / (counts + self.shrinkage)),
        )

    def encode_items(self, audiences: Audiences, users: UserStates) -> Table:
        # V = A' A V / squares, where A is the normalized matrix.
        picks = pickers(audiences, users)
        user_damping, damping, _ = self.exponents
        states = self._state(picks, ALL) * power(picks.rows.counts, -2 * user_damping)[:, None]
        audience = picks.rows.transposed().take(audiences.codes)
        sums = sparse_product(audience, states) * power(audience.counts, -damping)[:, None]
        # The floor keeps components that the fit barely saw from swamping the others.
        squares = np.maximum(self.squares, 1e-3 * self.squares[0] + 1e-15)
        return self.table_of(sums / squares, audience.counts)

    def _state(self, picks: PickHistories, view: Weighting) -> Floats:
        def compute() -> Floats:
            weights = picks.weights(view) * self.items["input_scale"][picks.rows.indices]
            rows = picks.rows.with_values(weights)
            rows = rows if view is ALL else rows.keep(weights != 0)
            return sparse_product(rows, self.items["vectors"], rows.values)

        return picks.once((self, view.name), compute)

    def _filtered(self, picks: PickHistories, view: Weighting) -> Floats:
        return self._state(picks, view) * next(iter(self.filters.values()))

    @cached_property
    def _vectors(self) -> ItemVectors:
        return ItemVectors(self.items["vectors"])

    @cached_property
    def _leading(self) -> ItemVectors:
        return ItemVectors(self.items["vectors"][:, : self.shortlist_rank])

    def votes(self, picks: PickHistories, length: float, head: Items) -> list[Votes]:
        return [self._vectors.votes(self._filtered(picks, self.views[0]), length)]

    def nominate(self, picks: PickHistories, head: Items) -> list[Votes]:
        if not self.share:
            return []
        states = self._filtered(picks, self.views[0])[:, : self.shortlist_rank]
        return [self._leading.votes(states, self.share)]

    def scores(self, picks: PickHistories, lists: Codes) -> Signals:
        vectors, cosine_scale = self.items["vectors"], self.items["cosine_scale"]
        states = {view.name: self._filtered(picks, view) for view in self.views}
        for name in list(self.filters)[1:]:
            states[name] = self._state(picks, ALL) * self.filters[name]
        directions = sparse_product(picks.rows, vectors, cosine_scale[picks.rows.indices])
        states["cosine"] = directions * self.squares**2
        scores = dict(zip(states, list_products([*states.values()], vectors, lists), strict=True))
        scores["cosine"] *= cosine_scale[lists]
        return scores

    def item_vectors(self) -> Floats:
        return self.items["vectors"]

    def user_vectors(self, histories: Histories, users: UserStates) -> Floats:
        return self._filtered(PickHistories(histories, users), self.views[0])

    def topics(self, rows: Rows) -> Floats:
        """For each row, t such that `t . vectors[i] * topic_scale[i]` sums its cosines to i."""
        weights = rows.values * self.items["topic_scale"][rows.indices]
        return sparse_product(rows, self.items["vectors"], weights) * self.topic_weights**2

    def similarities(self, items: Codes, among: Items = EVERY_ITEM) -> Floats:
        vectors, scale = self.items["vectors"], self.items["topic_scale"]
        directions = vectors[items] * scale[items, None] * self.topic_weights**2
        return as_floats(
            directions @ vectors[among].T * (scale[among] * self.items["trust"][among])
        )


@estimator
class SpectralFilter(RankingModel, saved_as="SpectralFilter"):
    """Smooths a history with the leading singular vectors of the normalized matrix of picks.

    With X the 0/1 matrix and Du and Di the counts, V and s come from `Du^-0.5 X Di^-0.35`. The
    scores of a history x are `x Di^-0.35 V diag(s^2 / (s^2 + median s^2)) V' Di^0.15`.

    Parameters
    ----------
    rank : int, optional
        By default a 25th of the items, from 64 to 512, and less with very many users or items.
    only_liked : bool, default False
        Leave the picks that were rated below "liked" out of X and x.
    """

    rank: int | None = whole(None, 1, 4096)
    only_liked: bool = choice(False, True)

    def learn(self, context: FitContext) -> Spectrum:
        views, repeats = self.views(context, RECENT, LATELY, ALL), self.repeat_rule(context)
        if self.only_liked and (liked := liked_picks(context, views[0])):
            views, context = (liked, ALL), context.keeping(liked.counts)
        axes, squares = sketch(context, self.rank or usual_rank(context))
        places, typical = np.arange(len(squares)), np.median(squares) + 1e-15
        filters = {
            "smooth": squares / (squares + typical),
            "first quarter": places < len(squares) / 4,
            "first sixteenth": places < len(squares) / 16,
            "six hops": (squares / (squares[0] + 1e-15)) ** 3,
        }
        part = Spectrum(
            views,
            as_floats(squares),
            {name: as_floats(weights) for name, weights in filters.items()},
            as_floats(np.minimum(squares / typical, MOST_TOPIC_WEIGHT)),
            (USER_DAMPING, ITEM_DAMPING, POPULARITY),
            SHORTLIST_RANK,
            0.0 if pick_counts(context).is_long_tail else SHARE,
            SHRINKAGE,
            repeats=repeats,
        )
        return replace(part, items=part.table_of(axes, pick_counts(context).by_item))


def usual_rank(context: FitContext) -> int:
    """A multiple of 16, which fills whole vectors, unless the data are tiny."""
    n_users, n_items = pick_counts(context).n_users + 1, context.data.shape[1]
    rank = min(n_items // ITEMS_PER_RANK, MOST_RANK, MOST_CELLS // n_users)
    rank = min(rank, int((MOST_WORK / n_items) ** 0.5))
    return min(max(rank, LEAST_RANK) // 16 * 16, max(min(n_users, n_items) // 3, 1))
