"""Run kernels over ranges on a pool that lives for one public call.

A pool made per call survives `fork`, which OpenMP and a module-level pool do not. Ranges never
depend on the thread count, so neither do results.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import joblib
import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass
class _Stop:
    """Tells jobs on other threads to give up at their next range."""

    requested: bool = False


@dataclass
class _Team:
    size: int = 1
    pool: ThreadPoolExecutor | None = None
    stop: _Stop = field(default_factory=_Stop)


_team: ContextVar[_Team | None] = ContextVar("team", default=None)
_controller = cache(ThreadpoolController)
_cores = cache(joblib.cpu_count)


class _SingleThreadedBlas:
    """Holds BLAS to one thread until the last of any overlapping calls ends."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock, self.users, self.restore = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.restore.enter_context(_controller().limit(limits=1, user_api="blas"))
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.restore.close()


_blas = _SingleThreadedBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blas.reset)


@contextmanager
def threads(n_jobs: int | None, stop: _Stop | None = None) -> Iterator[None]:
    """Let `run` use `n_jobs` threads, counted as in scikit-learn (-1 is all cores)."""
    size = n_jobs or 1
    size = size if size > 0 else max(_cores() + 1 + size, 1)
    outer = _team.get() or _Team()
    with _blas, ThreadPoolExecutor(max(size - 1, 1)) as pool:
        token = _team.set(_Team(size, pool, stop or outer.stop))
        try:
            yield
        finally:
            _team.reset(token)


def run(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """`[function(task) for task in tasks]` on the current threads. Ctrl-C acts between tasks."""
    team = _team.get() or _Team()
    results: list[Any] = [None] * len(tasks)
    waiting = iter(range(len(tasks)))

    def work() -> None:
        token = _team.set(_Team(stop=team.stop))  # nested calls stay on this thread
        try:
            for k in waiting:
                if team.stop.requested:
                    raise CancelledError
                results[k] = function(tasks[k])
        finally:
            _team.reset(token)
            for _ in waiting:  # after a failure, leave nothing for the other threads
                pass

    n_helpers = min(team.size, len(tasks)) - 1
    helpers = [team.pool.submit(work) for _ in range(n_helpers)] if team.pool else []
    work()
    for helper in helpers:
        helper.result()
    return results


def run_jobs(
    function: Callable[[Task], Result], tasks: Sequence[Task], at_once: int | None = None
) -> Iterator[Result]:
    """Yield the results of independent fits, in order, through joblib.

    They share the current threads, `at_once` at most at a time, unless `joblib.parallel_config`
    names another backend.
    """
    team = _team.get() or _Team()
    n_jobs = max(min(team.size, len(tasks), at_once or team.size), 1)
    stop = team.stop if n_jobs == 1 else _Stop()
    job = joblib.delayed(_run_job)
    try:
        yield from joblib.Parallel(n_jobs, prefer="threads", return_as="generator")(
            job(function, task, team.size // n_jobs, stop) for task in tasks
        )
    finally:
        if n_jobs > 1:
            stop.requested = True


def _run_job(function: Callable[[Task], Result], task: Task, n_jobs: int, stop: _Stop) -> Result:
    with threads(n_jobs, stop):
        return function(task)


def even_ranges(n: int, size: int) -> list[slice]:
    """Cut `range(n)` into slices of at most `size`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def costed_ranges(costs: NDArray[Any], budget: float) -> list[slice]:
    """Cut rows into slices that cost about `budget` each, and hold at least one row."""
    total = np.cumsum(costs, dtype=np.float64)
    if not len(total):
        return []
    n_ranges = min(int(total[-1] // budget) + 1, len(total))
    cuts = np.searchsorted(total, np.linspace(0, total[-1], n_ranges + 1)[1:-1])
    return [slice(a, b) for a, b in pairwise(np.unique([0, *cuts, len(total)]).tolist())]
