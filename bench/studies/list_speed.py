"""The speed of lists beside implicit's and irspack's, in one run, on the data in STAGEREC_DATA.

python -m bench.studies.list_speed ranker members visitors candidates

Every library starts from its own form of the data: a SciPy matrix, or `Interactions`.
"""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

import stagerec as sr

from . import common
from .common import SETTINGS, available, timed
from .list_peers import Edlae, ImplicitALS, RP3beta, settings_of
from .list_tasks import TASKS

ALS_256 = {"factors": 256, "regularization": 30, "alpha": 40}
N_VISITS = 200


def measured(label, task, fit, lists):
    fit_seconds, model = timed(fit, 3, 20)
    list_seconds, listed = timed(lambda: lists(model), 3, 8)
    return {"model": label, **task.score(listed), "fit, s": fit_seconds, "lists, s": list_seconds}


def peer(kind, task, label=None, **settings):
    fit = kind(task.train, **settings).fit
    return measured(label or kind.name, task, fit, lambda model: model.lists(task))


def ours(model, task, theirs):
    """A row that also says how many times faster than `theirs` the model is."""
    task = replace(task, train=sr.Interactions.from_frame(task.train))
    row = measured(repr(model), task, partial(task.fit, model.set_params(**SETTINGS)), task.lists)
    return row | {
        f"{work} x": theirs[f"{work}, s"] / row[f"{work}, s"] for work in ("fit", "lists")
    }


def ranker(options):
    """Gowalla's fit, and the top 20 of all its users"""
    if available("implicit", options):
        task = TASKS["gowalla"](False)
        yield (als := peer(ImplicitALS, task, "implicit's ALS-256", **ALS_256))
        for model in sr.StagewiseRanker(effort="fast"), sr.StagewiseRanker(), sr.ImplicitALS():
            yield ours(model, task, als)


def members(options):
    """Our defaults beside irspack's tuned models"""
    pairs = [("gowalla", RP3beta, sr.ItemNeighbours), ("ml-1m-lists", RP3beta, sr.ItemNeighbours)]
    pairs += [("ml-1m-lists", Edlae, sr.EASE)]
    for name, kind, model in pairs if available("irspack", options) else []:
        task = TASKS[name](False)
        theirs = peer(kind, task, **settings_of(kind, name))
        yield from ({"data": name} | row for row in (theirs, ours(model(), task, theirs)))


def visit_times(model, events):
    """Milliseconds for `for_visitors(frame).recommend()`, one user of these events at a time."""
    histories = [rows for _, rows in islice(events.groupby("user"), N_VISITS)]
    times = [1000 * timed(lambda h=h: model.for_visitors(h).recommend(), 1)[0] for h in histories]
    return {"visitor, ms": np.median(times), "95% within": np.quantile(times, 0.95)}


def visitors(options):
    """One visitor's top 10 among Gowalla's items. The study `scale` has larger catalogues"""
    task = TASKS["gowalla"](False)
    for effort in "fast", "default":
        model = task.fit(sr.StagewiseRanker(effort=effort, **SETTINGS))
        yield {"effort": effort, **visit_times(model, task.train)}


def candidates(options):
    """Seconds to order 50 random candidates for each of 20,000 users"""
    for n_items in 20_000, 200_000:
        ratings = sr.datasets.make_ratings(20_000, n_items, 1_000_000)
        model, rng = sr.RegularizedSVD(**SETTINGS).fit(ratings), np.random.default_rng(0)
        users = ratings.users.labels.repeat(50)
        pairs = pd.DataFrame({"user": users, "item": rng.choice(ratings.items.labels, len(users))})
        model.recommend(users[0])  # a single member learns its lists at their first use
        row = {"items": ratings.n_items, "predict": timed(partial(model.predict, pairs))[0]}
        for order in "rating", "picks":
            row[f"by {order}"] = timed(partial(model.recommend, candidates=pairs, order=order))[0]
        yield row


if __name__ == "__main__":
    common.run(
        __doc__,
        [ranker, members, visitors, candidates],
        no_peers={"action": "store_true"},
    )
