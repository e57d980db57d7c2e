"""Which items a user will pick, learned from who rated and liked what."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from scipy.special import expit

from ..._kernels import select
from ...core.arrays import Codes, Floats, as_floats
from ...core.context import FitContext
from ...core.contract import Choice, Pairs, Predictor, Ranker, UserStates
from ...core.dataset import Audiences, Dataset, Histories
from ...core.records import stored, stored_input
from ...core.rows import ITEM, USER, Rows
from ...core.tables import Table
from ...core.threads import even_ranges
from ..shared.embedding import Embedding, EmbeddingLearner
from ..shared.linalg import gram, sparse_product

N_HEAD = 1800
LIKING = 0.2  # a rating one standard deviation higher is a pick exp(LIKING) times as strong
PENALTY, DROPOUT = 250.0, 1.5  # EASE's ridge: a constant, and a multiple of the Gram's diagonal
HEAD_SHARE = 0.9  # of a head item's score that comes from EASE, if the head has every rating
EMBEDDING_PENALTY = 1.25  # in mean eigenvalues
NOVELTY = 0.15  # scores are scaled by (count + 1)^-NOVELTY
FEATURE_PENALTY = 10.0
SHORTLIST = 2.5  # items rescored for each one returned
LIKING_SLOPE, LIKING_OFFSET = 1.25, 0.6  # the log odds of a high rating, per standard deviation
SIMILARITY_DAMPING = 10.0  # ratings


class LikedPicks(Ranker, saved_as="liked-picks"):
    """The chance that a user picks an item, times the chance of a high rating.

    A rating is a pick of strength `x[u, i] = exp(liking * standardized rating)`. Two ridge
    regressions predict `x`, both weighting user u by `(count + 1)^-0.5`:

    - every item's column from the users' `Embedding`, which is linear in the catalogue's size;
    - each of the most rated items from the others: EASE (Steck, 2019).

    A user without ratings picks by popularity. An item without ratings is taken to be as popular
    as the median item, among the users who pick items with similar features.
    """

    predictor: Predictor = stored_input("predictor")
    embedding: Embedding = stored_input("embedding")
    head_items: Codes = stored("head_items")
    head_share: float = stored("head_share")
    head_weights: NDArray[np.float16] = stored("head_weights")
    inverse: Floats = stored("inverse")
    n_users: int = stored("n_users")
    liked: float = stored("liked")
    prior: Floats | None = stored("prior", default=None)
    liking: float = stored("liking", default=LIKING)
    novelty: float = stored("novelty", default=NOVELTY)
    shortlist: float = stored("shortlist", default=SHORTLIST)
    slope: float = stored("slope", default=LIKING_SLOPE)
    offset: float = stored("offset", default=LIKING_OFFSET)
    similarity_damping: float = stored("similarity_damping", default=SIMILARITY_DAMPING)

    def encode_items(self, audiences: Audiences, users: UserStates) -> Table:
        assert self.prior is not None
        counts, coefficients = audiences.ratings.counts, self.regress(audiences.ratings, users)
        coefficients[counts == 0] = audiences.features[counts == 0] @ self.prior[1:] + self.prior[0]
        coefficients *= as_floats((counts + 1.0) ** -self.novelty)[:, None]
        coefficients[np.isin(audiences.codes, self.head_items), :-1] *= 1 - self.head_share
        return Table(coefficients=coefficients, count=counts)

    def regress(self, items: Rows, users: UserStates) -> Floats:
        """Each item's coefficients on the users' embedding, and last its popularity."""
        strengths = _strengths(items, self.liking)
        sums = sparse_product(items, users[self.embedding]["vectors"], strengths.values)
        popularity = strengths.sums(strengths.values) / self.n_users
        return np.hstack([sums @ self.inverse, popularity[:, None]], dtype=np.float32)

    def score_items(self, histories: Histories, users: UserStates) -> Floats:
        history = _strengths(histories.ratings, self.liking)
        counts, vectors = history.counts[:, None], users[self.embedding]["vectors"][histories.codes]
        # Popularity has all the say without a history, and under 1% after one rating.
        sums = [vectors * np.sqrt(counts + 1), (1 + 10.0 * counts) ** -2]
        scores: Floats = np.hstack(sums, dtype=np.float32) @ self.items["coefficients"].T
        history = _only(history, self.head_items)
        from_head = sparse_product(history, self._head_weights, history.values)
        select.add_to_columns(from_head, self.head_items, scores)
        return scores

    def rank(
        self, histories: Histories, users: UserStates, choice: Choice, n: int
    ) -> tuple[Codes, Floats]:
        items, picks = super().rank(histories, users, choice, int(self.shortlist * max(n, 10)))
        listed, ratings = items >= 0, np.zeros(items.shape, np.float32)
        pairs = Pairs(histories.codes[listed.nonzero()[0]], items[listed])
        ratings[listed] = self.predictor.predict_all(users, pairs)
        chance = expit(self.slope * (ratings - self.liked) + self.offset)
        # The floor lets the chance of a high rating still order unlikely picks.
        scores = np.where(listed, (np.maximum(picks, 0) + 1e-6) * chance, -np.inf)
        best = np.argsort(-scores, axis=1, kind="stable")[:, :n]
        return np.take_along_axis(items, best, 1), np.take_along_axis(scores, best, 1)

    def similarities(self, items: Codes) -> Floats:
        # The audience of a rarely rated item is like any other's only by chance.
        counts = self.items["count"] + 1
        shrinkage = as_floats(counts / (counts + self.similarity_damping))
        return self._directions[items] @ self._directions.T * shrinkage

    @cached_property
    def _head_weights(self) -> Floats:
        return as_floats(self.head_weights)

    @cached_property
    def _directions(self) -> Floats:
        coefficients = self.items["coefficients"][:, :-1]
        return as_floats(coefficients / (np.linalg.norm(coefficients, axis=1)[:, None] + 1e-30))


def learn_liked_picks(context: FitContext, predictor: Predictor) -> LikedPicks:
    data, scale, embedding = context.data, context.scale, context.learn(EmbeddingLearner())
    user_weights = as_floats((data.ratings().counts + 1.0) ** -0.5)
    # A user's sum over items is vector / weight, so the weighted Gram is this one.
    moments = gram(context.users[embedding]["vectors"] * user_weights[:, None] ** np.float32(-0.5))
    ridge = EMBEDDING_PENALTY * moments.diagonal().mean() + 1e-6
    inverse = as_floats(np.linalg.inv(moments + ridge * np.eye(len(moments))))
    head, liked = _fit_head(data, user_weights), float(scale.standardize(scale.liked))
    part = LikedPicks(predictor, embedding, *head, inverse, data.shape[USER], liked)
    prior = _fit_prior(part.regress(data.ratings(ITEM), context.users), data)
    return context.encode_items(replace(part, prior=prior))


def _strengths(rows: Rows, liking: float) -> Rows:
    """The ratings as picks. A weight below the average weakens a pick."""
    strengths = np.exp(liking * np.clip(rows.values, -3, 3))
    if rows.weights is not None:
        strengths *= np.minimum(rows.weights, 1)
    return Rows(rows.indptr, rows.indices, strengths, rows.n_columns)


def _only(rows: Rows, columns: Codes) -> Rows:
    """The given ascending columns, numbered from 0."""
    places = np.full(rows.n_columns, -1, np.int32)
    places[columns] = np.arange(len(columns))
    renumbered = replace(rows, indices=places.take(rows.indices), n_columns=len(columns))
    return renumbered.keep(renumbered.indices >= 0)


def _novelty(counts: Codes) -> Floats:
    return ((counts + 1.0) ** -NOVELTY).astype(np.float32)


def _fit_head(data: Dataset, user_weights: Floats) -> tuple[Codes, float, NDArray[np.float16]]:
    counts = data.ratings(ITEM).counts
    items = np.sort(np.argsort(-counts, kind="stable")[:N_HEAD]).astype(np.int32)
    items = items[counts[items] > 0]
    per_rating = np.float32(user_weights @ data.ratings().counts / data.n_ratings)
    moments = np.zeros((len(items), len(items)), np.float32)
    for block in even_ranges(data.shape[USER], 1024):
        rows = _only(_strengths(data.ratings().take(np.r_[block]), LIKING), items)
        columns = rows.transposed()
        weighted = columns.values * (user_weights[block] / per_rating)[columns.indices]
        moments += sparse_product(columns, rows.matrix().toarray(), weighted)
    np.fill_diagonal(moments, (1 + DROPOUT) * moments.diagonal() + PENALTY)
    weights = scipy.linalg.inv(moments, overwrite_a=True, check_finite=False)
    share = float(HEAD_SHARE * counts[items].sum() / data.n_ratings)
    weights *= -share * _novelty(counts[items]) / weights.diagonal()
    np.fill_diagonal(weights, 0)
    return items, share, weights.astype(np.float16, order="C")


def _fit_prior(coefficients: Floats, data: Dataset) -> Floats:
    """The map from `[1, features]` to the coefficients of an item with the median count."""
    rated = data.ratings(ITEM).counts > 0
    counts = data.ratings(ITEM).counts[rated, None].astype(np.float32)
    design = np.hstack([np.ones_like(counts), data.item_features[rated]], dtype=np.float32)
    ridge = FEATURE_PENALTY * np.eye(design.shape[1])
    per_rating = np.linalg.solve(
        gram(design) + ridge, gram(design, np.divide(coefficients[rated], counts))
    )
    return np.asarray(per_rating * np.median(counts), np.float32)
