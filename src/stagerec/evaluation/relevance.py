"""Which test rows a list should find."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ..core.arrays import Codes, Mask, Positions
from ..core.inputs.interactions import Interactions, as_interactions, wanted_kind
from ..members.ranking.base import left_out
from .data import Data, are_picks
from .training import Repeats, Training, among


@dataclass(frozen=True)
class Relevant:
    """The pairs to find, each once, and what made them so.

    Attributes
    ----------
    users, items : ndarray
        The pairs' codes in the training schema.
    repeats : {"none", "unrated", "all"}
        Which of a user's training items count.
    n_known : int
        The test pairs that were set aside as items that the user already had.
    """

    pairs: Interactions
    users: Codes
    items: Codes
    threshold: float | None
    repeats: str
    n_known: int


def find_relevant(
    training: Training,
    test: Data,
    threshold: float | None = None,
    repeats: Repeats = "auto",
    kind: Hashable | None = None,
) -> Relevant:
    """Every picked pair is relevant, unless its rating or total count is under the threshold."""
    events, rule = as_interactions(test), training.repeat_rule(test, repeats)
    training.check_test(test, rule != "none")
    if threshold is not None and not (isinstance(threshold, Real) and np.isfinite(threshold)):
        raise ValueError(f"threshold must be a number, got {threshold!r}")
    if threshold is None and events.ratings is not None and training.schema.scale is not None:
        threshold = training.schema.scale.liked
    pairs = events.user_codes.astype(np.int64) * events.n_items + events.item_codes
    _, pairs = np.unique(pairs, return_inverse=True)
    wanted = are_picks(events) & _of_kind(events, kind)
    if threshold is not None:
        wanted &= _reach(events, pairs, wanted, threshold)
        if not wanted.any():
            raise ValueError(f"no test rating or count reaches the threshold of {threshold:g}")
    known = among(training.cells(events), left_out(training.log, rule))
    rows = np.flatnonzero(wanted & ~known)
    if not len(rows):
        raise ValueError("there is nothing to find: every test row is a return or a known item")
    found = events.take(rows[np.unique(pairs[rows], return_index=True)[1]])
    n_known = len(np.unique(pairs[wanted & known]))
    return Relevant(found, *training.codes(found), threshold, rule, n_known)


def _of_kind(events: Interactions, kind: Hashable | None) -> Mask:
    if kind is None:
        return np.ones(len(events), bool)
    code = wanted_kind(events.kinds, kind, "the test events")
    return np.asarray(events.kind_codes == code)


def _reach(events: Interactions, pairs: Positions, wanted: Mask, threshold: float) -> Mask:
    """Whether each row's pair has its latest rating, or else its total count, at the threshold."""
    if events.ratings is None:
        counts = wanted if events.counts is None else wanted * events.counts
        return np.asarray(np.bincount(pairs, counts)[pairs] >= threshold)
    rated = np.flatnonzero(~np.isnan(events.ratings))
    if events.timestamps is not None:
        rated = rated[np.lexsort((events.ratings[rated], events.timestamps[rated]))]
    latest = np.full(pairs.max() + 1, np.inf)  # a pick that was never rated counts
    latest[pairs[rated]] = events.ratings[rated]
    return np.asarray(latest[pairs] >= threshold)
