"""The forward stagewise search over features that are drawn afresh at each stage (eq. 12)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..core.arrays import Doubles
from ..core.runtime.threads import run
from .candidates import Candidates
from .losses import Loss
from .progress import progress

Name = TypeVar("Name")  # whatever a draw uses to identify a feature


@dataclass(frozen=True)
class Group(Generic[Name]):
    """Candidates, with a function that names the k-th of them. A stage draws several groups."""

    candidates: Candidates
    name: Callable[[int], Name]


@dataclass(frozen=True)
class Stage(Generic[Name]):
    """The term `beta * h * basis[:, column]`, and the validation error once it is added."""

    feature: Name
    column: int
    beta: float
    error: float


class _Step(NamedTuple):
    gain: float
    candidate: int
    column: int
    beta: float


class Search(Generic[Name]):
    """Adds the best term again and again, and keeps the stages up to the best validation error.

    The best step is `beta = N / (D + penalty)`, which gains `N^2 / (D + penalty)`; `shrinkage`
    of it is taken, if it gains more than `least_gain`.
    """

    def __init__(
        self, loss: Loss, penalty: float | Doubles, shrinkage: float = 1.0, least_gain: float = 0.0
    ) -> None:
        self.loss, self.penalty = loss, penalty
        self.shrinkage, self.least_gain = shrinkage, least_gain
        self.tried: list[Stage[Name]] = []
        self.kept: list[Stage[Name]] = []
        self.error = loss.validation_error()  # of the kept stages
        self.failures = 0

    def advance(self, groups: Sequence[Group[Name]]) -> None:
        steps = run(self._best_step, groups)
        step, group = max(zip(steps, groups, strict=True), key=lambda pair: pair[0].gain)
        self.failures += 1
        if step.gain > self.least_gain:
            beta = self.shrinkage * step.beta
            self.loss.step(group.candidates.feature(step.candidate), step.column, beta)
            error = self.loss.validation_error()
            self.tried.append(Stage(group.name(step.candidate), step.column, beta, error))
            if error < self.error:
                self.error, self.kept, self.failures = error, list(self.tried), 0

    def _best_step(self, group: Group[Name]) -> _Step:
        numerators, denominators = group.candidates.sums(self.loss)
        betas, gains = self.loss.solve(numerators, denominators + self.penalty + 1e-30)
        k, column = np.unravel_index(gains.argmax(), gains.shape)
        return _Step(float(gains[k, column]), int(k), int(column), float(betas[k, column]))


def best_search(
    searches: Sequence[Search[Name]],
    draw: Callable[[], Sequence[Group[Name]]],
    max_stages: int,
    patience: int,
) -> Search[Name]:
    """Run searches on the same draws, each until `patience` trials in a row bring no new best."""
    for _ in progress(range(max_stages), "Choosing stages", max_stages):
        active = [search for search in searches if search.failures < patience]
        if not active:
            break
        groups = draw()
        for search in active:
            search.advance(groups)
    return min(searches, key=lambda search: search.error)
