"""The cores and the memory that this process may use."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import joblib
import psutil
from joblib.parallel import get_active_backend

if TYPE_CHECKING:
    from distributed import Worker

# The addresses that a thread takes for its stack, its heap and BLAS. Little of that is ever
# touched, so it counts only under ulimit, where OpenBLAS would abort or hang for want of it.
_THREAD_BYTES = 250_000_000
_machine_cores = cache(joblib.cpu_count)  # which heeds affinity and a container's quota


def dask_worker() -> "Worker | None":
    """The Dask worker whose task is running on this thread, if any."""
    if "distributed" in sys.modules:
        with suppress(ValueError):
            worker: Worker = sys.modules["distributed"].get_worker()
            return worker
    return None


def usable_cores() -> int:
    """This call's share of the cores, but under `ulimit -v` no more than half its room holds."""
    affordable = [max(room // (2 * _THREAD_BYTES), 1) for room in _process_room()]
    return min([_shared_cores(), *affordable])


def _shared_cores() -> int:
    """All the cores, or this call's share of them under joblib or Dask."""
    if worker := dask_worker():
        return max(worker.state.nthreads // max(worker.state.executing_count, 1), 1)
    backend, _ = get_active_backend()
    if backend.nesting_level:  # in one of joblib's workers; those of loky are told their share
        share = os.environ.get("OMP_NUM_THREADS", "")
        return max(int(share), 1) if share.isdecimal() else 1
    if configured := configured_jobs():
        return min(count_threads(configured, _machine_cores()), _machine_cores())
    return int(_machine_cores())


def configured_jobs() -> int | None:
    """The `n_jobs` of an enclosing `joblib.parallel_config`."""
    n_jobs: int | None = get_active_backend()[1]
    return n_jobs


def count_threads(n_jobs: int, n_cores: int) -> int:
    """As scikit-learn counts: -1 is all the cores, and -2 all but one."""
    return n_jobs if n_jobs > 0 else max(n_cores + 1 + n_jobs, 1)


def check_memory(n_bytes: float, job: str, n_threads: int = 0) -> None:
    """Refuse a job that needs more memory than the machine, container or process allows."""
    usable, limit = usable_memory(n_threads)
    if n_bytes > usable:
        raise ValueError(
            f"{job} needs about {n_bytes / 1e9:.2f} GB, but {limit} {usable / 1e9:.2f} GB"
        )


def usable_memory(n_threads: int = 0) -> tuple[int, str]:
    """The bytes that the tightest limit leaves beside these threads, and its name in words."""
    limits = [(int(psutil.virtual_memory().total), "this machine has")]
    limits += [(limit, "this container allows") for limit in _container_limits()]
    for room in _process_room():
        left = max(room - n_threads * _THREAD_BYTES, 0)
        limits.append((left, "the limit of this process (ulimit) leaves"))
    if (worker := dask_worker()) and (limit := worker.memory_manager.memory_limit):
        limits.append((limit, "this Dask worker may use"))
    return min(limits)


def _process_room() -> list[int]:
    """What is left under `ulimit -v` and `-d`, of which the libraries alone take a good part."""
    if sys.platform != "linux":  # others have no such limits, or do not enforce them
        return []
    import resource

    room = []
    for kind, measure in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
        limit, _ = resource.getrlimit(kind)
        if limit != resource.RLIM_INFINITY:
            room.append(max(limit - getattr(psutil.Process().memory_info(), measure), 0))
    return room


@cache
def _container_limits() -> list[int]:
    return cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))


def cgroup_limits(membership: Path, root: Path) -> list[int]:
    """The memory limits of this process's control groups (version 1 or 2) and of their parents."""
    if not membership.exists():
        return []
    files = []
    for line in membership.read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                files.append(root / folder / "memory.max")
            elif "memory" in controllers.split(","):
                files.append(root / "memory" / folder / "memory.limit_in_bytes")
    texts = [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    return [int(text) for text in texts if text.isdecimal()]  # "max" is no limit
