"""StagewiseRanker on a generated Parquet log that is larger than a worker's memory limit.

python -m bench.studies.cluster [--effort default] [--local]

A local cluster of two single-threaded workers fits the log and writes the top 10 of some users to
Parquet. The recall is of those users' last events, which the log lacks. The client's process holds
the scheduler too. `--local` then loads the log into one process, for comparison.
"""

import hashlib
import logging
import os
import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import stagerec as sr

from .common import SETTINGS, in_own_process, parse, peak_bytes, show, timed

SHAPES = {  # users, items, events, and the bytes that a worker may use
    "4m": (100_000, 10_000, 4_000_000, 1.5e9),
    "24m": (600_000, 20_000, 24_000_000, 1.5e9),
}
FILE_EVENTS, N_TESTED, N_LISTED = 500_000, 20_000, 10


def write_log(folder, n_users, n_items, n_events):
    """Files in time order with text ids, as a service would write them. Returns bytes in memory."""
    events = sr.datasets.make_interactions(n_users, n_items, n_events).to_frame()
    events = events.sort_values("timestamp", ignore_index=True)
    is_tested = events["user"] < N_TESTED
    last = events[is_tested].drop_duplicates("user", keep="last")
    users = pd.array([hashlib.sha1(b"%d" % k).hexdigest() for k in range(n_users)], "str")
    items = pd.array([f"sku-{k:08}" for k in range(n_items)], "str")

    def write(rows, name):
        named = rows.assign(user=users.take(rows["user"]), item=items.take(rows["item"]))
        (folder / name).parent.mkdir(exist_ok=True)
        named.to_parquet(folder / name, index=False)
        return named.memory_usage(index=False, deep=True).sum()

    events = events.drop(last.index)
    write(last, "last.parquet")
    write(events[events["user"] < N_TESTED], "histories.parquet")
    starts = range(0, len(events), FILE_EVENTS)
    return sum(write(events[k : k + FILE_EVENTS], f"log/{k:010}.parquet") for k in starts)


def recall(folder, lists):
    last = pd.read_parquet(folder / "last.parquet")
    return len(lists.merge(last, on=["user", "item"])) / len(last)


def on_cluster(folder, effort, limit):
    model = sr.StagewiseRanker(effort=effort, **SETTINGS)
    workers = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "memory_limit": int(limit),
        "silence_logs": logging.ERROR,
    }
    with (
        LocalCluster(**workers, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        started = set(client.run(os.getpid).values())
        fit, _ = timed(lambda: model.fit(dd.read_parquet(folder / "log")), repeats=1)
        histories = dd.read_parquet(folder / "histories.parquet")
        listing, _ = timed(
            lambda: model.recommend(histories, N_LISTED).to_parquet(folder / "lists"), repeats=1
        )
        peaks = client.run(peak_bytes).values()
        n_restarted = len(started - set(client.run(os.getpid).values()))
    return {
        "where": "cluster",
        "fit, s": fit,
        "lists, s": listing,
        "recall": recall(folder, pd.read_parquet(folder / "lists")),
        "client's peak, GB": peak_bytes() / 1e9,
        "workers' peaks, GB": " ".join(f"{peak / 1e9:.2f}" for peak in peaks),
        "workers restarted": str(n_restarted),
    }


def in_memory(folder, effort):
    model = sr.StagewiseRanker(effort=effort, **SETTINGS)
    fit, _ = timed(lambda: model.fit(pd.read_parquet(folder / "log")), repeats=1)
    histories = pd.read_parquet(folder / "histories.parquet")
    listing, lists = timed(lambda: model.for_visitors(histories).recommend(n=N_LISTED), repeats=1)
    row = {"where": "one process", "fit, s": fit, "lists, s": listing}
    return row | {"recall": recall(folder, lists), "client's peak, GB": peak_bytes() / 1e9}


if __name__ == "__main__":
    options = parse(
        __doc__,
        SHAPES,
        ["24m"],
        effort={"default": "fast", "help": "the ranker's; by default fast"},
        local={"action": "store_true", "help": "also fit in one process"},
    )
    for name in options.names:
        *shape, limit = SHAPES[name]
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            n_bytes = in_own_process(write_log, folder, *shape)
            on_disk = np.sum([file.stat().st_size for file in (folder / "log").iterdir()])
            rows = [in_own_process(on_cluster, folder, options.effort, limit)]
            if options.local:
                rows.append(in_own_process(in_memory, folder, options.effort))
        title = "{}: {:,} users, {:,} items, {:,} events; ".format(name, *shape)
        title += f"{n_bytes / 1e9:.2f} GB as a frame, {on_disk / 1e9:.2f} GB on disk; "
        show(title + f"a worker may use {limit / 1e9:.2f} GB", rows)
