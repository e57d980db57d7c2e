"""Matrix factorization of picks, by alternating least squares."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.arrays import Codes, Floats, as_floats
from ...core.context import FitContext
from ...core.contract import UserStates
from ...core.dataset import Audiences, Histories
from ...core.parameters import estimator, positive, real, whole
from ...core.records import stored
from ...core.tables import Table
from ..shared.linalg import gram
from .base import RankingModel, RankingPart, Signals
from .dense import times, whitening
from .history import PickHistories, pickers, power
from .least_squares import Users, solve, solve_items
from .products import lengths, list_products
from .spectral import usual_rank
from .subspace import sketch
from .training import pick_counts, pick_shards
from .votes import EVERY_ITEM, Items, ItemVectors, Votes

SERVING_STEPS = 6  # of conjugate gradients
RANK_SHARE, LONG_TAIL_SHARE, LEAST_RANK = 0.5, 0.75, 32
PICKED_WEIGHT, MOST_CONFIDENCE = 0.2, 40.0  # picks together weigh this share of all cells
PENALTY_SHARE, MOST_PENALTY = 0.75, 60.0  # the share is of a typical singular value
START_SCALE, START_BOOST = 3, 0.2  # of the first vectors: a factor, and a power of the count
SHRINKAGE = 2.0  # picks; the cosine to an item with so few is halved


class Factors(RankingPart, saved_as="implicit-factors"):
    """Item vectors Y, whitened so that `Y'Y + penalty` is the identity.

    Attributes
    ----------
    user_whitening : ndarray
        Whitens users' vectors in the same way, to fold in an item.
    """

    confidence: float = stored("confidence")
    user_whitening: Floats = stored("user_whitening")
    n_steps: int = stored("n_steps")
    shrinkage: float = stored("shrinkage")

    def item_vectors(self) -> Floats:
        return self.items["vectors"]

    def user_vectors(self, histories: Histories, users: UserStates) -> Floats:
        return self.solve_users(PickHistories(histories, users))

    def solve_users(self, picks: PickHistories) -> Floats:
        vectors = self.items["vectors"]
        return picks.once(self, lambda: solve(picks.rows, vectors, self.confidence, self.n_steps))

    def table_of(self, vectors: Floats, counts: Codes) -> Table:
        return Table(
            vectors=vectors,
            lengths=lengths(vectors),
            trust=as_floats(counts / (counts + self.shrinkage)),
        )

    def encode_items(self, audiences: Audiences, users: UserStates) -> Table:
        picks = pickers(audiences, users)
        audience = picks.rows.transposed().take(audiences.codes)
        whitened = self.solve_users(picks) @ self.user_whitening
        vectors = solve(audience, whitened, self.confidence, self.n_steps) @ self.user_whitening.T
        return self.table_of(vectors, audience.counts)

    @cached_property
    def vectors(self) -> ItemVectors:
        return ItemVectors(self.items["vectors"])

    def votes(self, picks: PickHistories, length: float, head: Items) -> list[Votes]:
        return [self.vectors.votes(self.solve_users(picks), length)]

    def scores(self, picks: PickHistories, lists: Codes) -> Signals:
        scores = list_products([self.solve_users(picks)], self.items["vectors"], lists)[0]
        return {"all picks": scores, "cosine": scores / self.items["lengths"][lists]}

    def statistics(self, picks: PickHistories, lists: Codes) -> Signals:
        return {"log length": np.log(self.items["lengths"][lists] + np.float32(1e-3))}

    def similarities(self, items: Codes, among: Items = EVERY_ITEM) -> Floats:
        vectors = self.items["vectors"]
        directions = vectors[items] / lengths(vectors[items])[:, None]
        scale = self.items["trust"][among] / self.items["lengths"][among]
        return as_floats(directions @ vectors[among].T * scale)


@estimator
class ImplicitALS(RankingModel, saved_as="ImplicitALS"):
    """Weighted matrix factorization (Hu, Koren and Volinsky, 2008).

    It minimizes `sum (1 + confidence * x) (x - u'y)^2 + penalty (|U|^2 + |Y|^2)` over all cells x
    of the 0/1 matrix, from a spectral start.

    Parameters
    ----------
    rank : int, optional
        By default half of `SpectralFilter`'s, or three quarters if the catalogue has a long tail.
    confidence : float, optional
        By default 0.2 over the matrix's density, from 1 to 40.
    penalty : float, optional
        By default 60, or less on small data.
    n_sweeps : int, default 4
    """

    rank: int | None = whole(None, 1, 4096)
    confidence: float | None = real(None)
    penalty: float | None = positive(None)
    n_sweeps: int = whole(4)

    def learn(self, context: FitContext) -> Factors:
        sizes = pick_counts(context)
        usual = np.clip(PICKED_WEIGHT / sizes.density, 1, MOST_CONFIDENCE)
        confidence = float(usual if self.confidence is None else self.confidence)
        rank = self.rank or _usual_rank(context)
        # A penalty above the matrix's singular values would leave nothing but zeros.
        typical = (1 + confidence) * (sizes.n_picks * sizes.density) ** 0.25
        penalty = self.penalty or min(MOST_PENALTY, 0.01 + PENALTY_SHARE * float(typical))

        axes, squares = sketch(context, rank)
        # The items take half of each singular value, and the popular ones start longer.
        items = axes * squares**0.25 * (START_SCALE * power(sizes.by_item, START_BOOST))[:, None]
        to_white = whitening(gram(items), penalty)
        items, shards = times(items, to_white), pick_shards(context).map(Users.of)
        # A solve gives vectors x in the whitened space of the other side. They stand for x W'.
        for _ in range(self.n_sweeps):
            users = shards.map(Users.solved, items, confidence)
            users_to_white = whitening(to_white @ users.total(Users.gram) @ to_white.T, penalty)
            users = users.map(Users.times, to_white.T @ users_to_white)
            items = solve_items(users, confidence)
            to_white = whitening(users_to_white @ gram(items) @ users_to_white.T, penalty)
            items = times(items, users_to_white.T @ to_white)
        part = Factors(
            confidence,
            to_white.T @ users_to_white,
            SERVING_STEPS,
            SHRINKAGE,
            repeats=self.repeat_rule(context),
        )
        return replace(part, items=part.table_of(items, sizes.by_item))


def _usual_rank(context: FitContext) -> int:
    """A share of the spectrum's rank, in whole vectors."""
    spectral = usual_rank(context)
    share = LONG_TAIL_SHARE if pick_counts(context).is_long_tail else RANK_SHARE
    return min(max(int(share * spectral) // 16 * 16, LEAST_RANK), spectral)
