"""The default blend on generated long-tailed ratings, on 2 threads, each shape in its own process.

python -m bench.studies.scale 1m 10m

The peak memory includes the interpreter and the ratings; bytes per rating leave out the former.
"""

from pathlib import Path

import psutil

import stagerec as sr

from .common import SETTINGS, blend, error, in_own_process, parse, peak_bytes, show, timed

SHAPES = {  # users, items and training ratings
    "1m": (7_000, 4_000, 1_000_000),
    "10m": (70_000, 10_000, 10_000_000),
    "netflix": (480_000, 17_770, 100_000_000),
    "wide": (1_000_000, 200_000, 5_000_000),
}
TARGETS = {"10m": "120 s", "netflix": "1200 s, 12 GB", "wide": "8 GB"}
N_TESTED, N_SERVED = 200_000, 1000


def measure(n_users, n_items, n_ratings, timestamps):
    model, idle = blend(), psutil.Process().memory_info().rss
    total = n_ratings + N_TESTED
    ratings = sr.datasets.make_ratings(n_users, n_items, total, timestamps=timestamps)
    train, test = sr.random_split(ratings, N_TESTED / total)
    del ratings
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak of generating them
    seconds, _ = timed(lambda: model.fit(train), repeats=1)
    row = {"fit, s": seconds, "peak, GB": peak_bytes() / 1e9}
    row |= {"us a rating": 1e6 * seconds / n_ratings}
    row |= {"bytes a rating": (peak_bytes() - idle) // n_ratings, "rmse": error(model, test)}
    users = train.users.labels[:N_SERVED]
    row[f"top-10 for {N_SERVED}, s"], _ = timed(lambda: model.recommend(users), repeats=1)
    row["peak after, GB"] = peak_bytes() / 1e9
    return row | {"rmse of biases": error(sr.BiasBaseline(**SETTINGS).fit(train), test)}


if __name__ == "__main__":
    options = parse(__doc__, SHAPES, timestamps={"action": "store_true", "help": "generate them"})
    for name in options.names:
        row = in_own_process(measure, *SHAPES[name], options.timestamps)
        title = "{}: {:,} users, {:,} items, {:,} ratings".format(name, *SHAPES[name])
        show(title, [row | {"target": TARGETS.get(name, "")}])
