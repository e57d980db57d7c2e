"""Scores from the features of items, which also new items have, and from those of users."""

from functools import cached_property

from ...core.arrays import Codes, Floats, Mask, as_floats
from ...core.context import FitContext, View
from ...core.contract import UserStates
from ...core.dataset import Audiences
from ...core.parameters import estimator, positive
from ...core.records import stored, stored_input
from ...core.rows import Rows
from ...core.tables import Table
from ..shared.linalg import sparse_product
from .als import Factors, ImplicitALS
from .base import ALL, LAST, RECENT, RankingModel, RankingPart, Signals
from .dense import conjugate_gradients
from .history import PickHistories, Weighting, scaled
from .products import dense_product, lengths, list_products, profile_scores
from .training import pick_counts, training_picks
from .votes import EVERY_ITEM, ComputedVotes, Items, ItemVectors, Votes

N_STEPS = 10  # of conjugate gradients
MOST_VIEWS = 4  # of the history; each costs a pass over its items' tags
ITEM_SHARE, USER_SHARE = 0.5, 0.2  # in drawing a shortlist
COSINE_SHARE = 0.3  # of an item's own score; the rest comes from its predicted factors


class Cosines(ComputedVotes):
    """The sum of each item's cosines to a weighted history."""

    def __init__(self, history: Rows, tags: Rows, head: Items, length: float) -> None:
        self.history, self.tags = history, tags
        super().__init__(head, self.of_items(head), length)

    def of_items(self, items: Items) -> Floats:
        profiles = dense_product(self.history, self.tags)
        tags = self.tags if isinstance(items, slice) else self.tags.take(items)
        return as_floats(sparse_product(tags, profiles.T, tags.values).T)

    def of_lists(self, lists: Codes) -> Floats:
        weights = self.history.values[:, None]
        return as_floats(profile_scores(self.history, weights, self.tags, lists)[0])


class ItemContent(RankingPart, saved_as="item-content"):
    """Each item's "tags", and the direction and length of the factors that they predict.

    Attributes
    ----------
    mapping : (tags, rank)
        From an item's tags to its factors.
    """

    factors: Factors = stored_input("factors")
    mapping: Floats = stored("mapping")
    views: tuple[Weighting, ...] = stored("views")
    cosine_share: float = stored("cosine_share")
    share: float = stored("share")

    def encode_items(self, audiences: Audiences, users: UserStates) -> Table:
        tags = present(audiences.content)
        predicted = sparse_product(tags, self.mapping, tags.values)
        sizes = lengths(predicted)
        return Table(tags=tags, directions=predicted / sizes[:, None], lengths=sizes)

    @cached_property
    def _directions(self) -> ItemVectors:
        return ItemVectors(self.items["directions"])

    def votes(self, picks: PickHistories, length: float, head: Items) -> list[Votes]:
        history, share = picks.weighted(self.views[0]), self.cosine_share
        return [
            Cosines(history, self.items.rows("tags"), head, length * share),
            self._directions.votes(self.factors.solve_users(picks), length * (1 - share)),
        ]

    def nominate(self, picks: PickHistories, head: Items) -> list[Votes]:
        return self.votes(picks, self.share, head)

    def scores(self, picks: PickHistories, lists: Codes) -> Signals:
        weights, tags = picks.side_by_side(self.views), self.items.rows("tags")
        cosines = profile_scores(picks.rows, weights, tags, lists)
        scores = dict(zip((view.name for view in self.views), cosines, strict=True))
        states = [self.factors.solve_users(picks)]
        matches = list_products(states, self.items["directions"], lists)[0]
        scores["predicted direction"] = matches
        scores["predicted factors"] = matches * self.items["lengths"][lists]
        return scores

    def similarities(self, items: Codes, among: Items = EVERY_ITEM) -> Floats:
        tags, directions = self.items.rows("tags"), self.items["directions"]
        others = tags if isinstance(among, slice) else tags.take(among)
        cosines = sparse_product(others, tags.take(items).matrix().toarray().T, others.values).T
        alike = directions[items] @ directions[among].T
        return as_floats(self.cosine_share * cosines + (1 - self.cosine_share) * alike)


@estimator
class ContentModel(RankingModel, saved_as="ContentModel"):
    """Lists items by their features alone, so an item needs no picks to be listed.

    It adds two scores: the tf-idf cosine between an item and the user's items, and the match of
    the user's `ImplicitALS` factors with those that a ridge regression predicts from the features.

    Parameters
    ----------
    penalty : float, default 1
    """

    penalty: float = positive(1.0)

    def needs(self) -> tuple[View, ...]:
        return (*super().needs(), "item content")

    def learn(self, context: FitContext) -> ItemContent:
        factors = context.learn(ImplicitALS(target=self.target, repeats=self.repeats))
        picked = pick_counts(context).by_item > 0
        tags = present(context.data.item_content)
        mapping = ridge(tags, factors.items["vectors"], picked, self.penalty)
        views = self.views(context, RECENT, LAST, ALL)[:MOST_VIEWS]
        repeats = self.repeat_rule(context)
        part = ItemContent(factors, mapping, views, COSINE_SHARE, ITEM_SHARE, repeats=repeats)
        return context.encode_items(part)


class UserContent(RankingPart, saved_as="user-content"):
    """Scores are `(tags @ mapping + typical) @ item factors.T`, with the user's tags."""

    factors: Factors = stored_input("factors")
    mapping: Floats = stored("mapping")
    typical: Floats = stored("typical")
    share: float = stored("share")

    def _deviations(self, picks: PickHistories) -> Floats:
        tags = present(picks.histories.content)
        return sparse_product(tags, self.mapping, tags.values)

    def votes(self, picks: PickHistories, length: float, head: Items) -> list[Votes]:
        return [self.factors.vectors.votes(self._deviations(picks) + self.typical, length)]

    def nominate(self, picks: PickHistories, head: Items) -> list[Votes]:
        return self.votes(picks, self.share, head)

    def scores(self, picks: PickHistories, lists: Codes) -> Signals:
        deviations, vectors = self._deviations(picks), self.factors.items["vectors"]
        matches, leanings = list_products([deviations + self.typical, deviations], vectors, lists)
        return {"predicted factors": matches, "leaning": leanings}

    def similarities(self, items: Codes, among: Items = EVERY_ITEM) -> Floats:
        return self.factors.similarities(items, among)


@estimator
class UserContentModel(RankingModel, saved_as="UserContentModel"):
    """Lists what users with similar features pick, so a user needs no history.

    A ridge regression predicts each user's `ImplicitALS` factors from their features.

    Parameters
    ----------
    penalty : float, default 10
    """

    penalty: float = positive(10.0)

    def needs(self) -> tuple[View, ...]:
        return (*super().needs(), "user content")

    def learn(self, context: FitContext) -> UserContent:
        factors = context.learn(ImplicitALS(target=self.target, repeats=self.repeats))
        picks = training_picks(context)
        states, active = factors.solve_users(picks), picks.rows.counts > 0
        states = states / lengths(states)[:, None]
        typical = as_floats(states.sum(axis=0) / max(active.sum(), 1))
        mapping = ridge(present(context.data.user_content), states - typical, active, self.penalty)
        return UserContent(factors, mapping, typical, USER_SHARE, repeats=self.repeat_rule(context))


def present(content: Rows | None) -> Rows:
    assert content is not None, "needs() has asked for it"
    return content


def ridge(tags: Rows, targets: Floats, known: Mask, penalty: float) -> Floats:
    """W in `(T'T + penalty) W = T' targets`, for the `known` rows T of `tags`."""
    tags = scaled(tags, as_floats(known))
    by_tag = tags.transposed()

    def multiply(weights: Floats) -> Floats:
        predictions = sparse_product(tags, weights.T, tags.values)
        return as_floats(sparse_product(by_tag, predictions, by_tag.values).T + penalty * weights)

    diagonal = as_floats(by_tag.sums(by_tag.values**2) + penalty)
    sums = as_floats(sparse_product(by_tag, targets, by_tag.values).T)
    return as_floats(conjugate_gradients(multiply, sums, N_STEPS, diagonal).T)
