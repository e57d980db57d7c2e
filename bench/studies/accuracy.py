"""Test error beside other libraries, on generated ratings and the data in STAGEREC_DATA.

python -m bench.studies.accuracy                     # everything
python -m bench.studies.accuracy table --no-peers    # one study, without the other libraries
"""

import numpy as np
import pandas as pd

import stagerec as sr
from stagerec.evaluation.splits import split_rows

from .common import (
    SETTINGS,
    available,
    blend,
    error,
    find,
    load,
    run,
    scored,
    split,
    timed,
    without_times,
)
from .design import ablation, approximations, efforts, weighting
from .peers import TUNINGS, Cmfrec, cold_cmfrec, tuned_peer

TABLE = {  # the arguments of `split`, and the target
    "ML-100K": (["ml-100k"], 0.860),
    "u1": (["u1"], 0.871),
    "u1 with timestamps": (["u1", True], 0.871),
    "ML-1M": (["ml-1m"], 0.812),
    "ML-1M 90/10": (["ml-1m", False, 0.1], 0.812),
    "ml-latest-small": (["ml-latest-small"], 0.819),
    "FilmTrust": (["filmtrust"], 0.784),
}
GENERATED = {
    "0 to 100": {"scale": (0, 100)},
    "-10 to 10, continuous": {"scale": (-10, 10), "step": None},
    "10 items": {"n_users": 4000, "n_items": 10},
    "2.5 ratings a user": {"n_users": 8000},
}


def table(options):
    """RMSE and seconds to fit, with defaults. The peers are tuned, and use ratings only."""
    for name, (arguments, target) in TABLE.items():
        train, test = split(*arguments)
        yield {"data": name, "model": "stagerec", **scored(blend(), train, test), "target": target}
        for label, tuning in TUNINGS.items():
            if train.timestamps is None and available(tuning.peer.module, options):
                seconds, model = timed(tuned_peer(label, arguments[0], train).fit, repeats=1)
                yield {"data": name, "model": label, "rmse": error(model, test), "seconds": seconds}


def attributes():
    """ML-100K's age, gender and occupation, and its years and genres."""
    users, items = (
        pd.read_csv(find(f"ml-100k/{name}"), sep="|", header=None, index_col=0, encoding="latin-1")
        for name in ("u.user", "u.item")
    )
    users, year = users.iloc[:, :3].add_prefix("column "), items[2].str[-4:].astype(float)
    return users, items.iloc[:, 4:].add_prefix("genre ").assign(year=year, title=items[1])


def features(_):
    """u1 with timestamps. The target is .869 with features; useless ones may cost .001."""
    (train, test), (users, items) = split("u1", True), attributes()
    rng = np.random.default_rng(0)
    noise = [
        pd.DataFrame(rng.normal(size=(len(t), 10)), t.index)
        .add_prefix("noise ")
        .assign(label=rng.choice(list("abcdefgh"), len(t)))
        for t in (users, items)
    ]
    for name, tables in {
        "none": [],
        "attributes": [users, items.drop(columns="title")],
        "titles alone": [None, items[["title"]]],
        "noise": noise,
    }.items():
        yield {"features": name, **scored(blend(), train, test, *tables)}


def as_numbers(frame):
    """One-hot categories, and standardized ages and years."""
    frame = pd.get_dummies(frame).astype(float)
    wide = frame.columns[frame.max() > 1]
    frame[wide] = (frame[wide] - frame[wide].mean()) / frame[wide].std()
    return frame.fillna(0)


def cold(options):
    """RMSE on ML-100K with every fifth id unseen. Features should gain .03 and .01."""
    ratings, (users, items) = load("ml-100k"), attributes()
    tables = [users, items.drop(columns="title")]
    for side in ("item", "user"):
        train, test = split_rows(ratings, ratings.to_frame()[side].to_numpy() % 5 == 0)
        row = {
            "unseen": f"{side}s",
            "biases": error(sr.BiasBaseline(**SETTINGS).fit(train), test),
            "blend": error(blend().fit(train), test),
            "blend, features": error(blend().fit(train, *tables), test),
        }
        if available(Cmfrec.module, options):
            peer = cold_cmfrec(side, train, *map(as_numbers, tables))
            row["cmfrec, features"] = error(peer, test)
        yield row


def hybrid(_):
    """`HybridMF` alone on ML-100K, without and with features."""
    ratings = load("ml-100k")
    splits = {"random": split("ml-100k")}
    for side in ("item", "user"):
        splits[f"unseen {side}s"] = split_rows(
            ratings, ratings.to_frame()[side].to_numpy() % 5 == 0
        )
    for name, (train, test) in splits.items():
        plain, described = (sr.HybridMF(**SETTINGS).fit(train, *x) for x in ((), attributes()))
        yield {"test": name, "ratings only": error(plain, test), "features": error(described, test)}


def serving(_):
    """A tenth of the users folded in, and 90% intervals."""
    for data in ("ml-100k", "ml-1m"):
        train, test = split(data)
        model = blend().fit(train)
        values = {}
        known, new = sr.cold_user_split(train, 0.1)
        theirs = test.take(test.to_frame()["user"].isin(new.users.labels).to_numpy())
        values["new users' RMSE, folded in"] = error(blend().fit(known).fold_in(new), theirs)
        values["new users' RMSE, refitted"] = error(model, theirs)
        bounds = model.predict_interval(test, level=0.9)
        values["coverage"] = np.mean(
            (bounds["low"] <= test.values) & (test.values <= bounds["high"])
        )
        yield from ({"data": data, "what": what, "value": x} for what, x in values.items())


def future(_):
    """RMSE on the latest fifth of the ratings. Having had timestamps should never hurt."""
    for data in ("ml-100k", "ml-latest-small"):
        train, test = sr.time_split(load(data, True))
        model, timeless = blend().fit(train), without_times(test)
        yield {
            "data": data,
            "never had them": error(blend().fit(without_times(train)), timeless),
            "at fit only": error(model, timeless),
            "at fit and predict": error(model, test),
        }


def against_members(name, samples):
    """Mean test RMSEs over samples, of the blend and of the member that is best on average."""
    tables = []
    for ratings in samples:
        train, test = sr.random_split(ratings)
        errors = sr.evaluate(blend().fit(train), test).query("rows == 'all'")
        tables.append(errors.set_index("model")["rmse"])
    means = pd.concat(tables, axis=1).mean(axis=1)
    members = means.iloc[1:]
    return {"data": name, "blend": means.iloc[0], "best": members.idxmin(), "rmse": members.min()}


def small(options):
    """The blend beside its best member on small and on unusual data."""
    seeds = range(options.splits)
    for data in ("ml-100k", "ml-latest-small", "filmtrust"):
        ratings = load(data)
        orders = [np.random.default_rng(seed).permutation(len(ratings)) for seed in seeds]
        for n in (5000, 10_000):
            yield against_members(f"{n:,} of {data}", (ratings.take(o[:n]) for o in orders))
    for name, shape in GENERATED.items():
        made = (sr.datasets.make_ratings(**shape, timestamps=False, random_state=s) for s in seeds)
        yield against_members(f"generated, {name}", made)


if __name__ == "__main__":
    run(
        __doc__,
        [
            table,
            features,
            cold,
            hybrid,
            serving,
            future,
            small,
            weighting,
            ablation,
            efforts,
            approximations,
        ],
        no_peers={"action": "store_true", "help": "leave out the other libraries"},
        splits={"type": int, "default": 10, "help": "for weighting (ML-1M: up to 3) and small"},
    )
