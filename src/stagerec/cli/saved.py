"""What the commands on a saved model share: opening it with new data, and lists of ids."""

from __future__ import annotations

import logging
import os
import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import stagerec as sr

from . import options, reading

if TYPE_CHECKING:
    from ..core.arrays import ColumnLike

logger = logging.getLogger("stagerec")
_FILE_NAME = re.compile(r".+\.(txt|csv|tsv|parquet|xlsx|jsonl?)(\.gz)?", re.IGNORECASE)


class TakesArguments(Protocol):
    def add_argument(
        self, flag: str, /, *, nargs: str, action: str, metavar: str, help: str
    ) -> object: ...


def add_model(parser: ArgumentParser, usage: str = "") -> None:
    parser.usage = f"%(prog)s MODEL {usage}[options]"
    parser.add_argument("model", metavar="MODEL", help="a file from 'stagerec fit' or 'export'")
    options.add_jobs_option(parser)


def add_new_data(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--events",
        "--ratings",
        metavar="FILE",
        help="new events or ratings to fold in first; MODEL is not changed",
    )
    reading.add_options(parser)


def add_ids(parser: TakesArguments, flag: str, text: str) -> None:
    parser.add_argument(
        flag, nargs="+", action="extend", metavar="ID", help=f"{text}; ids or files"
    )


def open_model(args: Namespace) -> sr.Recommender:
    model = sr.load(args.model)
    model.n_jobs = args.jobs
    return model


def with_new_data(
    model: sr.Recommender, args: Namespace
) -> tuple[sr.Recommender, ColumnLike | None]:
    """The model with any new events and features, and the users of those events.

    A serving file takes them as visitors.
    """
    events = None if args.events is None else _read_events(model, args)
    user_features, item_features = reading.read_features(args)
    if events is not None or user_features is not None or item_features is not None:
        if model.fitted_state().has_all_users or item_features is not None:
            model = model.fold_in(events, user_features, item_features)
        else:
            model = model.for_visitors(events, user_features)
    return model, None if events is None else events.users.labels


def check_serves_users(model: sr.Recommender) -> None:
    if model.fitted_state().needs_visitors:
        raise ValueError("a serving file holds no users; give their histories with --events")


def _read_events(model: sr.Recommender, args: Namespace) -> sr.Ratings | sr.Interactions:
    """For a model of ratings, a file with gaps in its ratings, or with none, holds views."""
    if not isinstance(model, sr.Model):
        return reading.read_interactions(args.events, args)
    try:
        return reading.read_ratings(args.events, args)
    except ValueError:
        events = reading.read_interactions(args.events, args)
        n_rated = 0 if events.ratings is None else events.to_frame()["rating"].count()
        if n_rated == len(events):
            raise
        logger.warning("%d of the %d events have no rating", len(events) - n_rated, len(events))
        return events


def read_ids(model: sr.Recommender, side: str, given: list[str] | None) -> list[object] | None:
    """Ids from the command line, where the name of a file stands for the ids in it."""
    if given is None:
        return None
    from ..io.id_lists import read_id_list

    schema = model.fitted_state().schema
    index = schema.users if side == "user" else schema.items
    ids: list[object] = []
    for value, code in zip(given, index.lookup(given, side), strict=True):
        if code >= 0 or not (_FILE_NAME.fullmatch(value) or os.path.isfile(value)):
            ids.append(value)
            continue
        listed = read_id_list(Path(value).expanduser())
        if listed and side == "item" and (index.lookup(listed, side) < 0).all():
            raise ValueError(f"{value}: the model knows none of its items, such as {listed[0]!r}")
        ids += listed
    return ids


def report_unknown(model: sr.Recommender, users: ColumnLike, items: ColumnLike) -> None:
    schema = model.fitted_state().schema
    for index, ids, side in ((schema.users, users, "user"), (schema.items, items, "item")):
        unknown = index.lookup(ids, side) < 0
        if unknown.any():
            message = "the model does not know %d of the %d %s ids"
            logger.info(message, unknown.sum(), len(unknown), side)
