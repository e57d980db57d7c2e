"""The command that runs the paper's study. Its docstring is its help."""

from __future__ import annotations

import logging
from argparse import ArgumentParser, Namespace

import stagerec as sr

from . import options, output, reading
from .options import Run


def reproduce(parser: ArgumentParser) -> Run:
    """Run the study of Lee, Sun, Kim and Lebanon (2012) on any ratings.

    Fits the paper's nine members and five combiners to random 80/20 splits, and writes its
    table and figures. The p-value is that of FEAT's error being below that of FWLS.

    examples:
      stagerec reproduce u.data --out study
      stagerec reproduce netflix.csv --out study --sweeps
    """
    parser.usage = "%(prog)s RATINGS --out DIR [options]"
    add = parser.add_argument
    add("ratings", metavar="RATINGS", help="a file of user, item, rating")
    add("-o", "--out", required=True, metavar="DIR", help="the folder for tables and figures")
    add("--splits", type=int, default=10, metavar="N", help="(default: 10)")
    add(
        "--in-sample",
        action="store_true",
        help="learn weights from the members' own training ratings, as the paper does",
    )
    add("--with-default", action="store_true", help="add a row for StagewiseBlend")
    add("--sweeps", action="store_true", help="vary the size and density of samples of RATINGS")
    add("--sizes", type=int, nargs="+", metavar="N", help="the user and item counts to sweep")
    add("--densities", type=float, nargs="+", metavar="SHARE", help="the densities to sweep")
    add("--seed", type=int, default=0, help="the first split's random seed (default: 0)")
    options.add_jobs_option(parser)
    output.add_format_option(parser, "table")
    reading.add_options(parser)

    def run(args: Namespace) -> None:
        if args.user_features or args.item_features:
            raise ValueError("the paper's study does not use features of users or items")
        table = sr.reproduce(
            reading.read_ratings(args.ratings, args),
            args.out,
            n_splits=args.splits,
            in_sample=args.in_sample,
            with_default=args.with_default,
            sweeps=args.sweeps,
            sizes=args.sizes,
            densities=args.densities,
            random_state=args.seed,
            n_jobs=args.jobs,
        )
        output.write(table, args.format)
        logging.getLogger("stagerec").info("wrote the results to %s", args.out)

    return run
