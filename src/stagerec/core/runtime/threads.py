"""Run kernels over ranges on a pool that lives for one public call.

A pool made per call survives `fork`, which OpenMP and a module-level pool do not. Ranges never
depend on the thread count, so neither do results.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeVar

import joblib
import numpy as np
from joblib.parallel import get_active_backend
from numpy.typing import ArrayLike

from .blas import limit_new_thread, single_threaded_blas
from .limits import check_memory, configured_jobs, count_threads, dask_worker, usable_cores

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass
class _Stop:
    """Tells jobs on other threads to give up at their next range."""

    requested: bool = False


@dataclass
class _Jobs:
    """Jobs that share some threads. Those that finish last take over the others' threads."""

    n_threads: int
    at_once: int
    unfinished: set[int]

    def share(self) -> int:
        return self.n_threads // max(min(self.at_once, len(self.unfinished)), 1)


@dataclass
class _Team:
    """The threads that the current call may use."""

    most: int = 1
    pool: ThreadPoolExecutor | None = None
    stop: _Stop = field(default_factory=_Stop)
    jobs: _Jobs | None = None

    @property
    def size(self) -> int:
        return self.jobs.share() if self.jobs else self.most


_team: ContextVar[_Team | None] = ContextVar("team", default=None)


def team_size(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for, counted as in scikit-learn.

    -1 is all the cores that this call may use, which inside another call or a worker is its share.
    """
    outer = _team.get()
    return count_threads(n_jobs or configured_jobs() or 1, outer.size if outer else usable_cores())


@contextmanager
def threads(
    n_jobs: int | None, stop: _Stop | None = None, jobs: _Jobs | None = None
) -> Iterator[None]:
    """Let `run` use `n_jobs` threads; see `team_size`."""
    outer, size = _team.get() or _Team(), team_size(n_jobs)
    pool = ThreadPoolExecutor(max(size - 1, 1), initializer=limit_new_thread)
    with single_threaded_blas(), pool:
        token = _team.set(_Team(size, pool, stop or outer.stop, jobs))
        try:
            yield
        finally:
            _team.reset(token)


def run(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """`[function(task) for task in tasks]` on the current threads. Ctrl-C acts between tasks."""
    team = _team.get() or _Team()
    if len(tasks) == 1 and not team.stop.requested:  # the threads stay free for nested calls
        return [function(tasks[0])]
    results: dict[int, Result] = {}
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
    return [results[k] for k in range(len(tasks))]


def run_jobs(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    at_once: int | None = None,
    n_bytes: float = 0,
) -> Iterator[Result]:
    """Yield the results of independent fits, in order, through joblib.

    They share the current threads, `at_once` at most at a time, unless `joblib.parallel_config`
    names another backend. A Dask worker refuses a job if it cannot have `n_bytes` of memory.
    """
    team = _team.get() or _Team()
    n_jobs = max(min(team.size, len(tasks), at_once or team.size), 1)
    stop = team.stop if n_jobs == 1 else _Stop()
    job, jobs = joblib.delayed(_run_job), _Jobs(team.size, n_jobs, set(range(len(tasks))))
    backend, _ = get_active_backend(prefer="threads")
    return_as = "generator" if backend.supports_return_generator else "list"
    try:
        yield from joblib.Parallel(n_jobs, prefer="threads", return_as=return_as)(
            job(function, task, k, jobs, n_bytes, stop) for k, task in enumerate(tasks)
        )
    finally:
        if n_jobs > 1:
            stop.requested = True


def _run_job(
    function: Callable[[Task], Result], task: Task, k: int, jobs: _Jobs, n_bytes: float, stop: _Stop
) -> Result:
    if dask_worker():  # whose machine may be quite unlike the one that sent the job
        check_memory(n_bytes, "a job of this fit")
        jobs = _Jobs(usable_cores(), 1, {k})
    with threads(jobs.n_threads, stop, jobs):
        result = function(task)
    jobs.unfinished.discard(k)
    return result


def even_ranges(n: int, size: int) -> list[slice]:
    """Cut `range(n)` into slices of at most `size`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def costed_ranges(costs: ArrayLike, budget: float) -> list[slice]:
    """Cut rows into slices that cost about `budget` each, and hold at least one row."""
    total = np.cumsum(costs, dtype=np.float64)
    if not len(total):
        return []
    n_ranges = min(int(total[-1] // budget) + 1, len(total))
    if n_ranges == 1:
        return [slice(0, len(total))]
    cuts = np.searchsorted(total, np.linspace(0, total[-1], n_ranges + 1)[1:-1])
    return [slice(a, b) for a, b in pairwise(sorted({0, *cuts.tolist(), len(total)}))]
