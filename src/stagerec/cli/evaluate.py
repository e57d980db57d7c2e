"""The command that measures one model and its members. Its docstring is its help."""

from __future__ import annotations

import logging
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import stagerec as sr

from . import measuring, output
from .fitting import add_fitting_options, fitted, model_and_data
from .options import Run

if TYPE_CHECKING:
    import pandas as pd

    from ..evaluation.data import Data, Parts
    from ..evaluation.training import Repeats

logger = logging.getLogger("stagerec")


def evaluate(parser: ArgumentParser) -> Run:
    """Fit a model and print its test error, and each member's.

    By default a random fifth of the ratings is held out as the test set. Test rows whose
    user or item has no training rating are "cold", and are also reported separately.

    A file without ratings gets StagewiseRanker, and its lists are scored: on the latest fifth
    if there are timestamps, and otherwise on a random fifth of each user's items.

    examples:
      stagerec evaluate clicks.csv --kind buy
      stagerec evaluate ratings.csv
      stagerec evaluate train.csv --test test.csv --item-features films.csv --top-n 10
      stagerec evaluate ratings.csv --split time --model BayesianMF --param rank=16
    """
    add_fitting_options(parser)
    measuring.add_test_options(parser, measuring.SPLITS)
    add = parser.add_argument
    add("--split-seed", type=int, default=0, metavar="SEED", help="(default: 0)")
    add("--top-n", type=int, metavar="N", help="also score top-N lists over the whole catalogue")
    output.add_format_option(parser, "table")

    def run(args: Namespace) -> None:
        from ..evaluation.comparison.entrants import for_task
        from ..evaluation.training import Training

        model, data = model_and_data(args)
        train, test = _split(data, args)
        training = Training.of_data(train)
        repeats = training.repeat_rule(test, args.repeats)
        training.check_test(test, repeats != "none")
        model = for_task(model, training.precedes(test), repeats, args.kind, args.seed, args.jobs)
        if isinstance(model, sr.Model):
            model.lists = model.lists and args.top_n is not None
            results = _errors(fitted(model, train, args), test, args)
        else:
            n = 10 if args.top_n is None else args.top_n
            results = list_scores(fitted(model, train, args), test, n, args.threshold, args.repeats)
        output.write(results, args.format)

    return run


def _errors(model: sr.Model, test: Data, args: Namespace) -> pd.DataFrame:
    errors = sr.evaluate(model, test)
    counts = errors.groupby("rows", sort=False)["count"].first()
    logger.info("test rows: %s", ", ".join(f"{n:,} {kind}" for kind, n in counts.items()))
    if (n := args.top_n) is not None:
        scores = sr.top_n_metrics(model, test, n, threshold=args.threshold, repeats=args.repeats)
        for name, value in scores.items():
            errors.loc[0, f"{name}@{n}"] = value
    return by_model(errors) if args.format == "table" else errors


def list_scores(
    model: sr.Recommender,
    test: Data,
    n: int,
    threshold: float | None = None,
    repeats: Repeats = "auto",
) -> pd.DataFrame:
    """A line for the model, and one for each member that can make lists alone."""
    import pandas as pd

    from ..blend.naming import member_names

    models = [model, *getattr(model, "members_", [])]
    kind = model.parameters().get("kind")  # which members know nothing of
    rows = [
        sr.top_n_metrics(each, test, n, threshold=threshold, repeats=repeats, kind=kind)
        for each in models
    ]
    scores = pd.DataFrame(rows).add_suffix(f"@{n}")
    scores.insert(0, "model", member_names(models))
    return scores


def _split(data: Data, args: Namespace) -> Parts:
    from ..evaluation.comparison.folds import make_folds

    if (test := measuring.read_test(data, args)) is not None:
        return data, test
    split = args.split or ("random" if isinstance(data, sr.Ratings) else "auto")
    folds, held_out = make_folds(data, split, args.test_size, None, args.split_seed)
    logger.info("held out %s", held_out)
    return folds[0]


def by_model(errors: pd.DataFrame) -> pd.DataFrame:
    """One line for each model, with the RMSE of warm and cold rows if there are both."""
    kinds = dict(list(errors.groupby("rows", sort=False)))
    table = kinds.pop("all").drop(columns=["rows", "count"])
    if len(kinds) > 1:
        for place, (kind, rows) in enumerate(kinds.items(), list(table).index("mae") + 1):
            table.insert(place, f"rmse:{str(kind).replace(' ', '-')}", rows["rmse"].to_numpy())
    return table
