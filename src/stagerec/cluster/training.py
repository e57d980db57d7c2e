"""A Dask frame of events becomes a sample of users in this process, and shards of the others."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.arrays import Mask
from ..core.checks import RowError, taken_from
from ..core.dataset import Dataset
from ..core.event_log import EventLog
from ..core.inputs.ids import IdIndex
from ..core.inputs.interactions import Interactions, factorize_kinds, find_kinds
from ..core.scale import Scale
from ..core.schema import Features, Schema
from ..features.coding import Forms, encode_training, measure_scale, with_blank_user
from .census import Census, add_censuses
from .interactions import DaskInteractions
from .reading import ProbedLog, Reader, as_events, read_or_fault
from .shards import DaskShards

SAMPLE_USERS, SAMPLE_EVENTS = 500_000, 3_000_000  # the most that this process holds
LONGEST_SHARE = 0.1  # of those events; a longer history stays on the cluster
SHARD_EVENTS = 2_000_000


@dataclass(frozen=True)
class Sample:
    """The users up to a hash, but for a few with very long histories."""

    last_hash: np.uint64
    too_long: pd.Index
    n_events: int

    @staticmethod
    def of(activity: pd.Series) -> "Sample":
        is_long = activity > LONGEST_SHARE * SAMPLE_EVENTS
        usual = activity[~is_long]
        taken = usual[usual.cumsum() <= SAMPLE_EVENTS]
        if taken.empty:
            raise ValueError(
                f"every user has more than {LONGEST_SHARE * SAMPLE_EVENTS:,.0f} events, too many "
                "to learn a blend from; is the user column the right one?"
            )
        return Sample(taken.index[-1], activity.index[is_long], int(taken.sum()))

    def holds(self, parsed: pd.DataFrame) -> Mask:
        hashes = parsed["hash"]
        return np.asarray((hashes <= self.last_hash) & ~hashes.isin(self.too_long))

    def rows_of(self, parsed: pd.DataFrame) -> list[pd.DataFrame]:
        return [parsed[self.holds(parsed)]]


def encode_on_cluster(
    events: DaskInteractions,
    user_features: Features | None,
    item_features: Features | None,
    forms: Forms,
) -> tuple[Schema, Dataset, DaskShards[Dataset] | None]:
    """As `encode_training`, for a sample of the users. Any other users follow, in shards."""
    log = ProbedLog.of(events)
    pieces = log.partitions.map(read_or_fault, log.reader)
    census = pieces.total(Census.of, SAMPLE_USERS, add=add_censuses)
    if isinstance(census, RowError):
        raise census
    if not census.has_weight:
        raise ValueError("all weights are zero")
    scale = _scale(census.rated, log.reader)
    items = IdIndex.factorize(census.items, "item id")[0]
    kinds = None if census.kinds is None else factorize_kinds(census.kinds)[0]

    sample = Sample.of(census.activity)
    own = as_events(pd.concat(pieces.total(sample.rows_of)))
    own.items, own.item_codes = items, items.lookup(own.items.labels)[own.item_codes]
    if kinds is not None and own.kinds is not None:
        own.kinds, own.kind_codes = kinds, find_kinds(kinds, own.kinds.labels)[own.kind_codes]
    schema, data = encode_training(own, user_features, item_features, forms, scale)

    if not (n_others := log.n_events - sample.n_events):
        return schema, data, None
    coding = sample, schema.items, kinds
    like = _coded(log.reader.blank(), *coding)
    shards = pieces.lazy_map(_coded, *coding).by_user(like, math.ceil(n_others / SHARD_EVENTS))
    return schema, data, shards.map(_dataset, len(schema.items), len(kinds or ()), scale)


def _scale(rated: pd.DataFrame | None, reader: Reader) -> Scale | None:
    if rated is None or rated.empty:
        return None
    nobody = np.zeros(len(rated), np.int32)
    with taken_from(rated.index.to_numpy()):
        events = Interactions(nobody, nobody, ratings=rated["ratings"], scale=reader.scale)
    events.weights = rated["weights"].to_numpy() if "weights" in rated else None
    return measure_scale(events)


def _coded(
    parsed: pd.DataFrame, sample: Sample, items: IdIndex, kinds: IdIndex | None
) -> pd.DataFrame:
    """The other users' rows in numbers alone, which are cheap to shuffle. A hash names a user."""
    rows = parsed[~sample.holds(parsed)]
    coded = {"item": items.lookup(rows["item"])}
    if kinds is not None:
        positions, spellings = rows["kind"].factorize()
        coded["kind"] = find_kinds(kinds, np.asarray(spellings))[positions]
    return rows.drop(columns="user").assign(**coded)


def _dataset(coded: pd.DataFrame, n_items: int, n_kinds: int, scale: Scale | None) -> Dataset:
    """A shard has the schema's codes for its items and kinds, but no features."""
    nobody, items, kinds = (IdIndex(np.arange(n)) for n in (0, n_items, n_kinds))
    if coded.empty:
        log = EventLog.empty(0, n_items + 1)
    else:
        events = as_events(coded.assign(user=coded["hash"].to_numpy().view(np.int64)))
        log = Schema(nobody, items, scale, kinds if n_kinds else None).event_log(events)
    log = with_blank_user(log, len(log))
    pa.default_memory_pool().release_unused()  # Arrow's work is done, and it keeps what it freed
    return Dataset(log, np.zeros((len(log), 0), np.float32), np.zeros((n_items + 1, 0), np.float32))
