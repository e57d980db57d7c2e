"""Users and items as vectors: for an outside index, and to find similar users."""

import numpy as np
import pandas as pd

from .._kernels import select
from ..core.arrays import Codes, ColumnLike, Floats, as_floats
from ..core.checks import check_counts
from ..core.contract import Ranker
from ..core.inputs.ids import as_ids
from ..core.rows import ITEM, SIDE_NAMES, USER
from ..core.runtime.limits import check_memory
from ..core.runtime.threads import even_ranges, run
from .state import ModelState
from .top_n import BYTES_PER_ROW

USERS_AT_A_TIME, QUERIES_PER_TASK = 8192, 256


def vectors(state: ModelState, ranker: Ranker, side: int, ids: ColumnLike | None) -> pd.DataFrame:
    """A row for each id. An unknown user has the vector of an empty history."""
    labels = state.schema.ids(side).labels if ids is None else as_ids(ids, "id")
    if side == ITEM:
        table = as_floats(ranker.item_vectors()[state.schema.encode_known(ITEM, labels)])
    else:
        table = _user_vectors(state, ranker, state.schema.encode(USER, labels))
    return pd.DataFrame(table, pd.Index(labels, name=SIDE_NAMES[side]), copy=False)


def similar_users(state: ModelState, ranker: Ranker, users: ColumnLike, n: int) -> pd.DataFrame:
    """Columns user, similar_user, rank and similarity. Others are compared a block at a time."""
    check_counts(n=n)
    labels, schema = as_ids(users, "user id"), state.schema
    codes, n = schema.encode_known(USER, labels), min(n, len(schema.users))
    check_memory(BYTES_PER_ROW * len(codes) * n, "a table of these lists")
    queries = _directions(state, ranker, codes)
    best = np.zeros((len(codes), n), np.int32)
    cosines = np.full((len(codes), n), -np.inf, np.float32)
    active = np.flatnonzero(state.data.log.counts).astype(np.int32)
    for block in even_ranges(len(active), USERS_AT_A_TIME):
        others = active[block]
        directions = _directions(state, ranker, others)

        def update(rows: slice, others: Codes = others, directions: Floats = directions) -> None:
            fresh = queries[rows] @ directions.T
            fresh[codes[rows, None] == others] = -np.inf
            scores = np.hstack([cosines[rows], fresh])
            owners = np.hstack([best[rows], np.broadcast_to(others, fresh.shape)])
            places = np.empty(best[rows].shape, np.int32)
            select.best_columns(scores, np.zeros(scores.shape[1], np.int32), places)
            best[rows] = np.take_along_axis(owners, places, 1)
            cosines[rows] = np.where(places >= 0, np.take_along_axis(scores, places, 1), -np.inf)

        run(update, even_ranges(len(codes), QUERIES_PER_TASK))
    rows, ranks = np.nonzero(np.isfinite(cosines) & queries.any(axis=1, keepdims=True))
    columns = {"user": labels[rows], "similar_user": schema.decode(USER, best[rows, ranks])}
    return pd.DataFrame(
        columns | {"rank": ranks + 1, "similarity": cosines[rows, ranks].astype(float)}
    )


def _user_vectors(state: ModelState, ranker: Ranker, codes: Codes) -> Floats:
    return ranker.user_vectors(state.data.histories(codes), state.users)


def _directions(state: ModelState, ranker: Ranker, codes: Codes) -> Floats:
    table = _user_vectors(state, ranker, codes)
    return as_floats(table / (np.linalg.norm(table, axis=1, keepdims=True) + 1e-30))
