"""Every public call and command, on inputs of several shapes and with cheap models.

The table gives milliseconds of CPU time, summed over threads, so other work on the machine
hardly moves it. A call that is slow in one column only has a cost that grows with that side.
"""

import cProfile
import pstats
import re
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from ..benchmarks import operations
from ..benchmarks.workloads import Workload
from .common import parse

SHAPES = {
    "small": (500, 300, 20_000, False),
    "many-users": (200_000, 2_000, 600_000, True),
    "many-items": (3_000, 100_000, 600_000, True),
    "long-histories": (200, 50_000, 600_000, False),
}
GROUPS = ["DATA", "PROTOCOLS", "RANKER", "BLEND", "COMPARISONS", "COMMANDS"]


def cpu_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def least_time(work, repeats=5, budget=0.2):
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = cpu_time()
        work()
        times.append(cpu_time() - start)
    return min(times)


def measure(workload, options):
    """Milliseconds by call. There is no entry for a protocol that this shape has no users for."""
    times = {}
    for group in GROUPS:
        for name, prepare in getattr(operations, group).items():
            if re.search(options.calls, label := f"{group.lower()}: {name}"):
                try:
                    work = prepare(workload)
                    times[label] = 1000 * least_time(work)
                except ValueError as refusal:
                    print(f"{label} was refused: {refusal}")
                    continue
                if options.profile:
                    print(f"{label}: {times[label]:.1f} ms", flush=True)
                    (profile := cProfile.Profile()).runcall(work)
                    pstats.Stats(profile).strip_dirs().sort_stats("cumulative").print_stats(
                        options.profile
                    )
    return times


def main():
    options = parse(
        __doc__,
        SHAPES,
        calls={"default": "", "help": "only the calls that match this regular expression"},
        times={"type": float, "default": 1, "help": "scale the users, items and events by this"},
        profile={"type": int, "default": 0, "help": "print this many lines of each call's profile"},
        folder={"type": Path, "help": "keep the files and models here, for the next run"},
    )
    columns = {}
    with TemporaryDirectory() as scratch:
        for name in options.names:
            *sizes, text_ids = SHAPES[name]
            sizes = [round(size * options.times) for size in sizes]
            print(f"{name}: {sizes} users, items and events; text ids: {text_ids}", flush=True)
            folder = options.folder or Path(scratch)
            columns[name] = measure(Workload(*sizes, text_ids, True, folder), options)
    print(pd.DataFrame(columns).to_string(na_rep="", float_format="{:,.1f}".format))


if __name__ == "__main__":
    main()
