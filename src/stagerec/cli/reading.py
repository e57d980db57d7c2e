"""The options for input files, and the calls of the readers that they stand for."""

from __future__ import annotations

import re
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, TypedDict

import stagerec as sr

if TYPE_CHECKING:
    import pandas as pd

    from ..core.parsing.names import Column

ROLES = ("user", "item", "rating", "timestamp", "weight", "kind", "count")
# The readers' keyword arguments as their messages spell them, and the options for those.
_FLAGS = {
    f"({'|'.join(ROLES)})=": r"--\1-column",
    "id=": "--user-features-id or --item-features-id",
    "(dayfirst|encoding|scale|unrated)=": r"--\1",
    "(unrated=(?:-?[0-9.e+]+|nan))": r"--\1",
    "(wide|header)=True": r"--\1",
    "repeats=True": "--repeats",
    "header=False": "--no-header",
    "timestamp=False": "--no-timestamps",
}


def add_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "input files",
        "Delimited text or JSON (also compressed), Parquet, Feather or xlsx. Columns are found\n"
        "by their usual names, or else give a name or a position from 0.",
    )
    add = group.add_argument
    for role in ROLES:
        add(f"--{role}-column", metavar="COLUMN")
    add(
        "--no-timestamps",
        dest="timestamp_column",
        action="store_const",
        const=False,
        help="ignore the timestamps",
    )
    add("--scale", nargs=2, type=float, metavar=("LOW", "HIGH"), help="refuse ratings outside it")
    add(
        "--no-weights",
        dest="weight_column",
        action="store_const",
        const=False,
        help="ignore the weights",
    )
    add(
        "--unrated",
        type=float,
        action="append",
        metavar="CODE",
        help="a code for 'not rated', such as 0; may be repeated",
    )
    add(
        "--duplicates",
        choices=["latest", "mean", "error"],
        default="latest",
        help="what to do with a repeated pair (default: latest)",
    )
    add("--wide", action="store_true", help="a row for each user and a column for each item")
    add("--dayfirst", action=BooleanOptionalAction, help="whether 01/02/2024 is in February")
    add("--header", action=BooleanOptionalAction, help="whether there is a row of column names")
    add("--encoding", help="for text that is not UTF-8, UTF-16 or Windows-1252")
    for side in ("user", "item"):
        add(f"--{side}-features", metavar="FILE", help=f"attributes, one row for each {side}")
        add(f"--{side}-features-id", metavar="COLUMN", help="the id column of that file")


def read_ratings(path: str, args: Namespace) -> sr.Ratings:
    return sr.read_ratings(path, duplicates=args.duplicates, **_event_options(args))


def read_interactions(path: str, args: Namespace) -> sr.Interactions:
    return sr.read_interactions(
        path, kind=args.kind_column, count=args.count_column, **_event_options(args)
    )


def read_pairs(path: str, args: Namespace) -> pd.DataFrame:
    return sr.read_pairs(path, **_pair_options(args))


def read_features(args: Namespace) -> list[pd.DataFrame | None]:
    """The user and the item feature table; None where no file is given."""
    files = [
        (args.user_features, args.user_features_id),
        (args.item_features, args.item_features_id),
    ]
    return [
        None if path is None else sr.read_features(path, id=column, encoding=args.encoding)
        for path, column in files
    ]


class _PairOptions(TypedDict):
    user: Column
    item: Column
    timestamp: Column
    dayfirst: bool | None
    header: bool | None
    encoding: str | None


class _EventOptions(_PairOptions):
    rating: Column
    weight: Column
    scale: tuple[float, float] | None
    unrated: list[float] | None
    wide: bool


def _pair_options(args: Namespace) -> _PairOptions:
    return {
        "user": args.user_column,
        "item": args.item_column,
        "timestamp": args.timestamp_column,
        "dayfirst": args.dayfirst,
        "header": args.header,
        "encoding": args.encoding,
    }


def _event_options(args: Namespace) -> _EventOptions:
    return {
        **_pair_options(args),
        "rating": args.rating_column,
        "weight": args.weight_column,
        "scale": args.scale,
        "unrated": args.unrated,
        "wide": args.wide,
    }


def in_flags(message: str) -> str:
    """A message that advises the readers' keyword arguments, reworded to advise the options."""
    for pattern, flag in _FLAGS.items():
        message = re.sub(rf"(?<= ){pattern}(?![^ ,.?])", flag, message)
    return message
