"""Values that stay on Dask's workers, and functions mapped and summed over them."""

import operator
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar, cast
from uuid import uuid4

import dask
import distributed  # noqa: F401  (loads its settings, which a temporary one would otherwise take along)
import joblib
import pandas as pd
from dask.base import persist
from dask.dataframe import DataFrame, from_delayed
from dask.delayed import Delayed, delayed

from ..core.runtime.limits import dask_worker
from ..core.runtime.threads import threads
from ..core.shards import RemoteShards

Shard = TypeVar("Shard")
Result = TypeVar("Result")


@contextmanager
def driving_cluster() -> Iterator[None]:
    """The settings under which this process works with shards."""
    # Folds drive the cluster, so they cannot be jobs on it. And graphs are large on purpose.
    quiet = {"distributed.admin.large-graph-warning-threshold": "1 TB"}
    with joblib.parallel_config(backend="threading"), dask.config.set(quiet):
        yield


@dataclass(frozen=True)
class DaskShards(RemoteShards[Shard]):
    """`RemoteShards` on Dask, which computes a shard again if its worker dies."""

    shards: Sequence[Delayed]

    @staticmethod
    def partitions_of(frame: DataFrame) -> "DaskShards[pd.DataFrame]":
        return DaskShards(frame.to_delayed())

    def as_frame(self, like: pd.DataFrame) -> DataFrame:
        """Shards that are frames with the columns of `like`, as one lazy frame."""
        return cast(DataFrame, from_delayed(self.shards, like.iloc[:0], verify_meta=False))

    def by_user(self, like: pd.DataFrame, n_shards: int) -> "DaskShards[pd.DataFrame]":
        """Such frames, shuffled so that the column "hash" alone decides a row's shard."""
        shuffled = self.as_frame(like).shuffle("hash", ignore_index=True, npartitions=n_shards)
        return DaskShards.partitions_of(shuffled)

    def paired(self, values: Sequence[Result]) -> "DaskShards[tuple[Shard, Result]]":
        """Each shard with a value of its own."""
        pairs = zip(self.shards, values, strict=True)
        return DaskShards([delayed(tuple)([shard, value]) for shard, value in pairs])

    def lazy_map(self, function: Callable[..., Result], *shared: object) -> "DaskShards[Result]":
        """`function(shard, *shared)` for each shard, to be computed when it is needed."""
        # As a task of its own, this goes to each worker once. Scattered data would too, but
        # would be lost with the workers that hold it.
        call = delayed(_Call(function, shared), name=f"shared-{uuid4().hex}", traverse=False)
        (call,) = persist(call)
        run = delayed(operator.call)
        name = getattr(function, "__name__", "map").strip("_<>")
        return DaskShards(
            [run(call, shard, dask_key_name=f"{name}-{uuid4().hex}") for shard in self.shards]
        )

    def map(self, function: Callable[..., Result], *shared: object) -> "DaskShards[Result]":
        """The same, computed now and kept on the workers."""
        results = self.lazy_map(function, *shared).shards
        return DaskShards(persist(*map(delayed(_Kept), results)))

    def total(
        self,
        function: Callable[..., Result],
        *shared: object,
        add: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        """The sum of those results. Neighbours are added in pairs, so the order never varies."""
        level, add_pair = list(self.lazy_map(function, *shared).shards), delayed(_add)
        while len(level) > 1:
            pairs = zip(level[::2], level[1::2], strict=False)
            odd = level[-1:] if len(level) % 2 else []
            level = [add_pair(add, left, right) for left, right in pairs] + odd
        return cast(Result, level[0].compute())


class _Kept:
    """A shard that tells Dask its size, by which Dask places tasks and spills to disk."""

    def __init__(self, shard: object) -> None:
        arrays: list[pickle.PickleBuffer] = []  # which are not copied
        rest = pickle.dumps(shard, protocol=5, buffer_callback=arrays.append)
        self.shard = shard
        self.n_bytes = len(rest) + sum(memoryview(array).nbytes for array in arrays)

    def __sizeof__(self) -> int:
        return self.n_bytes


@dataclass(frozen=True)
class _Call:
    """A function of a shard, with its other arguments, on the task's share of the threads."""

    function: Callable[..., object]
    shared: tuple[object, ...]

    def __call__(self, shard: object) -> object:
        shard = shard.shard if isinstance(shard, _Kept) else shard
        with threads(-1 if dask_worker() else 1):  # Dask's local schedulers fill the cores already
            return self.function(shard, *self.shared)


def _add(add: Callable[[Result, Result], Result], left: Result, right: Result) -> Result:
    return cast(Result, _Call(add, (right,))(left))
