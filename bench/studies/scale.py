"""Default models on generated long-tailed data, on 2 threads, each shape in its own process.

python -m bench.studies.scale log-10m 10m

The "log" shapes are events with timestamps, for the ranker. The others are ratings, for the blend.
The peak memory includes the interpreter and the data.
"""

from pathlib import Path

import stagerec as sr

from .common import SETTINGS, blend, error, in_own_process, parse, peak_bytes, show, timed
from .list_speed import visit_times

SHAPES = {  # users, items, and events or training ratings
    "log-1m": (30_000, 40_000, 1_000_000),
    "log-10m": (300_000, 100_000, 10_000_000),
    "log-100m": (2_000_000, 500_000, 100_000_000),
    "1m": (7_000, 4_000, 1_000_000),
    "10m": (70_000, 10_000, 10_000_000),
    "netflix": (480_000, 17_770, 100_000_000),
    "wide": (1_000_000, 200_000, 5_000_000),
}
N_TESTED, N_SERVED = 200_000, 1000


def fitted(model, train):
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak of generating the data
    seconds, _ = timed(lambda: model.fit(train), repeats=1)
    return {"fit, s": seconds, "peak, GB": peak_bytes() / 1e9}


def served(model, train):
    seconds, _ = timed(lambda: model.recommend(train.users.labels[:N_SERVED]), repeats=2)
    return {f"top 10 for {N_SERVED}, s": seconds}


def measure_ratings(n_users, n_items, n_ratings, options):
    model, total = blend(lists=not options.no_lists), n_ratings + N_TESTED
    ratings = sr.datasets.make_ratings(n_users, n_items, total, timestamps=options.timestamps)
    train, test = sr.random_split(ratings, N_TESTED / total)
    del ratings
    row = fitted(model, train) | {"rmse": error(model, test)}
    row |= served(model, train) if model.lists else {}
    return row | {"rmse of biases": error(sr.BiasBaseline(**SETTINGS).fit(train), test)}


def measure_log(n_users, n_items, n_events, _):
    """Recall is of the last pick of some users whom the fit has not seen."""
    events = sr.datasets.make_interactions(n_users, n_items, n_events).to_frame()
    is_visitor = events["user"] % (n_users // N_SERVED) == 0
    visits, train = events[is_visitor], sr.Interactions.from_frame(events[~is_visitor])
    del events, is_visitor
    is_last = visits["timestamp"] == visits.groupby("user")["timestamp"].transform("max")
    history, last = visits[~is_last], visits[is_last][["user", "item"]]

    def recall(model):
        lists = model.for_visitors(history).recommend(last["user"].unique())
        return len(lists.merge(last)) / len(last)

    row = fitted(model := sr.StagewiseRanker(**SETTINGS), train) | served(model, train)
    row |= {"items": train.n_items, **visit_times(model, history), "recall": recall(model)}
    return row | {"of Popularity": recall(model.members_[0])}


if __name__ == "__main__":
    options = parse(
        __doc__,
        SHAPES,
        timestamps={"action": "store_true", "help": "generate them for ratings too"},
        no_lists={"action": "store_true", "help": "fit the blend with lists=False"},
    )
    for name in options.names:
        measure = measure_log if name.startswith("log") else measure_ratings
        title = "{}: {:,} users, {:,} items, {:,} rows".format(name, *SHAPES[name])
        show(title, [in_own_process(measure, *SHAPES[name], options)])
