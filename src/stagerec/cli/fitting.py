"""The commands that fit a model. A docstring is the command's help."""

from __future__ import annotations

import logging
import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any, TypeVar

import stagerec as sr

from . import measuring, options, output
from .options import Run

if TYPE_CHECKING:
    import pandas as pd

    from ..evaluation.data import Data, Parts

Fitted = TypeVar("Fitted", bound="sr.Recommender")
logger = logging.getLogger("stagerec")


def demo(parser: ArgumentParser) -> Run:
    """See both blends at work, on generated ratings and on a generated log; needs no files."""
    options.add_jobs_option(parser)

    def run(args: Namespace) -> None:
        ratings = sr.datasets.make_ratings()
        print(f"These ratings are generated, not real: {_size(ratings)}.", flush=True)
        train, test = sr.random_split(ratings)
        model = sr.StagewiseBlend(random_state=0, n_jobs=args.jobs).fit(train)
        best = model.recommend(user := train.users.labels[0], n=5)
        item = best["item"].iloc[0]
        parts = model.explain(user, item)[["member", "prediction", "weight", "contribution"]]
        for title, frame in {
            f"Error on {len(test):,} held-out ratings": _by_model(sr.evaluate(model, test)),
            f"The best items for user {user}": best,
            f"How that user's rating of item {item} is predicted": parts,
        }.items():
            print(f"\n{title}:")
            output.write(frame, "table")
        _demo_lists(args)
        print("\nNow try your own ratings or log: stagerec evaluate FILE")

    return run


def _demo_lists(args: Namespace) -> None:
    events = sr.datasets.make_interactions()
    print(f"\nThis log has no ratings, and is generated too: {_size(events)}.", flush=True)
    train, test = sr.last_split(events)
    ranker = sr.StagewiseRanker(random_state=0, n_jobs=args.jobs).fit(train)
    print("\nHow well the top 10 find each user's held-out last pick:")
    output.write(_list_scores(ranker, test, 10), "table")
    print(f"\nWhat user {(user := train.users.labels[0])} may pick next:")
    output.write(ranker.recommend(user, n=5), "table")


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
    _add_fitting_options(parser)
    measuring.add_test_options(parser, measuring.SPLITS)
    add = parser.add_argument
    add("--split-seed", type=int, default=0, metavar="SEED", help="(default: 0)")
    add("--top-n", type=int, metavar="N", help="also score top-N lists over the whole catalogue")
    output.add_format_option(parser, "table")

    def run(args: Namespace) -> None:
        from ..evaluation.comparison.entrants import for_task
        from ..evaluation.training import Training

        model, data = _model_and_data(args)
        train, test = _split(data, args)
        training = Training.of_data(train)
        repeats = training.repeat_rule(test, args.repeats)
        training.check_test(test, repeats != "none")
        model = for_task(model, training.precedes(test), repeats, args.kind, args.seed, args.jobs)
        relevant = {"threshold": args.threshold, "repeats": args.repeats}
        if not isinstance(model, sr.Model):
            n = 10 if args.top_n is None else args.top_n
            output.write(
                _list_scores(_fitted(model, train, args), test, n, **relevant), args.format
            )
            return
        model.lists = model.lists and args.top_n is not None
        errors = sr.evaluate(_fitted(model, train, args), test)
        counts = errors.groupby("rows", sort=False)["count"].first()
        logger.info("test rows: %s", ", ".join(f"{n:,} {kind}" for kind, n in counts.items()))
        if args.top_n is not None:
            for name, value in sr.top_n_metrics(model, test, args.top_n, **relevant).items():
                errors.loc[0, f"{name}@{args.top_n}"] = value
        output.write(_by_model(errors) if args.format == "table" else errors, args.format)

    return run


def fit(parser: ArgumentParser) -> Run:
    """Fit a model to all the ratings, or to a log of events, and save it.

    A file without ratings gets StagewiseRanker, which makes lists.

    examples:
      stagerec fit clicks.csv -o shop.stagerec --kind buy
      stagerec fit ratings.csv -o films.stagerec
      stagerec fit ratings.csv -o films.stagerec --item-features films.csv --effort fast
    """
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the model file")
    _add_fitting_options(parser)
    parser.usage = "%(prog)s RATINGS -o FILE [options]"

    def run(args: Namespace) -> None:
        inputs = [args.ratings, args.user_features, args.item_features]
        args.output = options.checked_output(args.output, inputs)
        _fitted(*_model_and_data(args), args).save(args.output)
        logger.info("saved %s (%.1f MB)", args.output, os.path.getsize(args.output) / 1e6)

    return run


def _add_fitting_options(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s RATINGS [options]"
    parser.add_argument("ratings", metavar="RATINGS", help="a file of user, item[, rating][, time]")
    options.add_model_options(parser)
    options.add_file_options(parser)


def _model_and_data(args: Namespace) -> tuple[sr.Recommender, Data]:
    """The model that was asked for, or else the one that suits the file."""
    from ..core.checks import NoRatingsError

    model = options.make_model(args, "StagewiseBlend" if args.kind is None else "StagewiseRanker")
    if isinstance(model, sr.Model):
        try:
            return model, options.read_ratings(args.ratings, args)
        except NoRatingsError:
            if args.model is not None:
                raise
        model = options.make_model(args, "StagewiseRanker")
    events = options.read_interactions(args.ratings, args)
    if args.model is None and events.ratings is None:
        logger.info("%s has no ratings, so the model is StagewiseRanker", args.ratings)
    return model, events


def _list_scores(model: sr.Recommender, test: Data, n: int, **relevant: Any) -> pd.DataFrame:
    """A line for the model, and one for each member that can make lists alone."""
    import pandas as pd

    from ..blend.naming import member_names

    members = getattr(model, "members_", [])
    relevant["kind"] = getattr(model, "kind", None)  # which members know nothing of
    scores = pd.DataFrame([sr.top_n_metrics(x, test, n, **relevant) for x in [model, *members]])
    scores = scores.add_suffix(f"@{n}")
    scores.insert(0, "model", member_names([model, *members]))
    return scores


def _fitted(model: Fitted, ratings: Data, args: Namespace) -> Fitted:
    features = options.read_features(args)
    logger.info("fitting %s to %s", type(model).__name__, _size(ratings))
    return model.fit(ratings, *features)


def _size(ratings: Data) -> str:
    return repr(ratings).strip("<>")


def _split(data: Data, args: Namespace) -> Parts:
    from ..evaluation.comparison.folds import make_folds

    if (test := measuring.read_test(data, args)) is not None:
        return data, test
    split = args.split or ("random" if isinstance(data, sr.Ratings) else "auto")
    folds, held_out = make_folds(data, split, args.test_size, None, args.split_seed)
    logger.info("held out %s", held_out)
    return folds[0]


def _by_model(errors: pd.DataFrame) -> pd.DataFrame:
    """One line for each model, with the RMSE of warm and cold rows if there are both."""
    kinds = dict(list(errors.groupby("rows", sort=False)))
    table = kinds.pop("all").drop(columns=["rows", "count"])
    if len(kinds) > 1:
        for place, (kind, rows) in enumerate(kinds.items(), 3):
            table.insert(place, f"rmse:{str(kind).replace(' ', '-')}", rows["rmse"].to_numpy())
    return table
