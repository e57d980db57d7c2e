"""Data, splits, clocks and the command line that the studies share."""

import argparse
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from threadpoolctl import threadpool_limits

import stagerec as sr

THREADS = 2
SETTINGS = {"random_state": 0, "n_jobs": THREADS}
FILES = {
    "ml-100k": "ml-100k/u.data",
    "ml-1m": "ml-1m/ratings.*",
    "ml-latest-small": "ml-latest-small/ratings.csv",
    "filmtrust": "filmtrust/ratings.txt",
    "ciao": "ciao/ratings.*",
    "amazon-music": "amazon-music/ratings.*",
}


def find(pattern):
    path = min(Path(os.environ.get("STAGEREC_DATA", "")).glob(pattern), default=None)
    if path is None:
        raise SystemExit(f"STAGEREC_DATA must name a folder that holds {pattern}")
    return path


def without_times(ratings):
    return sr.Ratings.from_frame(ratings.to_frame(), timestamp=False)


@cache
def load(name, timestamps=False):
    ratings = sr.read_ratings(find(FILES.get(name, name)))
    return ratings if timestamps else without_times(ratings)


def split(name, timestamps=False, test_size=0.2, seed=0):
    """(train, test) of a data set in `FILES`, or of "u1", which GroupLens has split already."""
    if name == "u1":
        return load("ml-100k/u1.base", timestamps), load("ml-100k/u1.test", timestamps)
    return sr.random_split(load(name, timestamps), test_size, seed)


def available(module, options):
    if not options.no_peers and not find_spec(module):
        print(f"{module} is not installed")
    return not options.no_peers and find_spec(module) is not None


def blend(**params):
    return sr.StagewiseBlend(**SETTINGS | params)


def error(model, test):
    return sr.rmse(test, model.predict(test))


def timed(work, repeats=5, budget=3.0):
    """(least seconds, result). Work is repeated only while it has taken under `budget` seconds."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def scored(model, train, test, *features):
    """The test RMSE of a model and the seconds of one fit."""
    seconds, _ = timed(lambda: model.fit(train, *features), repeats=1)
    return {"rmse": error(model, test), "seconds": seconds}


def in_own_process(function, *arguments, **environment):
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_bytes():
    """This process's peak resident memory, on Linux. `ru_maxrss` would include its parent's."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def parse(description, names, usual=None, /, **arguments):
    """The chosen `names`, and an option for each further argument."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    default = "all" if usual is None else ", ".join(usual)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(names)}; by default {default}")
    for name, settings in arguments.items():
        parser.add_argument("--" + name.replace("_", "-"), **settings)
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(names)}")
    options.names = options.names or list(usual or names)
    return options


def show(title, rows):
    table = pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.4f}".format)
    print(f"\n{title}\n{table}", flush=True)


def run(description, studies, **arguments):
    """Print the rows that each chosen study yields, under its docstring."""
    studies = {study.__name__: study for study in studies}
    options = parse(description, studies, **arguments)
    for name in options.names:
        with threadpool_limits(THREADS):
            show(f"{name}: {studies[name].__doc__}", list(studies[name](options)))
