"""The commands that use a saved model. A docstring is the command's help."""

from __future__ import annotations

import logging
from argparse import ArgumentParser, Namespace
from typing import Any

import stagerec as sr

from . import options, output
from .options import Run


def predict(parser: ArgumentParser) -> Run:
    """Predict the ratings of pairs of a user and an item.

    examples:
      stagerec predict films.stagerec pairs.csv > predictions.csv
      stagerec predict films.stagerec --user 7 --item 12 31 --interval 0.9
    """
    _add_pair_options(parser)
    parser.add_argument(
        "--interval", type=float, metavar="LEVEL", help="add a prediction interval, such as 0.9"
    )

    def run(args: Namespace) -> None:
        pairs = _pairs(parser, args)
        model, _ = _load(args)
        if not isinstance(model, sr.Model):
            raise ValueError(f"{type(model).__name__} predicts no ratings; use stagerec recommend")
        given = _columns(model, pairs)
        if args.interval is None:
            results = {"prediction": model.predict(*given)}
        else:
            interval = _blend(model, "--interval").predict_interval(*given, level=args.interval)
            results = {str(name): cells.to_numpy() for name, cells in interval.items()}
        output.write(pairs[["user", "item"]].assign(**results), args.format)

    return run


def recommend(parser: ArgumentParser) -> Run:
    """List the best items that each user has not rated.

    Without --user, lists are made for the users in --ratings, or else for all users.

    examples:
      stagerec recommend films.stagerec --user 7 8 -n 5
      stagerec recommend films.stagerec --ratings visitors.csv --format json
      stagerec recommend films.stagerec --similar-to 12
    """
    _add_serving_options(parser)
    subject = parser.add_mutually_exclusive_group()
    _add_ids(subject, "--user", "the users; unknown ones are allowed")
    _add_ids(subject, "--similar-to", "list the items most like these items instead")
    parser.add_argument("-n", type=int, default=10, help="items in each list (default: 10)")
    _add_ids(parser, "--candidates", "choose only among these items")
    _add_ids(parser, "--exclude", "never choose these items")
    parser.add_argument(
        "--order",
        choices=["auto", "picks", "rating"],
        default="auto",
        help="picks: the user will pick it and like it; rating: by predicted rating alone "
        "(default: picks for a blend, rating for other models)",
    )

    def run(args: Namespace) -> None:
        if args.similar_to and (args.candidates or args.exclude or args.order != "auto"):
            parser.error("--similar-to takes no --candidates, --exclude or --order")
        model, newcomers = _load(args)
        if args.similar_to:
            lists = model.similar_items(args.similar_to, args.n)
        else:
            _report_unknown(model, args.user or [], [])
            filters = {"candidates": args.candidates, "exclude": args.exclude}
            lists = model.recommend(args.user or newcomers, args.n, order=args.order, **filters)
        output.write(lists, args.format)

    return run


def explain(parser: ArgumentParser) -> Run:
    """Show what each member of a blend adds to a prediction.

    Without pairs, describe the blend and the stages that it chose.

    examples:
      stagerec explain films.stagerec --user 7 --item 12 --format table
      stagerec explain films.stagerec
    """
    _add_pair_options(parser)

    def run(args: Namespace) -> None:
        pairs = _pairs(parser, args) if args.pairs or args.user or args.item else None
        loaded, _ = _load(args)
        if pairs is None:
            described = (
                loaded if isinstance(loaded, sr.StagewiseRanker) else _blend(loaded, "explain")
            )
            print(output.printable(described.describe(), keep="\n"))
        else:
            model = _blend(loaded, "explain")
            output.write(model.explain(*_columns(model, pairs)), args.format)

    return run


def _add_serving_options(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL [options]"
    parser.add_argument("model", metavar="MODEL", help="a file written by 'stagerec fit'")
    parser.add_argument(
        "--ratings", metavar="FILE", help="new ratings to fold in first; MODEL is not changed"
    )
    output.add_format_option(parser, "csv")
    options.add_jobs_option(parser)
    options.add_file_options(parser)


def _add_pair_options(parser: ArgumentParser) -> None:
    _add_serving_options(parser)
    parser.usage = "%(prog)s MODEL [PAIRS] [options]"
    parser.add_argument("pairs", nargs="?", metavar="PAIRS", help="a file of user, item[, time]")
    _add_ids(parser, "--user", "instead of PAIRS: each of these users")
    _add_ids(parser, "--item", "with each of these items")


def _add_ids(parser: Any, flag: str, text: str) -> None:
    parser.add_argument(flag, nargs="+", action="extend", metavar="ID", help=text)


def _load(args: Namespace) -> tuple[sr.Recommender, Any]:
    """The model with any new ratings and features folded in, and the users of those ratings."""
    model = sr.load(args.model)
    model.n_jobs = args.jobs
    read = options.read_ratings if isinstance(model, sr.Model) else options.read_interactions
    ratings = None if args.ratings is None else read(args.ratings, args)
    user_features, item_features = options.read_features(args)
    if any(table is not None for table in (ratings, user_features, item_features)):
        model = model.fold_in(ratings, user_features, item_features)
    return model, None if ratings is None else ratings.users.labels


def _pairs(parser: ArgumentParser, args: Namespace) -> Any:
    import pandas as pd

    if args.pairs and not (args.user or args.item):
        return options.read_pairs(args.pairs, args)
    if args.pairs or not (args.user and args.item):
        parser.error("give either a file of pairs, or both --user and --item")
    return pd.DataFrame({"user": args.user}).merge(pd.DataFrame({"item": args.item}), "cross")


def _columns(model: sr.Model, pairs: Any) -> tuple[Any, Any, Any]:
    _report_unknown(model, pairs["user"], pairs["item"])
    return pairs["user"], pairs["item"], pairs.get("timestamp")


def _report_unknown(model: sr.Recommender, users: Any, items: Any) -> None:
    schema = model.fitted_state().schema
    for index, ids, side in ((schema.users, users, "user"), (schema.items, items, "item")):
        if unknown := (index.lookup(ids, side) < 0).sum():
            message = "the model does not know %d of the %d %s ids"
            logging.getLogger("stagerec").info(message, unknown, len(ids), side)


def _blend(model: sr.Recommender, wanted: str) -> sr.StagewiseBlend:
    if not isinstance(model, sr.StagewiseBlend):
        raise ValueError(f"{wanted} needs a blend, but this model is a {type(model).__name__}")
    return model
