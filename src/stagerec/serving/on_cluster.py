"""Fits and lists for a log that stays on a Dask cluster. Dask is imported only when it is used."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Protocol, Self

import pandas as pd

from ..cluster.interactions import DaskEvents, as_dask_interactions
from ..core.arrays import Codes
from ..core.dataset import Dataset
from ..core.interactions import Interactions
from ..core.schema import Features, Schema
from ..core.shards import RemoteShards
from ..features.coding import Forms
from .privacy import for_serving
from .state import ModelState

if TYPE_CHECKING:
    from dask.dataframe import DataFrame


class Served(Protocol):
    """What `lists` needs of a `Recommender`."""

    n_jobs: int | None

    @property
    def recommend(self) -> Callable[..., pd.DataFrame]: ...

    def for_visitors(self, events: Interactions | None = None) -> Self: ...

    def fitted_state(self) -> ModelState: ...


def fitted(
    events: DaskEvents,
    features: tuple[Features | None, Features | None],
    forms: Forms,
    learn: Callable[[Schema, Dataset, RemoteShards[Dataset] | None], ModelState],
) -> ModelState:
    """What `learn` makes of a sample of the users and of the others, without any user."""
    from ..cluster.shards import driving_cluster
    from ..cluster.training import encode_on_cluster

    with driving_cluster():
        schema, data, others = encode_on_cluster(as_dask_interactions(events), *features, forms)
        state = learn(schema, data, others)
        if others is not None:
            state = replace(state, item_counts=state.item_counts + others.total(_item_counts))
    return for_serving(state)


def lists(model: Served, histories: DaskEvents, options: Mapping[str, object]) -> "DataFrame":
    """What `model.for_visitors(histories).recommend(**options)` would give, as a lazy frame."""
    from ..cluster.listing import list_on_cluster
    from ..cluster.shards import driving_cluster

    served = model.for_visitors()  # the model's own users need not travel
    served.n_jobs = -1  # a task's share of its worker
    kept = {name: list(x) if isinstance(x, Iterator) else x for name, x in options.items()}
    schema, lister = served.fitted_state().schema, partial(_lists_of, served, kept)
    with driving_cluster():
        return list_on_cluster(as_dask_interactions(histories), schema, lister)


def _item_counts(shard: Dataset) -> Codes:
    return shard.log.column_counts()


def _lists_of(
    model: Served, options: Mapping[str, object], events: Interactions | None
) -> pd.DataFrame:
    return model.for_visitors(events).recommend(**options)
