"""The commands that fit a model. A docstring is the command's help."""

from __future__ import annotations

import logging
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import stagerec as sr

from . import options, output
from .options import Run

if TYPE_CHECKING:
    from ..evaluation.data import Data, Parts

logger = logging.getLogger("stagerec")


def demo(parser: ArgumentParser) -> Run:
    """See the blend at work on generated ratings; needs no files."""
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
        print("\nNow try your own ratings: stagerec evaluate FILE")

    return run


def evaluate(parser: ArgumentParser) -> Run:
    """Fit a model and print its test error, and each member's.

    By default a random fifth of the ratings is held out as the test set. Test rows whose
    user or item has no training rating are "cold", and are also reported separately.

    examples:
      stagerec evaluate ratings.csv
      stagerec evaluate train.csv --test test.csv --item-features films.csv --top-n 10
      stagerec evaluate ratings.csv --split time --model BayesianMF --param rank=16
    """
    _add_fitting_options(parser)
    group = parser.add_argument_group("test set")
    source = group.add_mutually_exclusive_group()
    source.add_argument("--test", metavar="FILE", help="test ratings; train on all of RATINGS")
    source.add_argument(
        "--split",
        choices=["random", "time", "cold-user", "cold-item"],
        default="random",
        help="hold out random ratings (default), the latest ones, or whole users or items",
    )
    add = group.add_argument
    add("--test-size", type=float, default=0.2, metavar="SHARE", help="(default: 0.2)")
    add("--split-seed", type=int, default=0, metavar="SEED", help="(default: 0)")
    add("--top-n", type=int, metavar="N", help="also score top-N lists over the whole catalogue")
    output.add_format_option(parser, "table")

    def run(args: Namespace) -> None:
        model = options.make_model(args)
        train, test = _split(options.read_ratings(args.ratings, args), args)
        errors = sr.evaluate(_fitted(model, train, args), test)
        counts = errors.groupby("rows", sort=False)["count"].first()
        logger.info("test rows: %s", ", ".join(f"{n:,} {kind}" for kind, n in counts.items()))
        if args.top_n is not None:
            for name, value in sr.top_n_metrics(model, test, args.top_n).items():
                errors.loc[0, f"{name}@{args.top_n}"] = value
        output.write(_by_model(errors) if args.format == "table" else errors, args.format)

    return run


def fit(parser: ArgumentParser) -> Run:
    """Fit a model to all the ratings and save it.

    examples:
      stagerec fit ratings.csv -o films.stagerec
      stagerec fit ratings.csv -o films.stagerec --item-features films.csv --effort fast
    """
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the model file")
    _add_fitting_options(parser)
    parser.usage = "%(prog)s RATINGS -o FILE [options]"

    def run(args: Namespace) -> None:
        args.output = os.path.expanduser(args.output)
        _check_output(Path(args.output), [args.ratings, args.user_features, args.item_features])
        model = options.make_model(args)
        _fitted(model, options.read_ratings(args.ratings, args), args).save(args.output)
        logger.info("saved %s (%.1f MB)", args.output, os.path.getsize(args.output) / 1e6)

    return run


def _add_fitting_options(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s RATINGS [options]"
    parser.add_argument("ratings", metavar="RATINGS", help="a file of user, item, rating[, time]")
    options.add_model_options(parser)
    options.add_file_options(parser)


def _fitted(model: sr.Model, ratings: Data, args: Namespace) -> sr.Model:
    features = options.read_features(args)
    logger.info("fitting %s to %s", type(model).__name__, _size(ratings))
    return model.fit(ratings, *features)


def _size(ratings: Data) -> str:
    return repr(ratings).strip("<>")


def _split(ratings: sr.Ratings, args: Namespace) -> Parts:
    if args.test is not None:
        return ratings, options.read_ratings(args.test, args)
    if args.split == "time":
        return sr.time_split(ratings, args.test_size)
    splits = {
        "random": sr.random_split,
        "cold-user": sr.cold_user_split,
        "cold-item": sr.cold_item_split,
    }
    return splits[args.split](ratings, args.test_size, args.split_seed)


def _by_model(errors: Any) -> Any:
    """One line for each model, with the RMSE of warm and cold rows if there are both."""
    kinds = dict(list(errors.groupby("rows", sort=False)))
    table = kinds.pop("all").drop(columns=["rows", "count"])
    if len(kinds) > 1:
        for place, (kind, rows) in enumerate(kinds.items(), 3):
            table.insert(place, f"rmse:{kind.replace(' ', '-')}", rows["rmse"].to_numpy())
    return table


def _check_output(path: Path, inputs: list[str | None]) -> None:
    """Refuse now what would fail, or destroy an input, after a long fit."""
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"cannot save to {path}: expected a file in a folder that can be written")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"cannot save to {path}: the file is read-only")
    if path.exists() and any(path.samefile(Path(x).expanduser()) for x in inputs if x):
        raise ValueError(f"saving to {path} would overwrite an input file")
