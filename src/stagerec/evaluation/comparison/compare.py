"""Fit several models on one split, and measure them alike."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import reduce
from os import PathLike

import pandas as pd

from ...core.checks import check_counts
from ...core.inputs.ids import IdIndex
from ...core.inputs.interactions import InteractionsLike
from ...core.schema import Features
from ...serving.recommender import Recommender
from ..data import as_data
from ..training import Repeats
from .entrants import Entrant, Entrants, is_result, named, usual_models
from .folds import SplitLike, make_folds
from .result import Comparison
from .samples import Samples, titles_among
from .tally import Tally
from .trial import Outcome, Settings, Trial
from .wording import describe_method


def compare(
    models: Entrants | InteractionsLike | None = None,
    data: InteractionsLike | None = None,
    *,
    test: InteractionsLike | None = None,
    split: SplitLike = "auto",
    test_size: float | None = None,
    n_splits: int | None = None,
    n: int = 10,
    threshold: float | None = None,
    repeats: Repeats = "auto",
    kind: Hashable | None = None,
    user_features: Features | None = None,
    item_features: Features | None = None,
    baselines: bool = False,
    random_state: int = 0,
    n_jobs: int | None = -1,
) -> Comparison:
    """Fit models on one part of the data and compare them on the rest, with paired intervals.

    ``compare(data)`` sets the default model beside some baselines.

    Parameters
    ----------
    models : model, list of models or dict, optional
        Fresh copies are fitted. Where `target`, `repeats` or `kind` are left at their defaults,
        they are set to what the test asks. A dict gives names, and may also hold another library's
        results: a frame or file with user, item, and rank, score or prediction, or a function that
        makes such a frame from the training part.
    data : Ratings, Interactions, data frame or sparse matrix
    test : the same, optional
        The test part. All of `data` is then the training part.
    split : str or function, default "auto"
        "time", "rolling", "last", "last-events", "per-user", "random", "kfold", "cold-user" or
        "cold-item", or a function from the data to (train, test) or to several such pairs. "auto"
        is "time" with timestamps, "last" if they are only positions, and else "per-user".
    test_size : float, optional
        The share to test: 0.2, or 0.1 for each rolling period. For "last" and "last-events", the
        number of baskets or events: 1.
    n_splits : int, optional
        The folds of "rolling" (3) or "kfold" (5).
    n : int, default 10
        The length of the lists.
    threshold, repeats
        What is relevant; see `top_n_metrics`. `repeats` is judged from the data alone.
    kind : kind of event, optional
        Only events of this kind, such as "buy", are relevant.
    user_features, item_features : data frame indexed by id, optional
        Given to every model.
    baselines : bool, default False
        Add the default model and the baselines to `models`.
    random_state : int, default 0
        Seeds the split, the intervals, and the models that have no seed.
    n_jobs : int, default -1
    """
    if data is None and not isinstance(models, Recommender | list | tuple | Mapping):
        models, data = None, models
    if data is None or isinstance(data, str | PathLike):
        raise ValueError("compare needs data; read a file with read_ratings or read_interactions")
    check_counts(n=n)
    entrants, whole = named(models), as_data(data)  # type: ignore[arg-type]
    if test is None:
        if made := [name for name, entrant in entrants.items() if is_result(entrant)]:
            raise ValueError(
                f"{made[0]!r} must come from the same split as the others: give the training "
                "part as the data, and the test part with test="
            )
        folds, held_out = make_folds(whole, split, test_size, n_splits, random_state)
    elif split != "auto" or test_size is not None or n_splits is not None:
        raise ValueError("give either a test part or a split, not both")
    else:
        folds, held_out = [(whole, as_data(test))], "the test part that was given"

    settings = Settings(
        n, threshold, repeats, kind, user_features, item_features, random_state, n_jobs
    )
    tally = Tally(reduce(IdIndex.extended, [test.users for _, test in folds]), random_state)
    trials = [Trial(train, test, settings, tally) for train, test in folds]
    if baselines or not entrants:
        entrants = _with_usual(entrants, trials)
    outcomes: list[dict[str, Outcome]] = []
    for trial in trials:
        for earlier in outcomes[-1].values() if outcomes else ():
            earlier.model = earlier.listed = None  # only the last fold's are kept
        outcomes.append({name: trial.run(name, entrant) for name, entrant in entrants.items()})

    last = outcomes[-1]
    lists = {name: x.listed for name, x in last.items() if x.listed is not None}
    notes = [note for fold in outcomes for outcome in fold.values() for note in outcome.notes]
    return Comparison(
        table=tally.table(),
        per_user=_per_user(outcomes, tally.users),
        seconds=_mean_seconds(outcomes),
        models={name: x.model for name, x in last.items() if x.model is not None},
        method=describe_method(trials, held_out, bool(lists)) + notes,
        n=n,
        samples=Samples(trials[-1].train, lists, titles_among(item_features)),
    )


def _with_usual(entrants: dict[str, Entrant], trials: list[Trial]) -> dict[str, Entrant]:
    rated = all(trial.is_rated and trial.settings.kind is None for trial in trials)
    last = trials[-1]
    usual = usual_models(rated, last.repeats != "none", last.settings.item_features is not None)
    return entrants | {name: model for name, model in usual.items() if name not in entrants}


def _per_user(outcomes: list[dict[str, Outcome]], users: IdIndex) -> pd.DataFrame:
    parts = {
        (name, k): pd.concat(outcome.by_user, axis=1).sort_index()
        for k, fold in enumerate(outcomes)
        for name, outcome in fold.items()
    }
    frame = pd.concat(parts, names=["model", "fold", "user"]).reset_index()
    return frame.assign(user=users.labels[frame["user"]])


def _mean_seconds(outcomes: list[dict[str, Outcome]]) -> pd.DataFrame:
    rows = [{"model": name, **x.seconds} for fold in outcomes for name, x in fold.items()]
    return pd.DataFrame(rows).groupby("model", sort=False).mean().dropna(how="all")
