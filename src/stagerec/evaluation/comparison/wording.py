"""A comparison in words: its verdict and its method."""

import numpy as np
import pandas as pd

from ...core.inputs.interactions import as_interactions
from .groups import ALL
from .tally import ERRORS, LEAST_USERS, LEVEL
from .trial import Trial

_LABELS = {"hit_rate": "Hit rate", **{x: x.upper() for x in ("rmse", "mae", "ndcg", "mrr", "map")}}


def label(metric: str) -> str:
    return _LABELS.get(metric, metric.capitalize())


def number(value: float, sign: str = "") -> str:
    """Four decimals, or fewer for a large value."""
    if np.isnan(value):
        return ""
    decimals = 4 if abs(value) < 2 else 3 if abs(value) < 100 else 1
    return f"{value:{sign},.{decimals}f}"


def headlines(table: pd.DataFrame) -> list[str]:
    """The metric that decides on ratings and the one on lists, as far as they were measured."""
    return [metric for metric in ("rmse", "ndcg") if (table["metric"] == metric).any()]


def ranked(table: pd.DataFrame, metric: str, group: str = ALL) -> pd.DataFrame:
    """The rows of one metric, best first."""
    rows = table[(table["metric"] == metric) & (table["group"] == group)]
    return rows.sort_values("value", ascending=metric in ERRORS, kind="stable")


def verdict(table: pd.DataFrame, metric: str, n: int) -> tuple[str, str]:
    """Who leads on a headline metric, and the evidence."""
    best, *others = ranked(table, metric).to_dict("records")
    is_error = metric in ERRORS
    name, shown = best["model"], label(metric) + ("" if is_error else f"@{n}")
    does = "predicts ratings best" if is_error else "makes the best lists"
    figure = f"{shown} of {number(best['value'])}"
    if not is_error and best["value"] == 0:
        cause = "The test items may all be new, or their ids may not match the training part's."
        return "No list holds a relevant item.", cause
    if not others:
        return f"{name} has an {figure}.", "There is no other model to compare it with."
    if best["users"] < LEAST_USERS:
        return (
            f"Too few users to tell which model {does}.",
            f"{name} leads with an {figure}, but the test has only {best['users']}.",
        )
    # A gap is the other model's value less the leader's.
    close = [row for row in others if row["gap_low"] <= 0 <= row["gap_high"]]
    rival, toward = (close or others)[0], 1 if is_error else -1
    low, high = sorted(toward * rival[end] + 0.0 for end in ("gap_low", "gap_high"))  # no -0.0
    share = f", or {abs(rival['gap']) / rival['value']:.1%}" if rival["value"] else ""
    evidence = (
        f"{name} has an {figure}, ahead of {rival['model']} by {number(abs(rival['gap']))}{share} "
        f"({LEVEL:.0%} interval {number(low)} to {number(high)})."
    )
    if not close:
        return f"{name} {does}.", evidence
    rivals = " or ".join(row["model"] for row in close)
    what = "ratings" if is_error else "lists"
    return f"On {what}, this test cannot tell {name} from {rivals}.", evidence


def describe_method(trials: list[Trial], held_out: str, has_lists: bool) -> list[str]:
    """Sentences that say what was measured."""
    last = trials[-1]
    train, test = (repr(part).strip("<>") for part in (last.train, last.test))
    n_cold = (last.training.schema.users.lookup(last.test.users.labels) < 0).sum()
    start = "In the last fold, models" if len(trials) > 1 else "Models"
    cold = f", of whom {n_cold:,} are new" if n_cold else ""
    sentences = [f"Held out: {held_out}.", f"{start} learned from {train}."]
    sentences.append(f"They were tested on {test}{cold}.")
    return sentences + (_relevance(last) if has_lists else [])


def _relevance(trial: Trial) -> list[str]:
    relevant, settings = trial.relevant, trial.settings
    picked = "picked it" if settings.kind is None else f"had a {settings.kind!r} event with it"
    ratings = as_interactions(trial.test).ratings
    if relevant.threshold is not None and ratings is None:
        picked += f", with a total count of {relevant.threshold:g} or more"
    elif relevant.threshold is not None and ratings is not None:
        if np.isnan(ratings).any() or settings.kind is not None:
            picked += f" and did not rate it below {relevant.threshold:g}"
        else:
            picked = f"rated it {relevant.threshold:g} or more"
    own = {
        "none": "A user's training items do not count again",
        "unrated": "People return to items here, so a user's unrated training items count again",
        "all": "A user's training items count again",
    }[relevant.repeats]
    aside = f", which sets aside {relevant.n_known:,} test pairs" if relevant.n_known else ""
    target = "what comes next" if trial.is_next else "any other pick, not the next one"
    source = "the new items" if trial.only_new_items else "the whole catalogue"
    return [
        f"Lists of {settings.n} were drawn from {source}, and asked for {target}.",
        f"An item is relevant to a user who {picked} in the test part.",
        f"{own}{aside}.",
    ]
