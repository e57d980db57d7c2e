"""Members' predictions of ratings that they have not seen, which is what weights learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from ...core.arrays import Codes, Floats, Mask, Subset
from ...core.context import FitContext, LearnerOf
from ...core.contract import Pairs, Predictor, UserStates, check_finite
from ...core.rows import SIDE_NAMES
from ...members.shared.levels import find_levels
from ..cross_fitting import cross_fit
from .folds import RatingFolds, Targets
from .statistics import STATISTICS, Statistics, StatisticsLearner


@dataclass(frozen=True)
class MetaFeatures:
    """All that weights may depend on, for some pairs. Everything is standardized."""

    pairs: Pairs
    predictions: Floats  # one column per member
    statistics: Floats  # the `STATISTICS` of the ratings that the members saw
    timing: Floats | None = None  # `TIMING`
    level_counts: Floats | None = None  # gathered only for probabilities

    @classmethod
    def gather(
        cls, members: Sequence[Predictor], statistics: Statistics, users: UserStates, pairs: Pairs
    ) -> Self:
        columns = [member.predict_all(users, pairs) for member in members]
        for member, column in zip(members, columns, strict=True):
            check_finite(column, member)
        facts, timing = statistics.of(users, pairs), statistics.timing(users, pairs)
        return cls(pairs, np.column_stack(columns), facts, timing)

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, rows: Subset) -> "MetaFeatures":
        timing = None if self.timing is None else self.timing[rows]
        counts = None if self.level_counts is None else self.level_counts[rows]
        predictions, statistics = self.predictions[rows], self.statistics[rows]
        return MetaFeatures(self.pairs[rows], predictions, statistics, timing, counts)

    def with_level_counts(self, statistics: Statistics, users: UserStates) -> Self:
        return replace(self, level_counts=statistics.level_counts(users, self.pairs))

    def statistic(self, name: str) -> Floats:
        return self.statistics[:, STATISTICS.index(name)]

    def cold(self, side: int) -> Mask:
        """Whether each pair's user, or item, had no ratings."""
        return np.equal(self.statistic(f"{SIDE_NAMES[side]} log count"), 0)

    def with_offset(self) -> Floats:
        """The members' predictions and a column of ones: what the weights multiply."""
        return np.column_stack([self.predictions, np.ones(len(self), np.float32)])


@dataclass(frozen=True)
class HeldOut:
    """Meta-features with their true ratings, their weights and the fold that each comes from."""

    meta: MetaFeatures
    ratings: Floats
    weights: Floats
    folds: Codes

    def __len__(self) -> int:
        return len(self.ratings)

    def __getitem__(self, rows: Subset) -> "HeldOut":
        return HeldOut(self.meta[rows], self.ratings[rows], self.weights[rows], self.folds[rows])


@dataclass(frozen=True)
class CrossFit:
    """Members fitted to all ratings, and what they predicted for held-out ones."""

    members: list[Predictor]
    statistics: Statistics
    timeless: HeldOut  # predicted without timestamps
    timed: HeldOut | None


def cross_fit_ratings(
    context: FitContext, members: Sequence[LearnerOf[Predictor]], policy: RatingFolds
) -> CrossFit:
    """Blends of equal members share the work."""

    def compute() -> CrossFit:
        levels = find_levels(context.data.ratings())  # a fold may lack some of them
        learner = StatisticsLearner(None if levels is None else tuple(levels.tolist()))
        parts, folds = cross_fit(context, members, policy, partial(_observe, learner))
        if not folds:
            folds = [_observe(learner, context, parts, Targets.of(context.data.ratings()))]
        timeless, *timed = map(_joined, zip(*folds, strict=True))
        statistics = context.learn(learner)
        return CrossFit(parts, statistics, timeless, timed[0] if timed else None)

    return context.once([members, policy], compute)


def _observe(
    learner: StatisticsLearner, context: FitContext, members: list[Predictor], targets: Targets
) -> list[HeldOut]:
    """Predict the targets without their times and then, if they have any, with them."""
    statistics, cases = context.learn(learner), [replace(targets.pairs, times=None)]
    if targets.pairs.times is not None:
        cases.append(targets.pairs)
    folds = np.full(len(targets.ratings), targets.fold, np.int32)
    metas = [MetaFeatures.gather(members, statistics, context.users, pairs) for pairs in cases]
    metas = [meta.with_level_counts(statistics, context.users) for meta in metas]
    return [HeldOut(meta, targets.ratings, targets.weights, folds) for meta in metas]


def _joined(folds: Sequence[HeldOut]) -> HeldOut:
    metas, pairs = [held.meta for held in folds], [held.meta.pairs for held in folds]
    times = [p.times for p in pairs if p.times is not None]
    timing = [meta.timing for meta in metas if meta.timing is not None]
    counts = [meta.level_counts for meta in metas if meta.level_counts is not None]
    meta = MetaFeatures(
        Pairs(
            np.concatenate([p.users for p in pairs]),
            np.concatenate([p.items for p in pairs]),
            np.concatenate(times) if times else None,
        ),
        np.concatenate([meta.predictions for meta in metas]),
        np.concatenate([meta.statistics for meta in metas]),
        np.concatenate(timing) if timing else None,
        np.concatenate(counts) if counts else None,
    )
    return HeldOut(
        meta,
        np.concatenate([held.ratings for held in folds]),
        np.concatenate([held.weights for held in folds]),
        np.concatenate([held.folds for held in folds]),
    )
