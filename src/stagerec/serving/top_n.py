"""The best few items for each user, in blocks of users so that memory stays bounded."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd

from ..core.arrays import Array, Codes, Floats
from ..core.checks import ColumnLike, check_counts, check_memory
from ..core.contract import Choice, Pairs, Predictor, Ranker, UserStates
from ..core.dataset import Histories
from ..core.ids import as_ids
from ..core.records import stored_input
from ..core.rows import ITEM, USER, Rows
from ..core.threads import even_ranges, run
from .filters import Filter, ItemSets, ItemsLike
from .state import ModelState

Order = Literal["auto", "picks", "rating"]
BYTES_PER_ROW = 80  # of a table of lists, while it is put together


class RatingOrder(Ranker):
    """Orders items by their unclipped predicted rating."""

    predictor: Predictor = stored_input("predictor")

    def rank(
        self, histories: Histories, users: UserStates, choice: Choice, n: int
    ) -> tuple[Codes, Floats]:
        if (candidates := choice.candidates) is None:
            scores = self.predictor.predict_block(users, histories.codes, choice.n_items)
            scores = np.require(scores, np.float32, ["C", "W", "O"])
        else:
            scores = np.zeros((len(histories), choice.n_items), np.float32)
            rows, items = candidates.owners(), candidates.indices
            scores[rows, items] = self.predictor.predict_all(
                users, Pairs(histories.codes[rows], items)
            )
        check_finite(scores, self.predictor)
        items = choice.best(scores, n)
        return items, np.take_along_axis(scores, items, 1)


def check_finite(scores: Floats, source: object) -> None:
    if not np.isfinite(scores).all():
        raise ValueError(f"{type(source).__name__} has diverged: a prediction is not finite")


def recommend(
    state: ModelState,
    ranker: Ranker,
    users: ColumnLike | None,
    n: int,
    candidates: ItemsLike | None,
    exclude: ItemsLike | None,
) -> pd.DataFrame:
    """Columns user, item, rank, score and, if the model predicts ratings, predicted_rating."""
    check_counts(n=n)
    schema, n = state.schema, min(n, state.schema.shape[ITEM])
    labels = schema.users.labels if users is None else as_ids(users, "user id")
    if candidates is None:
        check_memory(BYTES_PER_ROW * len(labels) * n, "a table of these lists")
    codes = schema.encode(USER, labels)
    allowed = None if candidates is None else ItemSets(schema, labels, candidates, "candidates")
    banned = None if exclude is None else ItemSets(schema, labels, exclude, "exclude")

    def rank_block(block: slice) -> tuple[Codes, Floats]:
        histories = state.data.histories(codes[block])
        excluded = [ranker.seen(histories), *([banned.of(block)] if banned else [])]
        choice = Filter(state.item_counts, allowed.of(block) if allowed else None, excluded)
        return ranker.rank(histories, state.users, choice, n)

    rows, items, ranks, scores = _ranked(state, rank_block, len(labels))
    columns = {"user": labels[rows], "item": schema.decode(ITEM, items), "rank": ranks}
    if state.predictor is None:
        return pd.DataFrame(columns | {"score": scores.astype(np.float64)}, copy=False)
    scale = schema.rating_scale()
    if isinstance(ranker, RatingOrder):
        predictions, columns["score"] = scores, scale.restore(scores)
    else:
        predictions = state.predictor.predict_all(state.users, Pairs(codes[rows], items))
        columns["score"] = scores.astype(np.float64)
    return pd.DataFrame(columns | {"predicted_rating": scale.ratings(predictions)}, copy=False)


def similar_items(state: ModelState, ranker: Ranker, items: ColumnLike, n: int) -> pd.DataFrame:
    """Columns item, similar_item, rank and similarity."""
    check_counts(n=n)
    labels = as_ids(items, "item id")
    codes = state.schema.encode(ITEM, labels)
    if not codes.all():
        raise ValueError(f"the model does not know the item {labels.item(codes.argmin())!r}")

    def rank_block(block: slice) -> tuple[Codes, Floats]:
        scores, own = ranker.similarities(codes[block]), codes[block]
        starts = np.arange(len(own) + 1, dtype=np.int32)
        themselves = Rows(starts, own, np.ones(len(own), np.float32), scores.shape[1])
        best = Filter(state.item_counts, None, [themselves]).best(scores, n)
        return best, np.take_along_axis(scores, best, 1)

    rows, similar, ranks, scores = _ranked(state, rank_block, len(labels))
    columns = {"item": labels[rows], "similar_item": state.schema.decode(ITEM, similar)}
    return pd.DataFrame(columns | {"rank": ranks, "similarity": scores.astype(np.float64)})


def _ranked(
    state: ModelState, rank_block: Callable[[slice], tuple[Codes, Floats]], n_lists: int
) -> list[Array]:
    """For each listed item: the number of its list, its code, its rank and its score."""

    def listed(block: slice) -> list[Array]:
        items, scores = rank_block(block)
        rows, places = np.nonzero(items >= 0)
        return [block.start + rows, items[rows, places], places + 1, scores[rows, places]]

    # About 4 MB of scores, but enough rows for a fast matrix product if 64 MB can hold them.
    n_items = state.schema.shape[ITEM]
    size = max(2**20 // n_items, min(64, 2**24 // n_items), 1)
    nothing = [np.zeros(0, dtype) for dtype in (np.intp, np.int32, np.intp, np.float32)]
    blocks = run(listed, even_ranges(n_lists, size))
    return [np.concatenate(column) for column in zip(nothing, *blocks, strict=True)]
