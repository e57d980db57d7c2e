"""The sizes, and the two measurements that benchmarks take."""

import os
from functools import cache

from .workloads import WRITERS, Workload

# Users, items, events, and whether ids are text.
SHAPES = {"small": (500, 300, 20_000, False), "large": (4000, 3000, 200_000, True)}
SIZES = os.environ.get("STAGEREC_BENCH_SIZES", "small large").split()


@cache
def workload(size):
    return Workload(*SHAPES[size])


class _Timed:
    """Measures the work that `self.operations` prepares."""

    param_names = ("size", "what")
    rounds, repeat, warmup_time = 1, (1, 5, 0.5), 0
    number = 1  # asv would otherwise run everything once more, to choose a number

    def setup_cache(self):
        """asv runs this once for all the classes that inherit it, in the folder where they run."""
        for size in SIZES:
            for name in WRITERS:
                workload(size).file(name)

    def setup(self, size, name):
        self.work = self.operations[name](workload(size))

    def time_it(self, *_):
        self.work()


class _Weighed(_Timed):
    """asv's peak memory includes the imports and the set-up."""

    def peakmem_it(self, *_):
        self.work()
