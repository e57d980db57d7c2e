"""Which of a user's own items a recommendation rests on."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Codes, ColumnLike, Floats, Positions, as_codes
from ..core.checks import check_counts
from ..core.contract import Pairs, Ranker
from ..core.event_log import EventLog
from ..core.inputs.ids import as_ids
from ..core.rows import ITEM
from ..core.runtime.threads import even_ranges, run
from ..core.scale import DISLIKED
from .filters import Filter
from .state import ModelState
from .titles import titles_or_ids
from .updates import with_histories

POPULAR, PICKED_BEFORE = "popular now", "picked before"
POPULAR_PLACES = 100  # an item is popular if a stranger's list has it this high
LEAST_SHARE = 0.1  # of the strongest reason; weaker ones are mostly noise
MOST_TRIED, N_NEAREST, N_LATEST = 64, 24, 8  # a longer history has only these items taken out
VARIANTS_AT_A_TIME = 32


class Reason(NamedTuple):
    pair: int  # a position among the pairs that were asked about
    because: object
    contribution: float


def reason_table(
    state: ModelState, ranker: Ranker, users: ColumnLike, items: ColumnLike, n: int
) -> pd.DataFrame:
    """Columns user, item, because and contribution, with up to `n` rows for each pair."""
    check_counts(n=n)
    pairs = state.pairs(users, items)
    state.schema.encode_known(ITEM, items)  # refuses an unknown one
    found = _reasons(state, ranker, pairs, n)
    rows = np.array([reason.pair for reason in found], np.intp)
    return pd.DataFrame(
        {
            "user": np.broadcast_to(as_ids(users, "user id"), len(pairs))[rows],
            "item": np.broadcast_to(as_ids(items, "item id"), len(pairs))[rows],
            "because": pd.Series([reason.because for reason in found], dtype=object),
            "contribution": np.array([reason.contribution for reason in found], float),
        }
    )


def reason_texts(
    state: ModelState, ranker: Ranker, pairs: Pairs, n: int, titles: pd.Series | None
) -> pd.Series:
    """For each pair, up to `n` reasons as one text."""
    found = _reasons(state, ranker, pairs, n)
    names = titles_or_ids(titles, [reason.because for reason in found])
    by_pair: list[list[str]] = [[] for _ in range(len(pairs))]
    for reason, name in zip(found, names, strict=True):
        by_pair[reason.pair].append(name)
    return pd.Series(["; ".join(own) for own in by_pair], dtype="string")


def _reasons(state: ModelState, ranker: Ranker, pairs: Pairs, n: int) -> list[Reason]:
    """In the order of the pairs, and for each pair the strongest first."""
    if not len(pairs):
        return []
    order = np.argsort(pairs.users, kind="stable")
    by_user = np.split(order, np.flatnonzero(np.diff(pairs.users[order])) + 1)
    popular = _popular(state, ranker)

    def explain(rows: Positions) -> list[Reason]:
        user, targets = int(pairs.users[rows[0]]), pairs.items[rows]
        tried, scores, falls = _removals(state, ranker, user, targets)
        labels = state.schema.decode(ITEM, tried).tolist()
        found: list[Reason] = []
        for row, item, score, fall in zip(rows, targets, scores, falls.T, strict=True):
            largest = fall.max(initial=0)
            if item in popular and largest < LEAST_SHARE * score:
                found.append(Reason(row, POPULAR, float(score)))
                continue
            for k in np.argsort(-fall, kind="stable")[:n]:
                if fall[k] > LEAST_SHARE * largest:
                    because = PICKED_BEFORE if tried[k] == item else labels[k]
                    found.append(Reason(row, because, float(fall[k])))
        return found

    reasons = [reason for own in run(explain, by_user) for reason in own]
    return sorted(reasons, key=lambda reason: reason.pair)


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
    # An empty history needs one pass too, for the scores.
    for block in even_ranges(len(tried), VARIANTS_AT_A_TIME) or [slice(0, 0)]:
        removed = np.append(np.int32(-1), tried[block])  # the first variant is the whole history
        copies = history.take(np.zeros(len(removed), np.intp))
        variants = copies.keep(copies.indices != removed[copies.owners()])
        served = with_histories(state, user, variants)
        histories = served.data.histories(np.arange(1, len(removed) + 1, dtype=np.int32))
        scores = ranker.score_variants(histories, served.users, targets)
        falls[block] = scores[0] - scores[1:]
    return tried, scores[0], falls


def _worth_trying(ranker: Ranker, history: EventLog, targets: Codes) -> Codes:
    """All of a short history. Of a long one, the latest, the targets, and those most like them."""
    own = np.unique(history.indices)
    if len(own) <= MOST_TRIED:
        return own
    latest = history.indices[np.argsort(history.filled("times"), kind="stable")[-N_LATEST:]]
    tried = [latest, np.intersect1d(own, targets)]
    with suppress(ValueError):  # from a ranker that knows of no similar items
        for block in even_ranges(len(targets), VARIANTS_AT_A_TIME):
            likeness = ranker.similarities(targets[block], own)
            tried.append(own[np.argsort(-likeness, axis=1, kind="stable")[:, :N_NEAREST]].ravel())
    return as_codes(np.unique(np.concatenate(tried)))
