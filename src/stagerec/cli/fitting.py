"""The command that fits and saves a model, and the steps that `evaluate` shares with it."""

from __future__ import annotations

import logging
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, TypeVar

import stagerec as sr

from . import models, options, reading
from .options import Run

if TYPE_CHECKING:
    from ..evaluation.data import Data

Fitted = TypeVar("Fitted", bound="sr.Recommender")
logger = logging.getLogger("stagerec")


def fit(parser: ArgumentParser) -> Run:
    """Fit a model to all the ratings, or to a log of events, and save it.

    A file without ratings gets StagewiseRanker, which makes lists.

    examples:
      stagerec fit clicks.csv -o shop.stagerec --kind buy
      stagerec fit ratings.csv -o films.stagerec
      stagerec fit ratings.csv -o films.stagerec --item-features films.csv --effort fast
    """
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file")
    add_fitting_options(parser)
    parser.usage = "%(prog)s FILE -o MODEL [options]"

    def run(args: Namespace) -> None:
        inputs = [args.file, args.user_features, args.item_features]
        path = options.checked_output(args.output, inputs)
        fitted(*model_and_data(args), args).save(path)
        options.report_saved(path)

    return run


def add_fitting_options(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument("file", metavar="FILE", help="a file of user, item[, rating][, time]")
    models.add_options(parser)
    reading.add_options(parser)


def model_and_data(args: Namespace) -> tuple[sr.Recommender, Data]:
    """The model that was asked for, or else the one that suits the file."""
    from ..core.checks import NoRatingsError

    model = models.make_model(args, "StagewiseBlend" if args.kind is None else "StagewiseRanker")
    if isinstance(model, sr.Model):
        try:
            return model, reading.read_ratings(args.file, args)
        except NoRatingsError:
            if args.model is not None:
                raise
        model = models.make_model(args, "StagewiseRanker")
    events = reading.read_interactions(args.file, args)
    if args.model is None and events.ratings is None:
        logger.info("%s has no ratings, so the model is StagewiseRanker", args.file)
    return model, events


def fitted(model: Fitted, data: Data, args: Namespace) -> Fitted:
    features = reading.read_features(args)
    logger.info("fitting %s to %s", type(model).__name__, size(data))
    return model.fit(data, *features)


def size(data: Data) -> str:
    return repr(data).strip("<>")
