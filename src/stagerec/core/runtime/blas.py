"""Holding BLAS to one thread while our own threads run.

Some libraries keep one count for the process, and others (OpenMP builds, MKL) one for each thread.
So the count is lowered for the process first, and then on each thread that still sees more.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController


@cache
def libraries() -> ThreadpoolController:
    """The BLAS libraries in this process."""
    blas: ThreadpoolController = ThreadpoolController().select(user_api="blas")
    return blas


class _ProcessLimit:
    """Holds the counts of the process at 1 until the last of any overlapping calls ends."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.n_calls = 0
        self.original: dict[str, int] = {}

    def __enter__(self) -> None:
        with self.lock:
            if not self.n_calls:
                self.original = _counts_above_one()
                _set_for_process(dict.fromkeys(self.original, 1))
            self.n_calls += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.n_calls -= 1
            if not self.n_calls:
                _set_for_process(self.original)


_process_limit = _ProcessLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process_limit.reset)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """One BLAS thread for the calls made on this thread."""
    with _process_limit, libraries().select(filepath=list(_counts_above_one())).limit(limits=1):
        yield


def limit_new_thread() -> None:
    """The same for a thread that starts and ends inside `single_threaded_blas`."""
    _set_counts(dict.fromkeys(_counts_above_one(), 1))


def _counts_above_one() -> dict[str, int]:
    counts = {library.filepath: library.num_threads for library in libraries().lib_controllers}
    return {path: count for path, count in counts.items() if count and count > 1}


def _set_counts(counts: dict[str, int]) -> None:
    for library in libraries().lib_controllers:
        if library.filepath in counts:
            library.set_num_threads(counts[library.filepath])


def _set_for_process(counts: dict[str, int]) -> None:
    # From 3.8, threadpoolctl ignores other threads for as long as the one that set a count lives.
    # The call that ends last may be on any thread, so counts are set by one that ends at once.
    if counts:
        setter = threading.Thread(target=_set_counts, args=(counts,))
        setter.start()
        setter.join()
