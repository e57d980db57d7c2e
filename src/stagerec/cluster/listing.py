"""Lists for all the users of a Dask frame of events, as another such frame."""

import math
from collections.abc import Callable

import pandas as pd
from dask.dataframe import DataFrame

from ..core.inputs.ids import canonical
from ..core.inputs.interactions import Interactions
from ..core.schema import Schema
from .interactions import DaskInteractions
from .reading import TEXT, ProbedLog, as_events

SHARD_EVENTS = 500_000  # fewer than in a fit, since a list can be longer than its history

Lister = Callable[[Interactions | None], pd.DataFrame]  # the lists of the users in these events


def list_on_cluster(histories: DaskInteractions, schema: Schema, lister: Lister) -> DataFrame:
    """A lazy frame in which each user's list lies in one partition."""
    no_lists = lister(None)  # this refuses bad options before any work is done
    log = ProbedLog.of(histories, has_ratings=schema.scale is not None)
    parsed, labels = log.reader.blank(), pd.Series(schema.items.labels[:0])
    item_type = TEXT if labels.dtype.kind == "O" else labels.dtype
    like = no_lists.astype({"user": parsed["user"].dtype, "item": item_type})
    pieces = log.partitions.lazy_map(log.reader.read)
    shards = pieces.by_user(parsed, math.ceil(log.n_events / SHARD_EVENTS))
    return shards.lazy_map(_lists, lister, like).as_frame(like)


def _lists(parsed: pd.DataFrame, lister: Lister, like: pd.DataFrame) -> pd.DataFrame:
    if parsed.empty:
        return like
    lists = lister(as_events(parsed))
    if lists["item"].dtype == object:  # such as bytes, which become text as the users' ids have
        lists["item"] = lists["item"].map(canonical)
    return lists.astype(like.dtypes)
