"""Generated data, and the two measurements that every benchmark takes."""

from functools import cache

import stagerec as sr

SIZES = {"small": (500, 300, 20_000), "large": (6000, 4000, 1_000_000)}
SETTINGS = {"random_state": 0, "n_jobs": 2}


@cache
def ratings(size):
    return sr.datasets.make_ratings(*SIZES[size])


@cache
def split(size):
    return sr.random_split(ratings(size))


def features(size):
    return sr.datasets.make_features(*SIZES[size][:2])


class _Benchmark:
    """Measures `self.work`, which `setup` provides. asv's peak memory includes the set-up."""

    param_names = ("size", "what")
    rounds, repeat, warmup_time = 1, (1, 5, 5.0), 0

    def time_it(self, *_):
        self.work()

    def peakmem_it(self, *_):
        self.work()
