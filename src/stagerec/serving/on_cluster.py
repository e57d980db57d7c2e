"""Fits and lists for a log that stays on a Dask cluster. Dask is imported only when it is used."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Protocol, Self

import pandas as pd

from ..cluster.interactions import DaskEvents, as_dask_interactions
from ..core.arrays import Codes
from ..core.context import FitContext, draw_seed
from ..core.dataset import Dataset
from ..core.inputs.interactions import Interactions
from ..core.parameters import RandomState
from ..core.runtime.limits import check_memory
from ..core.runtime.threads import team_size, threads
from ..core.schema import Features
from ..features.coding import Forms
from .privacy import for_serving
from .request import Request
from .state import ModelState

if TYPE_CHECKING:
    from dask.dataframe import DataFrame


class Fits(Protocol):
    """What a fit needs of an `Estimator`."""

    random_state: RandomState
    n_jobs: int | None

    def learn_state(self, context: FitContext) -> ModelState: ...
    def feature_forms(self) -> Forms: ...
    def bytes_needed(self, n_events: int, n_rows: int) -> float: ...


class Recommends(Protocol):
    """What lists need of a `Recommender`."""

    n_jobs: int | None

    @property
    def recommend(self) -> Callable[..., pd.DataFrame]: ...
    def for_visitors(self, events: Interactions | None = None) -> Self: ...
    def fitted_state(self) -> ModelState: ...


def fitted(
    model: Fits, events: DaskEvents, user_features: Features | None, item_features: Features | None
) -> ModelState:
    """What the model learns from a sample of the users and shards of the rest, without any user."""
    from ..cluster.shards import driving_cluster
    from ..cluster.training import encode_on_cluster

    log, forms = as_dask_interactions(events), model.feature_forms()
    with driving_cluster():
        schema, sample, others = encode_on_cluster(log, user_features, item_features, forms)
        needed = model.bytes_needed(len(sample.log.indices), sum(sample.shape))
        check_memory(needed, "the client of this fit", team_size(model.n_jobs))
        counts = sample.log.column_counts()
        if others is not None:
            counts += others.total(_checked_counts, model.bytes_needed(0, len(counts)))
        context = FitContext(schema, sample, draw_seed(model.random_state), others=others)
        with threads(model.n_jobs):
            state = model.learn_state(context)
    return for_serving(replace(state, item_counts=counts))


def lists(model: Recommends, histories: DaskEvents, request: Request) -> "DataFrame":
    """What `model.for_visitors(histories).recommend` would give, as a lazy frame."""
    from ..cluster.listing import list_on_cluster
    from ..cluster.shards import driving_cluster

    served = model.for_visitors()  # the model's own users need not travel
    served.n_jobs = -1  # a task's share of its worker
    # Every task reads the options, and an iterator can be read only once.
    options = {name: list(x) if isinstance(x, Iterator) else x for name, x in vars(request).items()}
    schema, lister = served.fitted_state().schema, partial(_lists_of, served, options)
    with driving_cluster():
        return list_on_cluster(as_dask_interactions(histories), schema, lister)


def _checked_counts(shard: Dataset, item_bytes: float) -> Codes:
    """Each item's events. A worker that is too small says so now, and does not die later."""
    check_memory(item_bytes, f"a fit with {shard.log.n_columns - 1:,} items")
    return shard.log.column_counts()


def _lists_of(
    model: Recommends, options: Mapping[str, object], events: Interactions | None
) -> pd.DataFrame:
    return model.for_visitors(events).recommend(**options)
