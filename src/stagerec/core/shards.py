"""A log's users in parts, of which all but one may live on a cluster.

A member that learns through `map` and `total` has one implementation for both places.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

Shard = TypeVar("Shard")
Held = TypeVar("Held", covariant=True)
Result = TypeVar("Result")


class RemoteShards(Protocol[Held]):
    """Parts that other processes hold. Functions are called as `function(shard, *shared)`."""

    def map(self, function: Callable[..., Result], *shared: object) -> "RemoteShards[Result]":
        """The results, left where the shards are."""

    def total(
        self,
        function: Callable[..., Result],
        *shared: object,
        add: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        """The sum of the results, in a fixed order."""


@dataclass(frozen=True)
class Shards(Generic[Shard]):
    """The part that this process holds, and any others. The methods are those of `RemoteShards`."""

    own: Shard
    others: RemoteShards[Shard] | None = None

    def map(self, function: Callable[..., Result], *shared: object) -> "Shards[Result]":
        others = None if self.others is None else self.others.map(function, *shared)
        return Shards(function(self.own, *shared), others)

    def total(
        self,
        function: Callable[..., Result],
        *shared: object,
        add: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        own = function(self.own, *shared)
        if self.others is None:
            return own
        return add(own, self.others.total(function, *shared, add=add))
