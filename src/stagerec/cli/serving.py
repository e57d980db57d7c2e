"""The commands that answer from a saved model. A docstring is the command's help."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, TypedDict

import stagerec as sr

from . import catalogue, output, reading, saved
from .catalogue import Catalogue
from .options import Run

if TYPE_CHECKING:
    import pandas as pd

    from ..blend.base import Blend
    from ..core.arrays import ColumnLike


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
        items, (model, pairs) = Catalogue(args), _model_and_pairs(parser, args)
        if not isinstance(model, sr.Model):
            raise ValueError(
                f"a {type(model).__name__} predicts no ratings; use stagerec recommend"
            )
        if args.interval is None:
            results = {"prediction": model.predict(pairs)}
        else:
            interval = _blend(model, "--interval").predict_interval(pairs, level=args.interval)
            results = {str(name): cells.to_numpy() for name, cells in interval.items()}
        output.write(items.beside(pairs[["user", "item"]].assign(**results)), args.format)

    return run


def recommend(parser: ArgumentParser) -> Run:
    """List the best items for each user.

    Without --user, lists are made for the users in --events, or else for all users.

    examples:
      stagerec recommend shop.stagerec --user 7 8 -n 5 --titles products.csv --reasons 2
      stagerec recommend shop.stagerec --events visitors.csv --exclude sold-out.txt
      stagerec recommend serving.stagerec --visitor 12 31 --no-include-seen
      stagerec recommend shop.stagerec --similar-to 12 --format json
    """
    _add_serving_options(parser)
    subject = parser.add_mutually_exclusive_group()
    saved.add_ids(subject, "--user", "the users; unknown ones are allowed")
    saved.add_ids(subject, "--visitor", "list for one visitor who has picked these items instead")
    saved.add_ids(subject, "--similar-to", "list the items most like these items instead")
    add = parser.add_argument
    add("-n", type=int, default=10, help="items in each list (default: 10)")
    saved.add_ids(parser, "--candidates", "choose only among these items")
    saved.add_ids(parser, "--exclude", "never choose these items")
    add(
        "--order",
        choices=["auto", "picks", "rating"],
        default="auto",
        help="picks (default): the user will pick it and like it; rating: by predicted rating",
    )
    add(
        "--include-seen",
        action=BooleanOptionalAction,
        help="whether a list may hold the user's own items (default: if people return to items)",
    )
    add("--min-rating", type=float, metavar="RATING", help="the lowest predicted rating to list")
    add("--diversity", type=float, default=0, metavar="AMOUNT", help="from 0 (default) to 1")
    add("--boosts", metavar="COLUMN", help="a column of --titles that divides each item's place")
    add("--categories", metavar="COLUMN", help="a column of --titles, for --max-per-category")
    add(
        "--max-per-category", type=int, metavar="N", help="the most items of one category in a list"
    )
    add("--reasons", type=int, metavar="N", help="add a column with up to N reasons")

    def run(args: Namespace) -> None:
        for_users = args.order != "auto" or (args.include_seen, args.reasons) != (None, None)
        if args.similar_to and for_users:
            parser.error("--similar-to takes no --order, --include-seen or --reasons")
        items = Catalogue(args)
        model, newcomers = saved.with_new_data(saved.open_model(args), args)
        controls: _Controls = {
            "candidates": saved.read_ids(model, "item", args.candidates),
            "exclude": saved.read_ids(model, "item", args.exclude),
            "min_rating": args.min_rating,
            "diversity": args.diversity,
            "boosts": args.boosts and items.column(args.boosts).dropna(),
            "categories": args.categories and items.column(args.categories),
            "max_per_category": args.max_per_category,
        }
        if (originals := saved.read_ids(model, "item", args.similar_to)) is not None:
            lists = model.similar_items(originals, args.n, **controls)
        else:
            model, users = _model_and_users(model, newcomers, args)
            lists = model.recommend(
                users,
                args.n,
                order=args.order,
                include_seen=args.include_seen,
                titles=None if args.reasons is None else items.titles,
                reasons=args.reasons,
                **controls,
            ).drop(columns="title", errors="ignore")  # shown columns keep their own names
        output.write(items.beside(lists), args.format)

    return run


class _Controls(TypedDict):
    candidates: list[object] | None
    exclude: list[object] | None
    min_rating: float | None
    diversity: float
    boosts: pd.Series | None
    categories: pd.Series | None
    max_per_category: int | None


def _model_and_users(
    model: sr.Recommender, newcomers: ColumnLike | None, args: Namespace
) -> tuple[sr.Recommender, ColumnLike | None]:
    """Whom to make lists for; None is every user of the model."""
    if (history := saved.read_ids(model, "item", args.visitor)) is not None:
        saved.report_unknown(model, [], history)
        return model.for_visitors({"visitor": history}), None
    saved.check_serves_users(model)
    if (users := saved.read_ids(model, "user", args.user)) is None:
        return model, newcomers
    saved.report_unknown(model, users, [])
    return model, users


def explain(parser: ArgumentParser) -> Run:
    """Show what each member adds to a predicted rating, or a ranker's reasons for an item.

    Without pairs, describe the blend and the stages that it chose.

    examples:
      stagerec explain films.stagerec --user 7 --item 12 --format table
      stagerec explain films.stagerec
    """
    _add_pair_options(parser)

    def run(args: Namespace) -> None:
        from ..serving.titles import titles_or_ids

        if args.pairs or args.user or args.item:
            items, (model, pairs) = Catalogue(args), _model_and_pairs(parser, args)
            if isinstance(model, sr.Model):
                parts = _blend(model, "explain").explain(pairs)
            else:
                parts = model.reasons(pairs)
                if items.titles is not None:
                    parts["because"] = titles_or_ids(items.titles, parts["because"])
            output.write(items.beside(parts), args.format)
        else:
            model = saved.open_model(args)
            blend = model if isinstance(model, sr.StagewiseRanker) else _blend(model, "explain")
            print(output.printable(blend.describe(), keep="\n"))

    return run


def _add_serving_options(parser: ArgumentParser, usage: str = "") -> None:
    saved.add_model(parser, usage)
    saved.add_new_data(parser)
    catalogue.add_options(parser)
    output.add_format_option(parser, "csv")


def _add_pair_options(parser: ArgumentParser) -> None:
    _add_serving_options(parser, "[PAIRS] ")
    parser.add_argument("pairs", nargs="?", metavar="PAIRS", help="a file of user, item[, time]")
    saved.add_ids(parser, "--user", "instead of PAIRS: each of these users")
    saved.add_ids(parser, "--item", "with each of these items")


def _model_and_pairs(
    parser: ArgumentParser, args: Namespace
) -> tuple[sr.Recommender, pd.DataFrame]:
    import pandas as pd

    given = [name for name in ("pairs", "user", "item") if getattr(args, name)]
    if given not in (["pairs"], ["user", "item"]):
        parser.error("give either a file of pairs, or both --user and --item")
    model, _ = saved.with_new_data(saved.open_model(args), args)
    saved.check_serves_users(model)
    if args.pairs:
        pairs = reading.read_pairs(args.pairs, args)
    else:
        users = pd.DataFrame({"user": saved.read_ids(model, "user", args.user)})
        pairs = users.merge(
            pd.DataFrame({"item": saved.read_ids(model, "item", args.item)}), "cross"
        )
    saved.report_unknown(model, pairs["user"], pairs["item"])
    return model, pairs


def _blend(model: sr.Recommender, wanted: str) -> Blend:
    from ..blend.base import Blend

    if not isinstance(model, Blend):
        raise ValueError(f"{wanted} needs a blend, but this model is a {type(model).__name__}")
    return model
