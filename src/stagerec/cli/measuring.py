"""What `evaluate` and `compare` share: the test set, and what counts in a list."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING

import stagerec as sr

from . import reading

if TYPE_CHECKING:
    from ..evaluation.data import Data

SPLITS = ["time", "last", "last-events", "per-user", "random", "cold-user", "cold-item"]
FOLDED_SPLITS = ["rolling", "kfold"]


def add_test_options(parser: ArgumentParser, splits: list[str]) -> None:
    group = parser.add_argument_group("test set")
    source = group.add_mutually_exclusive_group()
    source.add_argument("--test", metavar="FILE", help="test on this; train on all the other file")
    source.add_argument(
        "--split",
        choices=splits,
        help="hold out the latest rows, each user's last baskets or events, a share of each "
        "user's items, random pairs, or whole users or items",
    )
    add = group.add_argument
    add(
        "--test-size",
        type=float,
        metavar="SIZE",
        help="a share (default: 0.2), or a number of last baskets or events (default: 1)",
    )
    add(
        "--threshold",
        type=float,
        help="the least rating, or count, of an item that a list should find (default: the top "
        "quarter of the scale, or any count)",
    )
    add(
        "--repeats",
        action=BooleanOptionalAction,
        default="auto",
        help="whether a user's own items count again (default: if people return to items)",
    )


def read_test(data: Data, args: Namespace) -> Data | None:
    """The file given by --test, read as `data` was."""
    if args.test is None:
        return None
    read = reading.read_ratings if isinstance(data, sr.Ratings) else reading.read_interactions
    return read(args.test, args)
