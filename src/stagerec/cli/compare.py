"""The command that compares models. Its docstring is its help."""

from __future__ import annotations

import logging
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import stagerec as sr

from . import measuring, options, output, reading
from .models import parse_model
from .options import Run

if TYPE_CHECKING:
    from ..evaluation.comparison.entrants import Entrant
    from ..evaluation.data import Data


def compare(parser: ArgumentParser) -> Run:
    """Compare models on held-out data, with intervals, a verdict and a report.

    By default the blend meets some baselines. The latest fifth of the data is held out or,
    without timestamps, a fifth of each user's items.

    examples:
      stagerec compare ratings.csv --report page.html --titles films.csv
      stagerec compare clicks.csv --split rolling --kind buy
      stagerec compare clicks.csv --model ranker --model "EASE(penalty=100)"
      stagerec compare train.csv --test test.csv --lists theirs.csv
    """
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument("file", metavar="FILE", help="a file of user, item[, rating][, time]")
    _add_result_options(parser)
    _add_model_options(parser)
    measuring.add_test_options(parser, measuring.SPLITS + measuring.FOLDED_SPLITS)
    add = parser.add_argument
    add("--folds", type=int, metavar="N", help="for the splits rolling (3) and kfold (5)")
    add("-n", "--top-n", type=int, default=10, metavar="N", help="a list's length (default: 10)")
    add("--kind", metavar="NAME", help="the only kind of event that is relevant, such as buy")
    reading.add_options(parser)

    def run(args: Namespace) -> None:
        if args.report is not None:
            tables = [args.titles, args.user_features, args.item_features]
            inputs = [args.file, args.test, *args.results, *tables]
            args.report = options.checked_output(args.report, inputs)
        if args.results and args.test is None:
            raise ValueError("lists and predictions must come from the same split; give its --test")
        models = _models(args)
        titles = args.titles and sr.read_features(args.titles, encoding=args.encoding)
        data = _read(args)
        user_features, item_features = reading.read_features(args)
        result = sr.compare(
            models,
            data,
            test=measuring.read_test(data, args),
            split=args.split or "auto",
            test_size=args.test_size,
            n_splits=args.folds,
            n=args.top_n,
            threshold=args.threshold,
            repeats=args.repeats,
            kind=args.kind,
            user_features=user_features,
            item_features=item_features,
            baselines=args.baselines or not args.model,
            random_state=args.seed,
            n_jobs=args.jobs,
        )
        if args.report is not None:
            result.save_report(args.report, titles=titles, n_samples=args.samples)
            logging.getLogger("stagerec").info("wrote %s", args.report)
        if args.format == "table" and not args.per_user:
            print(output.printable(repr(result), keep="\n"))
        else:
            output.write(result.per_user if args.per_user else result.table, args.format)

    return run


def _add_result_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--report", metavar="PAGE", help="write the results as one HTML page")
    add("--titles", metavar="FILE", help="item ids and their titles, for the report")
    add("--samples", type=int, default=3, metavar="N", help="users in the report (default: 3)")
    add("--per-user", action="store_true", help="print each user's metrics instead")
    output.add_format_option(parser, "table")


def _add_model_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("models").add_argument
    add(
        "--model",
        action="append",
        default=[],
        metavar="NAME",
        help="a model's class, or a call such as 'EASE(penalty=100)'; may be repeated",
    )
    add("--baselines", action="store_true", help="keep the usual models beside each --model")
    add(
        "--lists",
        "--predictions",
        dest="results",
        action="append",
        default=[],
        metavar="FILE",
        help="another library's user, item, and rank, score or prediction; may be repeated",
    )
    add("--seed", type=int, default=0, help="for the split, models and intervals (default: 0)")
    options.add_jobs_option(parser)


def _read(args: Namespace) -> Data:
    """Ratings if the file has them, and else a log."""
    from ..core.checks import NoRatingsError

    if not (args.kind or args.kind_column or args.count_column):
        with suppress(NoRatingsError):
            return reading.read_ratings(args.file, args)
    return reading.read_interactions(args.file, args)


def _models(args: Namespace) -> dict[str, Entrant]:
    from ..evaluation.comparison.entrants import named

    names = [Path(file).name for file in args.results]
    names = names if len(set(names)) == len(names) else args.results
    return named(list(map(parse_model, args.model))) | dict(zip(names, args.results, strict=True))
