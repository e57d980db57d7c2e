"""The best few items for each user, in blocks of users so that memory stays bounded."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from .._kernels import select
from ..core.arrays import Codes, Floats
from ..core.checks import check_counts, check_memory
from ..core.columns import frame_columns, is_frame
from ..core.ids import IdIndex, as_ids
from ..core.ratings import Ratings
from ..core.rows import ITEM, USER
from ..core.threads import even_ranges, run
from ..core.training import Pairs, Scale, TrainingSet

if TYPE_CHECKING:
    from ..model import Model

Order = Literal["auto", "picks", "rating"]
Cells = tuple[NDArray[Any], Codes]  # rows of a block, and items

SHORTLIST = 2.5  # items rescored for each one returned
LIKING_SLOPE, LIKING_OFFSET = 1.25, 0.6  # the log odds of a high rating, per standard deviation
LEAST_PICK = 1e-6  # above 0, so that the chance of a high rating still orders unlikely picks
SIMILARITY_DAMPING = 10  # ratings


def high_rating(scale: Scale) -> float:
    """The least rating that counts as liking: the top quarter of the scale, so 4 on 1 to 5."""
    return scale.low + 0.75 * (scale.high - scale.low)


def recommend(
    model: "Model", users: Any, n: int, candidates: Any, exclude: Any, order: Order
) -> pd.DataFrame:
    """See `Model.recommend`."""
    check_counts(n=n)
    if order not in get_args(Order):
        raise ValueError(f"order must be one of {get_args(Order)}, got {order!r}")
    data = model.data_
    labels = data.ids[USER].labels if users is None else as_ids(users, "user id")
    if candidates is None:
        check_memory(80 * len(labels) * min(n, data.shape[ITEM]), "a table of these lists")
    ranker = _Ranker(
        model,
        data.encode(USER, labels),
        min(n, data.shape[ITEM]),
        None if candidates is None else _ItemSets(data, labels, candidates, "candidates"),
        None if exclude is None else _ItemSets(data, labels, exclude, "exclude"),
    )
    if order == "picks" or (order == "auto" and hasattr(model, "picks_")):
        rank_block = ranker.by_picks(model._picks._pick_block)
    else:
        rank_block = ranker.by_rating if order == "rating" else ranker.by_rating_or_popularity
    frame = _lists(data, rank_block, labels, ["user", "item", "rank", "score", "predicted_rating"])
    return frame.assign(predicted_rating=data.scale.clip(frame["predicted_rating"].to_numpy()))


def similar_items(model: "Model", items: Any, n: int) -> pd.DataFrame:
    """See `Model.similar_items`."""
    check_counts(n=n)
    data, labels = model.data_, as_ids(items, "item id")
    codes = data.encode(ITEM, labels)
    if not codes.all():
        raise ValueError(f"the model does not know the item {labels.item(codes.argmin())!r}")
    directions, counts = model._picks._directions, data.counts(ITEM)
    # The audience of a rarely rated item is like any other's only by chance.
    trust = ((counts + 1) / (counts + 1 + SIMILARITY_DAMPING)).astype(np.float32)

    def rank_block(block: slice) -> list[NDArray[Any]]:
        scores = directions[codes[block]] @ directions.T * trust
        scores[:, 0] = scores[np.arange(len(scores)), codes[block]] = -np.inf
        best = _best(scores, min(n, len(counts)), counts)
        return [best, np.take_along_axis(scores, best, 1)]

    return _lists(data, rank_block, labels, ["item", "similar_item", "rank", "similarity"])


class _ItemSets:
    """Items for each requested user: one list for all, or each user's own."""

    def __init__(self, data: TrainingSet, users: NDArray[Any], given: Any, what: str) -> None:
        given = given.to_frame() if isinstance(given, Ratings) else given
        if isinstance(given, Mapping):
            pairs = [(user, item) for user in given for item in as_ids(given[user], "item id")]
            given = pd.DataFrame(pairs, columns=["user", "item"], dtype=object)
        if is_frame(given):
            columns = frame_columns(given, user=None, item=None)
            owners, rows = IdIndex.factorize(columns["user"], "user id")
            items, n_sets = data.encode(ITEM, columns["item"]), len(owners)
            self._set_of = owners.lookup(users)  # -1 is the last set, which is empty
        else:
            given = as_ids(given, "item id")
            if given.dtype == bool:
                raise ValueError(f"{what} must be item ids, not a mask of True and False")
            items, n_sets = data.encode(ITEM, given), 1
            rows, self._set_of = np.zeros_like(items), np.zeros(len(users), np.int32)
        if n_unknown := np.count_nonzero(items == 0):
            logging.getLogger("stagerec").info("%s: ignored %d unknown items", what, n_unknown)
        entries = np.ones(len(items), bool), (rows, items)
        self._sets = sparse.csr_array(entries, (n_sets + 1, data.shape[ITEM]))

    def cells(self, block: slice) -> Cells:
        sets = self._sets[self._set_of[block]].tocoo()
        return sets.row, sets.col.astype(np.int32, copy=False)


@dataclass
class _Ranker:
    """Each way to rank maps a block of `users` to items (or -1), scores and predicted ratings."""

    model: "Model"
    users: Codes
    n: int
    candidates: _ItemSets | None
    exclude: _ItemSets | None

    def by_rating(self, block: slice) -> list[NDArray[Any]]:
        data, users = self.model.data_, self.users[block]
        if self.candidates is None:
            scores = np.require(self.model._predict_block(users), np.float32, ["C", "W", "O"])
            self.model._check_finite(scores)
        else:
            scores = np.zeros((len(users), data.shape[ITEM]), np.float32)
            rows, items = self.candidates.cells(block)
            scores[rows, items] = self.model._scores(Pairs(users[rows], items))
        items = self._best_allowed(scores, block, self.n)
        ratings = data.scale.restore(np.take_along_axis(scores, items, 1))
        return [items, ratings, ratings]

    def by_rating_or_popularity(self, block: slice) -> list[NDArray[Any]]:
        """As `by_rating`, but a user without ratings chooses among the most rated items."""
        data, ranked = self.model.data_, self.by_rating(block)
        cold = data.counts(USER)[self.users[block]] == 0
        if cold.any():
            counts = np.tile(data.counts(ITEM).astype(np.float32), (len(cold), 1))
            popular = self._rescored(block, counts, lambda _, scores: data.scale.restore(scores))
            for table, other in zip(ranked, popular, strict=True):
                table[cold] = other[cold]
        return ranked

    def by_picks(self, picks: Callable[[Codes], Floats]) -> Callable[[slice], list[NDArray[Any]]]:
        scale = self.model.data_.scale
        bar = scale.standardize(high_rating(scale))

        def rescore(picks: Floats, scores: Floats) -> NDArray[Any]:
            chance = expit(LIKING_SLOPE * (scores - bar) + LIKING_OFFSET)
            return np.asarray((np.maximum(picks, 0) + LEAST_PICK) * chance)

        return lambda block: self._rescored(block, picks(self.users[block]), rescore)

    def _rescored(
        self, block: slice, first: Floats, rescore: Callable[[Floats, Floats], NDArray[Any]]
    ) -> list[NDArray[Any]]:
        """Shortlist by `first`, then order by `rescore(first, the model's own scores)`."""
        items = self._best_allowed(first, block, int(SHORTLIST * max(self.n, 10)))
        listed = items >= 0
        own = np.zeros(items.shape, np.float32)
        own[listed] = self.model._scores(
            Pairs(self.users[block][listed.nonzero()[0]], items[listed])
        )
        scores = np.where(listed, rescore(np.take_along_axis(first, items, 1), own), -np.inf)
        best = np.argsort(-scores, axis=1, kind="stable")[:, : self.n]
        ratings = self.model.data_.scale.restore(own)
        return [np.take_along_axis(table, best, 1) for table in (items, scores, ratings)]

    def _best_allowed(self, scores: Floats, block: slice, n: int) -> Codes:
        """The best items that pass every filter. Overwrites the scores of the others."""
        data = self.model.data_
        if self.candidates is not None:
            cells = self.candidates.cells(block)
            kept = scores[cells]
            scores.fill(-np.inf)
            scores[cells] = kept
        if self.exclude is not None:
            scores[self.exclude.cells(block)] = -np.inf
        seen = data.by_user.take(self.users[block])
        scores[:, 0] = scores[seen.owners(), seen.indices] = -np.inf
        return _best(scores, min(n, scores.shape[1]), data.counts(ITEM))


def _best(scores: Floats, n: int, counts: Codes) -> Codes:
    items = np.empty((len(scores), n), np.int32)
    select.best_columns(scores, counts, items)
    return items


def _lists(
    data: TrainingSet,
    rank_block: Callable[[slice], list[NDArray[Any]]],
    labels: NDArray[Any],
    names: list[str],
) -> pd.DataFrame:
    """A frame of label, item, rank and whatever else `rank_block` gives for each item."""

    def columns(block: slice) -> list[NDArray[Any]]:
        items, *tables = rank_block(block)
        cells = rows, places = np.nonzero(items >= 0)
        values = [table[cells].astype(np.float64) for table in tables]
        return [labels[block][rows], data.decode(ITEM, items[cells]), places + 1, *values]

    # About 4 MB of scores, but enough rows for a fast matrix product if 64 MB can hold them.
    n_items = data.shape[ITEM]
    size = max(2**20 // n_items, min(64, 2**24 // n_items), 1)
    blocks = run(columns, even_ranges(len(labels), size) or [slice(0, 0)])
    joined = map(np.concatenate, zip(*blocks, strict=True))
    return pd.DataFrame(dict(zip(names, joined, strict=True)), copy=False)
