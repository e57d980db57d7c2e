"""The hold-out policy for ratings."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core.arrays import Floats, Mask
from ...core.contract import Pairs
from ...core.dataset import Dataset
from ...core.rows import Rows

N_PARTS = 5
MAX_FOLD = 400_000  # ratings; weights gain nothing from more
MAX_USER_RATINGS = 2000
SMALL = 300_000  # ratings; below it, hidden users and items give all their ratings, at less weight


@dataclass(frozen=True)
class Targets:
    """The ratings that a fold's members are asked for."""

    pairs: Pairs
    ratings: Floats
    weights: Floats
    fold: int

    @classmethod
    def of(cls, ratings: Rows, fold: int = 0) -> Self:
        pairs = Pairs(ratings.owners(), ratings.indices, ratings.times)
        return cls(pairs, ratings.values, ratings.filled("weights"), fold)


@dataclass(frozen=True)
class RatingFolds:
    """Cut the ratings into `n_parts` at random and hold out `n_folds` of them in turn.

    Each fold also hides `hidden_share` of the users and of the items, so that some rows are cold.
    With no folds, members predict the very ratings that they were fitted to, as in the paper.
    """

    n_folds: int
    n_parts: int = N_PARTS
    hidden_share: float = 0.0

    @classmethod
    def holding(cls, wanted: int, n_ratings: int, hidden_share: float = 0.0) -> Self:
        """Enough folds to hold out about `wanted` ratings.

        Their number is odd, so that with the final fit they keep pairs of cores busy.
        """
        n_parts = max(N_PARTS, n_ratings // MAX_FOLD)
        n_folds = min(2 * int(wanted * n_parts / n_ratings / 2) + 1, N_PARTS)
        return cls(n_folds, n_parts, hidden_share)

    def split(self, data: Dataset, seed: int, fold: int) -> tuple[Dataset, Targets]:
        rng, ratings = np.random.default_rng([seed, self.n_parts]), data.ratings()
        held = rng.integers(self.n_parts, size=data.n_ratings, dtype=np.int16) == fold
        hidden_users, hidden_items = (self._hidden(n, fold, rng) for n in data.shape)
        hidden = np.repeat(hidden_users, ratings.counts) | hidden_items[ratings.indices]
        visible = data.without_ratings(held | hidden)
        if not visible.ratings().sums().any():  # too few ratings to spare any
            visible = data
        # No one user may decide the weights, so a very long row is asked for only some ratings.
        steps = np.repeat(-(-ratings.counts // MAX_USER_RATINGS), ratings.counts)
        askable = np.arange(data.n_ratings) % steps == 0
        held, hidden = held & askable, hidden & askable
        if data.n_ratings >= SMALL:
            return visible, Targets.of(ratings.keep(held), fold)
        asked = held | hidden
        targets = Targets.of(ratings.keep(asked), fold)
        shares = np.where(hidden[asked], np.float32(1 / self.n_parts), np.float32(1))
        return visible, replace(targets, weights=targets.weights * shares)

    def _hidden(self, n_rows: int, fold: int, rng: np.random.Generator) -> Mask:
        order, n_hidden = rng.permutation(n_rows), int(n_rows * self.hidden_share)
        return (fold * n_hidden <= order) & (order < (fold + 1) * n_hidden)
