"""Ratings on a few levels: the blend beside its members, its probabilities, and long chains.

python -m bench.studies.levels
python -m bench.studies.levels reliability --figure docs/images/reliability.png
"""

from functools import partial

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import log_loss

import stagerec as sr

from .common import SETTINGS, blend, error, load, run, split

DATA = ("ciao", "amazon-music", "filmtrust", "ml-100k", "u1", "ml-latest-small", "ml-1m")


def judged(model, test):
    chances, bounds = model.predict_proba(test), model.predict_interval(test, level=0.9)
    levels = np.searchsorted(chances.columns, test.values)
    return {
        "rmse": error(model, test),
        "log loss": log_loss(levels, chances, labels=range(chances.shape[1])),
        "coverage": np.mean((bounds["low"] <= test.values) & (test.values <= bounds["high"])),
    }


def random(_):
    """The usual split: the blend, its 90% intervals, and its best member."""
    for data in DATA:
        train, test = split(data)
        model = blend(lists=False).fit(train)
        members = model.predict_members(test).apply(partial(sr.rmse, test))
        yield {
            "data": data,
            **judged(model, test),
            "best": members.idxmin(),
            "its rmse": members.min(),
        }


def later(_):
    """The same on the latest fifth of the ratings, where many users and items are new."""
    for data in ("amazon-music", "ml-100k", "ml-latest-small"):
        train, test = sr.time_split(load(data, True))
        yield {"data": data, **judged(blend(lists=False).fit(train), test)}


def chains(_):
    """`BayesianMF` with each likelihood, and with ten times the sweeps, which may cost .0005."""
    for data in ("ciao", "amazon-music", "filmtrust", "ml-100k", "ml-latest-small"):
        train, test = split(data)
        models = {
            "gaussian": sr.BayesianMF(likelihood="gaussian", **SETTINGS),
            "ordinal": sr.BayesianMF(**SETTINGS),
            "1,000 sweeps": sr.BayesianMF(n_sweeps=1000, **SETTINGS),
        }
        yield {"data": data} | {name: error(m.fit(train), test) for name, m in models.items()}


def reliability(options):
    """The mean gap between each level's probability and its frequency, over ten equal bins."""
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, 2, figsize=(8, 4), sharey=True, layout="constrained")
    for panel, (data, title) in zip(
        panels, [("ml-100k", "ML-100K"), ("ciao", "Ciao")], strict=True
    ):
        train, test = split(data)
        panel.axline((0, 0), slope=1, color="0.7", linewidth=1)
        for level, chances in blend(lists=False).fit(train).predict_proba(test).items():
            seen, said = calibration_curve(
                test.values == level, chances, n_bins=10, strategy="quantile"
            )
            panel.plot(said, seen, marker=".", label=level)
            yield {"data": data, "level": level, "gap": np.abs(seen - said).mean()}
        panel.set(title=title, xlabel="Predicted probability", xlim=(0, 0.9), ylim=(0, 0.9))
    panels[0].set_ylabel("Share of test ratings")
    panels[0].legend(title="Stars", frameon=False)
    if options.figure:
        figure.savefig(options.figure, dpi=110)


if __name__ == "__main__":
    run(__doc__, [random, later, chains, reliability], figure={"help": "a file for the plot"})
