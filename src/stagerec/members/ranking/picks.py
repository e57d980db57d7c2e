"""Which items a user will pick, learned from who rated and liked what."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from ..._kernels import select
from ...core.arrays import Codes, Floats
from ...core.parameters import estimator, whole
from ...core.part import Part, Tables
from ...core.rows import ITEM, USER, Rows
from ...core.storable import Storable
from ...core.threads import even_ranges
from ...core.training import Batch, TrainingSet
from ..shared.embedding import Embedding
from ..shared.linalg import gram, sparse_product

LIKING = 0.2  # a rating one standard deviation higher is a pick exp(LIKING) times as strong
PENALTY, DROPOUT = 250.0, 1.5  # EASE's ridge: a constant, and a multiple of the Gram's diagonal
HEAD_SHARE = 0.9  # of a head item's score that comes from EASE, if the head has every rating
TASTE_PENALTY = 1.25  # in mean eigenvalues
NOVELTY = 0.15  # scores are scaled by (count + 1)^-NOVELTY
FEATURE_PENALTY = 10.0


@dataclass(eq=False, repr=False)
class Head(Storable):
    """The most rated items, and how much picking each one says about picking each other."""

    items: Codes
    share: float
    stored: NDArray[np.float16]

    @cached_property
    def weights(self) -> Floats:
        return self.stored.astype(np.float32)


@estimator
class Picks(Part):
    """Scores how likely each user is to pick each item, roughly as a probability.

    A rating is a pick of strength `x[u, i] = exp(0.2 * standardized rating)`. Two ridge
    regressions predict `x`, both weighting user u by `(count + 1)^-0.5`:

    - every item's column from the users' `Embedding`, which is linear in the catalogue's size;
    - each of the `n_head` most rated items from the others: EASE (Steck, 2019), with a penalty
      that grows with an item's count.

    A user without ratings picks by popularity. An item without ratings is taken to be as popular
    as the median item, among the users who pick items with similar features.
    """

    n_head: int = whole(1800)

    def _fit(self, data: TrainingSet) -> None:
        self.embedding_ = Embedding()._fitted_to(data)
        user_weights = ((data.counts(USER) + 1.0) ** -0.5).astype(np.float32)
        self.head_ = _fit_head(data, user_weights, self.n_head)
        # A user's sum over items is vector / weight, so the weighted Gram is this one.
        moments = gram(self._users() * user_weights[:, None] ** np.float32(-0.5))
        ridge = TASTE_PENALTY * moments.diagonal().mean() + 1e-6
        self.inverse_ = np.linalg.inv(moments + ridge * np.eye(len(moments))).astype(np.float32)
        self.n_users_ = data.shape[USER]
        self.prior_ = _fit_prior(self._tastes(data.rows(ITEM)), data)
        self._fit_side(ITEM)

    def _fit_rows(self, batch: Batch) -> Tables:
        if batch.side == USER:
            return {}
        tastes, unrated = self._tastes(batch.rows), batch.rows.counts == 0
        tastes[unrated] = batch.features[unrated] @ self.prior_[1:] + self.prior_[0]
        tastes *= _novelty(batch.rows.counts)[:, None]
        tastes[np.isin(batch.codes, self.head_.items), :-1] *= 1 - self.head_.share
        return {"tastes": tastes}

    def _users(self) -> Floats:
        vectors: Floats = self.embedding_.tables_[USER]["vectors"]
        return vectors

    def _tastes(self, items: Rows) -> Floats:
        """Each item's coefficients on the users' embedding, and last its popularity."""
        strengths = _strengths(items)
        coefficients = sparse_product(items, self._users(), strengths.values) @ self.inverse_
        popularity = strengths.sums(strengths.values) / self.n_users_
        return np.hstack([coefficients, popularity[:, None]], dtype=np.float32)

    def _pick_block(self, users: Codes) -> Floats:
        """The scores of these users for every item."""
        history = _strengths(self.data_.by_user.take(users))
        counts = history.counts[:, None]
        sums = [self._users()[users] * np.sqrt(counts + 1), (1 + 10.0 * counts) ** -2]
        scores: Floats = np.hstack(sums, dtype=np.float32) @ self.tables_[ITEM]["tastes"].T
        history = _only(history, self.head_.items)
        from_head = sparse_product(history, self.head_.weights, history.values)
        select.add_to_columns(from_head, self.head_.items, scores)
        return scores

    @cached_property
    def _directions(self) -> Floats:
        """Unit vectors whose inner products say how alike the audiences of two items are."""
        tastes = self.tables_[ITEM]["tastes"][:, :-1]
        return np.asarray(tastes / (np.linalg.norm(tastes, axis=1, keepdims=True) + 1e-30))


def _strengths(rows: Rows) -> Rows:
    """The ratings as picks. A weight below the average weakens a pick."""
    strengths = np.exp(LIKING * np.clip(rows.values, -3, 3))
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


def _fit_head(data: TrainingSet, user_weights: Floats, size: int) -> Head:
    counts = data.counts(ITEM)
    items = np.sort(np.argsort(-counts, kind="stable")[:size]).astype(np.int32)
    items = items[counts[items] > 0]
    per_rating = np.float32(user_weights @ data.counts(USER) / data.n_ratings)
    moments = np.zeros((len(items), len(items)), np.float32)
    for block in even_ranges(data.shape[USER], 1024):
        rows = _only(_strengths(data.by_user.take(np.r_[block])), items)
        columns = rows.transposed()
        weighted = columns.values * (user_weights[block] / per_rating)[columns.indices]
        moments += sparse_product(columns, rows.matrix().toarray(), weighted)
    np.fill_diagonal(moments, (1 + DROPOUT) * moments.diagonal() + PENALTY)
    weights = scipy.linalg.inv(moments, overwrite_a=True, check_finite=False)
    share = float(HEAD_SHARE * counts[items].sum() / data.n_ratings)
    weights *= -share * _novelty(counts[items]) / weights.diagonal()
    np.fill_diagonal(weights, 0)
    return Head(items, share, weights.astype(np.float16, order="C"))


def _fit_prior(tastes: Floats, data: TrainingSet) -> Floats:
    """The map from `[1, features]` to the tastes of an item with the median count."""
    rated = data.counts(ITEM) > 0
    counts = data.counts(ITEM)[rated, None].astype(np.float32)
    design = np.hstack([np.ones_like(counts), data.features[ITEM][rated]], dtype=np.float32)
    ridge = FEATURE_PENALTY * np.eye(design.shape[1])
    per_rating = np.linalg.solve(
        gram(design) + ridge, gram(design, np.divide(tastes[rated], counts))
    )
    return np.asarray(per_rating * np.median(counts), np.float32)
