"""The commands that keep a saved model. A docstring is the command's help."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from . import options, output, reading, saved
from .options import Run


def update(parser: ArgumentParser) -> Run:
    """Fold new events or features into a model, or forget users or items, and save it.

    Events that the model already has change nothing, so EVENTS may be a full export.

    examples:
      stagerec update shop.stagerec today.csv --item-features new-products.csv
      stagerec update shop.stagerec --forget-users leavers.txt -o shop-2.stagerec
    """
    saved.add_model(parser, "[EVENTS] ")
    parser.add_argument("events", nargs="?", metavar="EVENTS", help="new events or ratings")
    parser.add_argument("-o", "--output", metavar="FILE", help="where to save (default: MODEL)")
    saved.add_ids(parser, "--forget-users", "users to take out, after folding in")
    saved.add_ids(parser, "--forget-items", "items to take out, after folding in")
    reading.add_options(parser)

    def run(args: Namespace) -> None:
        files = [args.events, args.user_features, args.item_features]
        if not (any(files) or args.forget_users or args.forget_items):
            parser.error("give EVENTS, features, --forget-users or --forget-items")
        if args.output is None and args.from_stdin == "model":
            parser.error("a model from standard input needs --output")
        path = options.checked_output(args.output or args.model, files)
        model = saved.open_model(args)
        if not model.fitted_state().has_all_users:
            raise ValueError("a serving file cannot be updated; update the model and export it")
        model, _ = saved.with_new_data(model, args)
        users = saved.read_ids(model, "user", args.forget_users)
        model.forget(users, saved.read_ids(model, "item", args.forget_items)).save(path)
        options.report_saved(path)

    return run


def export(parser: ArgumentParser) -> Run:
    """Write a serving file, which holds no user's data and which processes share in memory.

    examples:
      stagerec export shop.stagerec -o serving.stagerec
      stagerec recommend serving.stagerec --events visitors.csv
      stagerec recommend serving.stagerec --visitor 12 31
    """
    saved.add_model(parser, "-o FILE ")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the serving file")

    def run(args: Namespace) -> None:
        path = options.checked_output(args.output, [args.model])
        saved.open_model(args).export(path)
        options.report_saved(path)

    return run


def info(parser: ArgumentParser) -> Run:
    """Say what a model file holds.

    examples:
      stagerec info shop.stagerec
    """
    saved.add_model(parser)
    output.add_format_option(parser, "table")

    def run(args: Namespace) -> None:
        import pandas as pd

        from ..serving.summary import summary

        model = saved.open_model(args)
        facts = {"model": " ".join(repr(model).split()), "file": options.megabytes(args.model)}
        facts |= summary(model.fitted_state())
        if args.format == "table":
            for name, value in facts.items():
                print(output.printable(f"{name:<14}{value}"))
        else:
            output.write(pd.DataFrame([facts]), args.format)

    return run
