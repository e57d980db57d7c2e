"""The best few items for each user, in blocks of users so that memory stays bounded."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from ..core.arrays import Array, Codes, Floats, Mask, Positions
from ..core.checks import ColumnLike, check_counts, check_memory
from ..core.contract import Pairs, Ranker, rows_at_a_time
from ..core.ids import as_ids
from ..core.lists import from_lists
from ..core.rows import ITEM, USER
from ..core.threads import even_ranges, run
from .controls import Controls
from .filters import Filter, ItemSets, ItemsLike, are_few
from .rating_order import RatingOrder
from .state import ModelState

BYTES_PER_ROW = 80  # of a table of lists, while it is put together
ROUNDING = 1e-6  # of a standardized rating

# For some positions among the requested users or items, and a length: their items and scores.
Rank = Callable[[Positions, int], tuple[Codes, Floats]]


@dataclass(frozen=True)
class Request:
    """The arguments that `recommend` and `similar_items` share."""

    n: int
    candidates: ItemsLike | None
    exclude: ItemsLike | None
    min_rating: float | None
    controls: Controls


def recommend(
    state: ModelState,
    ranker: Ranker,
    users: ColumnLike | None,
    request: Request,
    include_seen: bool,
) -> pd.DataFrame:
    """Columns user, item, rank, score and, if the model predicts ratings, predicted_rating."""
    schema = state.schema
    labels = schema.users.labels if users is None else as_ids(users, "user id")
    codes, filters = schema.encode(USER, labels), _Filters(state, labels, request)
    ranker = ranker.listing_seen() if include_seen else ranker

    def rank(rows: Positions, n: int) -> tuple[Codes, Floats]:
        histories = state.data.histories(codes[rows])
        choice = filters(rows) if include_seen else filters(rows).without(ranker.seen(histories))
        return ranker.rank(histories, state.users, choice, n)

    n_items = schema.shape[ITEM]
    size = ranker.batch_size(n_items, filters.n_scored)
    if not (request.controls.is_idle and request.min_rating is None):  # these may look at all items
        size = min(size, rows_at_a_time(n_items))
    rows, items, ranks, scores = _listed(state, rank, codes, request, size)
    frame = pd.DataFrame(
        {"user": labels[rows], "item": schema.decode(ITEM, items), "rank": ranks}, copy=False
    )
    frame["score"] = scores.astype(np.float64)
    if state.predictor is not None:
        scale, predictions = schema.rating_scale(), Pairs(codes[rows], items)
        if isinstance(ranker, RatingOrder) and not request.controls.reorders:
            frame["score"] = scale.restore(scores)
        frame["predicted_rating"] = scale.ratings(
            state.predictor.predict_all(state.users, predictions)
        )
    return frame


def similar_items(
    state: ModelState, ranker: Ranker, items: ColumnLike, request: Request
) -> pd.DataFrame:
    """Columns item, similar_item, rank and similarity."""
    labels = as_ids(items, "item id")
    codes, filters = state.schema.encode_known(ITEM, labels), _Filters(state, labels, request)

    def rank(rows: Positions, n: int) -> tuple[Codes, Floats]:
        scores = ranker.similarities(codes[rows])
        themselves = from_lists(codes[rows, None], scores.shape[1])
        best = filters(rows).without(themselves).best(scores, n)
        return best, np.take_along_axis(scores, best, 1)

    size = rows_at_a_time(state.schema.shape[ITEM])
    rows, similar, ranks, scores = _listed(state, rank, np.zeros_like(codes), request, size)
    if request.controls.reorders:
        for block in even_ranges(len(codes), size):
            own = slice(*np.searchsorted(rows, [block.start, block.stop]))
            scores[own] = ranker.similarities(codes[block])[rows[own] - block.start, similar[own]]
    columns = {"item": labels[rows], "similar_item": state.schema.decode(ITEM, similar)}
    return pd.DataFrame(columns | {"rank": ranks, "similarity": scores.astype(np.float64)})


class _Filters:
    """A request's `Filter`, for any positions among its users or items."""

    def __init__(self, state: ModelState, labels: Array, request: Request) -> None:
        self.everything = Filter(state.item_counts, state.schema.forgotten(ITEM))
        self.allowed, self.banned = (
            None if given is None else ItemSets(state.schema, labels, given, what)
            for what, given in (("candidates", request.candidates), ("exclude", request.exclude))
        )

    def __call__(self, rows: Positions) -> Filter:
        choice = replace(
            self.everything, candidates=self.allowed.of(rows) if self.allowed else None
        )
        return choice.without(self.banned.of(rows)) if self.banned else choice

    @property
    def n_scored(self) -> int:
        """The items that need a score, for one user."""
        n_items = self.everything.n_items
        if self.allowed and are_few(self.allowed.largest, n_items):
            return max(self.allowed.largest, 1)
        return n_items


def _listed(
    state: ModelState, rank: Rank, users: Codes, request: Request, size: int
) -> list[Array]:
    """For each listed item: the number of its list, its code, its rank and its score."""
    check_counts(n=request.n)
    n_items, floor = state.schema.shape[ITEM], _floor(state, request.min_rating)
    n = min(request.n, n_items)
    if request.candidates is None:
        check_memory(BYTES_PER_ROW * len(users) * n, "a table of these lists")

    def pool(rows: Positions, depth: int) -> tuple[Codes, Floats, Mask]:
        items, scores = rank(rows, depth)
        allowed = items >= 0
        if floor is not None and state.predictor is not None:
            pairs = Pairs(users[rows][allowed.nonzero()[0]], items[allowed])
            allowed[allowed] = state.predictor.predict_all(state.users, pairs) >= floor
        return items, scores, allowed

    def list_block(block: slice) -> list[Array]:
        rows = np.arange(block.start, block.stop)
        if floor is None and request.controls.is_idle:
            items, scores = rank(rows, n)
        else:
            lists = request.controls.lists
            items, scores = lists(
                lambda some, depth: pool(rows[some], depth), len(rows), n, n_items
            )
        within, places = np.nonzero(items >= 0)
        return [rows[within], items[within, places], places + 1, scores[within, places]]

    nothing = [np.zeros(0, dtype) for dtype in (np.intp, np.int32, np.intp, np.float32)]
    blocks = run(list_block, even_ranges(len(users), size))
    return [np.concatenate(column) for column in zip(nothing, *blocks, strict=True)]


def _floor(state: ModelState, min_rating: float | None) -> float | None:
    """The least standardized prediction that may be listed."""
    if min_rating is None:
        return None
    if state.predictor is None:
        raise ValueError("min_rating needs a model that predicts ratings")
    scale = state.schema.rating_scale()
    if not (isinstance(min_rating, Real) and min_rating <= scale.high):
        raise ValueError(f"min_rating must be a number up to {scale.high:g}, got {min_rating!r}")
    # Predictions are clipped to the scale, so all of them reach its lowest rating.
    return float(scale.standardize(min_rating)) + ROUNDING if min_rating > scale.low else None
