"""Which of a user's own items a recommendation rests on."""

import numpy as np
import pandas as pd

from ..core.arrays import Codes, Floats, Positions, as_codes
from ..core.checks import ColumnLike, check_counts
from ..core.contract import Ranker
from ..core.event_log import EventLog
from ..core.ids import as_ids
from ..core.rows import ITEM
from ..core.scale import DISLIKED
from ..core.threads import even_ranges, run
from .filters import Filter
from .state import ModelState
from .updates import with_histories

POPULAR = "popular now"
POPULAR_PLACES = 100  # an item is popular if a stranger's list has it this high
LEAST_SHARE = 0.1  # of a popular item's score, for one of the user's items to be its main reason
MOST_TRIED, N_NEAREST, N_LATEST = 64, 24, 8  # a longer history has only these items taken out
VARIANTS_AT_A_TIME = 32


def reasons(
    state: ModelState, ranker: Ranker, users: ColumnLike, items: ColumnLike, n: int
) -> pd.DataFrame:
    """Columns user, item, because and contribution, with up to `n` rows for each pair."""
    check_counts(n=n)
    schema = state.schema
    pairs = schema.pairs(users, items)
    schema.encode_known(ITEM, items)
    order = np.argsort(pairs.users, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(pairs.users[order])) + 1) if len(order) else []
    popular = _popular(state, ranker)

    def explain(rows: Positions) -> list[tuple[int, object, float]]:
        user, targets = int(pairs.users[rows[0]]), pairs.items[rows]
        tried, scores, falls = _removals(state, ranker, user, targets)
        found: list[tuple[int, object, float]] = []
        for row, item, score, fall in zip(rows, targets, scores, falls.T, strict=True):
            best = [k for k in np.argsort(-fall, kind="stable")[:n] if fall[k] > 0]
            own = zip(schema.decode(ITEM, tried[best]).tolist(), fall[best].tolist(), strict=True)
            causes: list[tuple[object, float]] = list(own)
            if item in popular and score > 0 and fall.max(initial=0) < LEAST_SHARE * score:
                causes.insert(0, (POPULAR, float(score)))
            found += [(row, cause, contribution) for cause, contribution in causes[:n]]
        return found

    records = sorted((r for found in run(explain, groups) for r in found), key=lambda r: r[0])
    rows = np.array([row for row, _, _ in records], np.intp)
    return pd.DataFrame(
        {
            "user": np.broadcast_to(as_ids(users, "user id"), len(pairs))[rows],
            "item": np.broadcast_to(as_ids(items, "item id"), len(pairs))[rows],
            "because": pd.Series([cause for _, cause, _ in records], dtype=object),
            "contribution": np.array([contribution for _, _, contribution in records], float),
        }
    )


def _popular(state: ModelState, ranker: Ranker) -> set[int]:
    stranger = state.data.histories(np.zeros(1, np.int32))
    everything = Filter(state.item_counts, state.schema.forgotten(ITEM))
    items, _ = ranker.rank(stranger, state.users, everything, POPULAR_PLACES)
    return set(items[0].tolist())


def _removals(
    state: ModelState, ranker: Ranker, user: int, targets: Codes
) -> tuple[Codes, Floats, Floats]:
    """Some of the user's items, the targets' scores, and how far each falls without each item."""
    history = state.data.log.take(np.array([user]))
    # A dislike lifts an item only by sinking its rivals, which is no reason to show anyone.
    tried = _worth_trying(ranker, history.keep(~(history.values < DISLIKED)), targets)
    falls = np.empty((len(tried), len(targets)), np.float32)
    for block in even_ranges(len(tried), VARIANTS_AT_A_TIME) or [slice(0, 0)]:
        removed = np.append(-1, tried[block])  # the first variant is the whole history
        copies = history.take(np.zeros(len(removed), np.intp))
        variants = copies.keep(copies.indices != removed[copies.owners()])
        served = with_histories(state, user, variants)
        histories = served.data.histories(np.arange(1, len(removed) + 1, dtype=np.int32))
        scores = ranker.score_variants(histories, served.users, targets)
        falls[block] = scores[0] - scores[1:]
    return tried, scores[0], falls


def _worth_trying(ranker: Ranker, history: EventLog, targets: Codes) -> Codes:
    own = np.unique(history.indices)
    if len(own) <= MOST_TRIED:
        return own
    tried = [history.indices[np.argsort(history.filled("times"), kind="stable")[-N_LATEST:]]]
    for block in even_ranges(len(targets), VARIANTS_AT_A_TIME):
        likeness = ranker.similarities(targets[block])[:, own]
        tried.append(own[np.argsort(-likeness, axis=1, kind="stable")[:, :N_NEAREST]].ravel())
    return as_codes(np.unique(np.concatenate([*tried, np.intersect1d(own, targets)])))
