"""Fit members to all the data and to each fold, so that weights learn from unseen events."""

import operator
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Protocol, TypeVar, cast

from ..core.context import FitContext, LearnerOf
from ..core.contract import Part, UserStates
from ..core.dataset import Dataset
from ..core.runtime.threads import run_jobs
from .progress import progress

MAX_SIDE_BY_SIDE = 20_000_000  # events; beyond it, fits take turns to save memory

Member = TypeVar("Member", bound=Part)
Targets = TypeVar("Targets")
Observed = TypeVar("Observed")
HeldOut = TypeVar("HeldOut", covariant=True)


class HoldOutPolicy(Protocol[HeldOut]):
    """Which events each fold leaves out."""

    @property
    def n_folds(self) -> int: ...

    def split(self, data: Dataset, seed: int, fold: int) -> tuple[Dataset, HeldOut]:
        """What the members of a fold may see, and what they are then asked."""


def cross_fit(
    context: FitContext,
    members: Sequence[LearnerOf[Member]],
    policy: HoldOutPolicy[Targets],
    observe: Callable[[FitContext, list[Member], Targets], Observed],
    narrow: Callable[[FitContext, Targets], FitContext] | None = None,
    n_final: int | None = None,
) -> tuple[list[Member], list[Observed]]:
    """The members fitted to all the data, and what `observe` makes of each fold.

    `observe` is handed the fold's context and members alone, so nothing that it computes can have
    seen the targets. Each fold, and the final fit, is one joblib job. `narrow` hides what a fold
    must not see among the context's `others`. With `n_final`, only the first so many members are
    fitted to all the data.
    """
    jobs: list[Callable[[], object]] = [partial(_learn_all, context, members[:n_final])]
    for fold in range(policy.n_folds):
        whole = context.for_fold(context.data)  # without what the final fit learns meanwhile
        jobs.append(partial(_observe_fold, whole, members, policy, observe, narrow, fold))
    is_large = len(context.data.log.indices) > MAX_SIDE_BY_SIDE
    at_once = 1 if is_large or context.others is not None else None
    # A fold leaves less behind than the final fit does, so where memory is short it goes first.
    done = run_jobs(operator.call, jobs[::-1] if is_large else jobs, at_once, context.n_bytes)
    finished = list(progress(done, "Fitting members", len(jobs)))
    final, *folds = reversed(finished) if is_large else finished
    parts, users, results = cast(tuple[list[Member], UserStates, dict[Hashable, object]], final)
    context.users.update(users)  # on a cluster, the job worked on a copy of the context
    context.results.update(results)
    return parts, cast(list[Observed], folds)


def _learn_all(
    context: FitContext, members: Sequence[LearnerOf[Member]]
) -> tuple[list[Member], UserStates, dict[Hashable, object]]:
    return [context.learn(member) for member in members], context.users, context.results


def _observe_fold(
    whole: FitContext,
    members: Sequence[LearnerOf[Member]],
    policy: HoldOutPolicy[Targets],
    observe: Callable[[FitContext, list[Member], Targets], Observed],
    narrow: Callable[[FitContext, Targets], FitContext] | None,
    fold: int,
) -> Observed:
    visible, targets = policy.split(whole.data, whole.seed, fold)
    context = whole.for_fold(visible)
    context = context if narrow is None else narrow(context, targets)
    return observe(context, [context.learn(member) for member in members], targets)
