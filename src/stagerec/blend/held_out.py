"""Members' predictions of ratings that they have not seen, which is what weights learn from."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from ..core.arrays import Floats, Mask
from ..core.part import signature
from ..core.threads import run_jobs
from ..core.training import Pairs, TrainingSet
from ..model import Model
from .progress import progress
from .statistics import FACTS, Statistics

MAX_FOLD = 400_000  # ratings; weights gain nothing from more
SMALL = 300_000  # ratings; below it, hidden users and items give all their ratings, at less weight
MAX_SIDE_BY_SIDE = 20_000_000  # ratings; beyond it, fits take turns to save memory


@dataclass(frozen=True)
class Evidence:
    """All that a combiner knows of some pairs. Everything is standardized."""

    pairs: Pairs
    predictions: Floats  # one column per member
    statistics: Floats  # the `STATISTICS` of the ratings that the members saw
    timing: Floats | None = None  # `TIMING`

    @classmethod
    def gather(cls, members: Sequence[Model], statistics: Statistics, pairs: Pairs) -> Self:
        predictions = np.column_stack([member._scores(pairs) for member in members])
        return cls(pairs, predictions, statistics._of(pairs), statistics._timing(pairs))

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, rows: Any) -> "Evidence":
        timing = None if self.timing is None else self.timing[rows]
        return Evidence(self.pairs[rows], self.predictions[rows], self.statistics[rows], timing)

    def cold(self, side: int) -> Mask:
        """Whether each pair's user, or item, had no ratings."""
        return np.equal(self.statistics[:, side * len(FACTS)], 0)


@dataclass(frozen=True)
class HeldOut:
    """Evidence with its true ratings and their weights."""

    evidence: Evidence
    ratings: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.ratings)

    def __getitem__(self, rows: Any) -> "HeldOut":
        return HeldOut(self.evidence[rows], self.ratings[rows], self.weights[rows])


@dataclass(frozen=True)
class Plan:
    """Cut the ratings into `n_parts` and hold out `n_folds` of them in turn.

    Each fold also hides `hidden_share` of the users and of the items, so that some rows are cold.
    With no folds, members predict the very ratings that they were fitted to, as in the paper.
    """

    n_folds: int
    n_parts: int = 5
    hidden_share: float = 0.0

    @classmethod
    def holding(cls, wanted: int, n_ratings: int, hidden_share: float = 0.0) -> "Plan":
        """Enough folds to hold out about `wanted` ratings."""
        n_parts = max(5, n_ratings // MAX_FOLD)
        return cls(int(np.clip(round(wanted * n_parts / n_ratings), 1, 5)), n_parts, hidden_share)


@dataclass(frozen=True)
class Rehearsal:
    """Members fitted to all ratings, and what they predicted for held-out ones."""

    members: list[Model]
    statistics: Statistics
    timeless: HeldOut  # predicted without timestamps
    timed: HeldOut | None


def rehearse(members: Sequence[Model], data: TrainingSet, plan: Plan) -> Rehearsal:
    """Fit the members to all ratings and to each fold. Blends of equal members share the work."""
    key = signature([members, plan])
    if key not in data.fitted:
        data.fitted[key] = _rehearse(members, data, plan)
    rehearsal: Rehearsal = data.fitted[key]
    return rehearsal


def _rehearse(members: Sequence[Model], data: TrainingSet, plan: Plan) -> Rehearsal:
    jobs: list[Callable[[], Any]] = [partial(_fit_members, members, data)]
    jobs += [partial(_predict_fold, members, data, plan, fold) for fold in range(plan.n_folds)]
    at_once = None if data.n_ratings <= MAX_SIDE_BY_SIDE else 1
    outcomes = run_jobs(operator.call, jobs, at_once)
    fitted, *results = progress(outcomes, "Fitting members", len(jobs))
    statistics = Statistics()._fitted_to(data)
    if not plan.n_folds:
        results = [_predict(fitted, statistics, data, np.arange(data.n_ratings))]
    timeless, *timed = (_joined(parts) for parts in zip(*results, strict=True))
    return Rehearsal(fitted, statistics, timeless, timed[0] if timed else None)


def _fit_members(members: Sequence[Model], data: TrainingSet) -> list[Model]:
    return [member._fitted_to(data) for member in members]


def _predict_fold(
    members: Sequence[Model], data: TrainingSet, plan: Plan, fold: int
) -> list[HeldOut]:
    held, hidden = _draw_fold(data, plan, fold)
    rest = data.keep(~(held | hidden))
    if not rest.by_user.sums().any():  # too few ratings to spare any
        rest = replace(data)
    fitted = _fit_members(members, rest)
    shares: Any = 1.0
    if data.n_ratings < SMALL:
        held |= hidden
        shares = np.where(hidden[held], np.float32(1 / plan.n_parts), 1)
    result = _predict(fitted, Statistics()._fitted_to(rest), data, np.flatnonzero(held), shares)
    rest.release()
    return result


def _draw_fold(data: TrainingSet, plan: Plan, fold: int) -> tuple[Mask, Mask]:
    """The ratings to predict, and those of the users and items that are made cold."""
    rng, rows = np.random.default_rng([data.seed, plan.n_parts]), data.by_user
    held = rng.integers(plan.n_parts, size=data.n_ratings, dtype=np.int16) == fold
    hidden = [(rng.permutation(n), int(n * plan.hidden_share)) for n in data.shape]
    users, items = ((fold * n <= order) & (order < (fold + 1) * n) for order, n in hidden)
    return held, np.repeat(users, rows.counts) | items[rows.indices]


def _predict(
    members: Sequence[Model],
    statistics: Statistics,
    data: TrainingSet,
    entries: Any,
    shares: Any = 1.0,
) -> list[HeldOut]:
    """Predict these entries of `data.by_user` without their times and then, if any, with them."""
    rows = data.by_user
    pairs = [Pairs(rows.owners_of(entries), rows.indices[entries])]
    if rows.times is not None:
        pairs.append(replace(pairs[0], times=rows.times[entries]))
    weights = np.ones(len(entries), np.float32) if rows.weights is None else rows.weights[entries]
    weights *= shares
    ratings = rows.values[entries]
    return [HeldOut(Evidence.gather(members, statistics, p), ratings, weights) for p in pairs]


def _joined(parts: Sequence[Any]) -> Any:
    """Concatenate the arrays in a sequence of equally shaped dataclasses."""
    first = parts[0]
    if first is None or isinstance(first, np.ndarray):
        return None if first is None else np.concatenate(parts)
    return type(first)(*(_joined([vars(part)[name] for part in parts]) for name in vars(first)))
