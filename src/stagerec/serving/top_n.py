"""The best few items for each user, in blocks of users so that memory stays bounded."""

from collections.abc import Callable
from numbers import Real

import numpy as np
import pandas as pd

from ..core.arrays import Array, Codes, ColumnLike, Floats, Mask, Positions
from ..core.checks import check_counts
from ..core.contract import Pairs, Ranker, rows_at_a_time
from ..core.inputs.ids import as_ids
from ..core.lists import from_lists
from ..core.rows import ITEM, USER
from ..core.runtime.limits import check_memory
from ..core.runtime.threads import even_ranges, run
from .controls import Controls
from .filters import Filters
from .rating_order import RatingOrder
from .reasons import reason_texts
from .request import Request
from .state import ModelState
from .titles import add_titles, as_titles

BYTES_PER_ROW = 80  # of a table of lists, while it is put together
ROUNDING = 1e-6  # of a standardized rating, so that none that is shown lies below `min_rating`

# For some positions among the requested users or items, and a length: their items and scores.
Rank = Callable[[Positions, int], tuple[Codes, Floats]]


def recommend(
    state: ModelState, ranker: Ranker, users: ColumnLike | None, request: Request
) -> pd.DataFrame:
    """Columns user, item, rank, score and, if the model predicts ratings, predicted_rating."""
    state.check_serves_users()
    _check(request, ranker)
    schema, controls = state.schema, Controls.of(state, request)
    titles = as_titles(request.titles, schema.items)
    labels = schema.users.labels if users is None else as_ids(users, "user id")
    codes = schema.encode(USER, labels)
    filters = Filters(state, labels, request.candidates, request.exclude)
    scorer = ranker.listing_seen() if request.include_seen else ranker

    def rank(rows: Positions, n: int) -> tuple[Codes, Floats]:
        histories, choice = state.data.histories(codes[rows]), filters.of(rows)
        if request.include_seen is None:
            choice = choice.without(ranker.seen(histories))
        elif not request.include_seen:
            choice = choice.without(histories.events)
        return scorer.rank(histories, state.users, choice, n)

    n_items = schema.shape[ITEM]
    size = ranker.batch_size(n_items, filters.n_scored)
    if not (controls.is_idle and request.min_rating is None):  # these may look at all items
        size = min(size, rows_at_a_time(n_items))
    rows, items, ranks, scores = _listed(state, rank, codes, request, controls, size)
    frame = pd.DataFrame(
        {"user": labels[rows], "item": schema.decode(ITEM, items), "rank": ranks}, copy=False
    )
    frame["score"] = scores.astype(np.float64)
    pairs = Pairs(codes[rows], items)
    if state.predictor is not None:
        scale = schema.rating_scale()
        if isinstance(ranker, RatingOrder) and not controls.reorders:
            frame["score"] = scale.restore(scores)
        frame["predicted_rating"] = scale.ratings(state.predictor.predict_all(state.users, pairs))
    if request.reasons is not None:
        frame["because"] = reason_texts(state, ranker, pairs, request.reasons, titles)
    if titles is not None:
        add_titles(frame, titles)
    return frame


def similar_items(
    state: ModelState, ranker: Ranker, items: ColumnLike, request: Request
) -> pd.DataFrame:
    """Columns item, similar_item, rank and similarity."""
    labels = as_ids(items, "item id")
    codes, controls = state.schema.encode_known(ITEM, labels), Controls.of(state, request)
    filters = Filters(state, labels, request.candidates, request.exclude)

    def rank(rows: Positions, n: int) -> tuple[Codes, Floats]:
        scores = ranker.similarities(codes[rows])
        themselves = from_lists(codes[rows, None], scores.shape[1])
        best = filters.of(rows).without(themselves).best(scores, n)
        return best, np.take_along_axis(scores, best, 1)

    size = rows_at_a_time(state.schema.shape[ITEM])
    strangers = np.zeros_like(codes)  # whose predictions `min_rating` applies to
    rows, similar, ranks, scores = _listed(state, rank, strangers, request, controls, size)
    if controls.reorders:  # then the scores are those of adjusted places
        for block in even_ranges(len(codes), size):
            own = slice(*np.searchsorted(rows, [block.start, block.stop]))
            scores[own] = ranker.similarities(codes[block])[rows[own] - block.start, similar[own]]
    columns = {"item": labels[rows], "similar_item": state.schema.decode(ITEM, similar)}
    frame = pd.DataFrame(columns | {"rank": ranks, "similarity": scores.astype(np.float64)})
    if (titles := as_titles(request.titles, state.schema.items)) is not None:
        add_titles(frame, titles)
    return frame


def _check(request: Request, ranker: Ranker) -> None:
    if request.include_seen not in (None, True, False):
        raise ValueError(f"include_seen must be True, False or None, got {request.include_seen!r}")
    if request.reasons is not None:
        check_counts(reasons=request.reasons)
        if isinstance(ranker, RatingOrder):
            raise ValueError("lists in the order of ratings have no reasons; a blend has explain")


def _listed(
    state: ModelState, rank: Rank, users: Codes, request: Request, controls: Controls, size: int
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
        if floor is None and controls.is_idle:
            items, scores = rank(rows, n)
        else:
            items, scores = controls.lists(pool, rows, n, n_items)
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
