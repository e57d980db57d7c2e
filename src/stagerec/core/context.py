"""What the members of one fit have in common."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Literal, Protocol, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator

from .arrays import Mask
from .contract import Part, UserStates, checked_table, with_inputs
from .dataset import Dataset
from .event_log import EventLog
from .parameters import RandomState, check_params
from .registry import register
from .scale import Scale
from .schema import Schema
from .shards import RemoteShards
from .tables import Table

SERVING = ("n_jobs", "lists")  # parameters that leave a learner's own part as it is
DENSE_COUNT = 50  # ratings, over the number of users and items together
View = Literal["ratings", "times", "item features", "user features", "item content", "user content"]
AnyPart = TypeVar("AnyPart", bound=Part)
Learned = TypeVar("Learned", bound=Part, covariant=True)
Result = TypeVar("Result")


class Learner(BaseEstimator):
    """Parameters, and a way to learn a `Part` with them. Learning never changes the learner."""

    def __init_subclass__(cls, saved_as: str | None = None) -> None:
        super().__init_subclass__()  # type: ignore[no-untyped-call]
        register(cls, saved_as)

    def needs(self) -> tuple[View, ...]:
        """What the data must have. Without it, `learn` is not called and the fit is refused."""
        return ()

    def learn(self, context: "FitContext") -> Part:
        """The part that these parameters give on `context.data`."""
        raise NotImplementedError

    def verify(self, part: Part, context: "FitContext") -> None:
        """Raise ValueError if a freshly learned part cannot be trusted."""

    def parameters(self) -> dict[str, object]:
        return dict(BaseEstimator.get_params(self, deep=False))


class LearnerOf(Protocol[Learned]):
    """A `Learner`, with the type of its part."""

    def learn(self, context: "FitContext") -> Learned: ...


@dataclass
class FitContext:
    """The data and the seed of one fit, and the parts that it has learned so far.

    Attributes
    ----------
    data : Dataset
        All that may be learned from. In a fold, the held-out events are not in it.
    users : dict from part to Table
        The states of the users in `data`. A learner that finds better ones than `encode_users`
        would, as a sampler does, puts them here.
    results : dict
        What `once` has computed.
    n_withheld : int
        The events that a fold lacks.
    n_bytes : float
        The memory that a worker on a cluster needs for a share of this fit.
    others : RemoteShards of Dataset, optional
        The users that a cluster holds, if `data` is only a sample of the log's users.
    """

    schema: Schema
    data: Dataset
    seed: int
    n_withheld: int = 0
    n_bytes: float = 0
    users: dict[Part, Table] = field(default_factory=dict)
    results: dict[Hashable, object] = field(default_factory=dict)
    others: RemoteShards[Dataset] | None = None

    @property
    def scale(self) -> Scale:
        return self.schema.rating_scale()

    @property
    def is_dense(self) -> bool:
        """Whether there are `DENSE_COUNT` ratings for each user and item, in a fold as in all."""
        return self.data.n_ratings + self.n_withheld >= DENSE_COUNT * sum(self.data.shape)

    def for_fold(self, data: Dataset) -> "FitContext":
        """A context that shares nothing learned with this one."""
        n_withheld = len(self.data.log.indices) - len(data.log.indices)
        return FitContext(self.schema, data, self.seed, n_withheld, others=self.others)

    def keeping(self, wanted: Callable[[EventLog], Mask]) -> "FitContext":
        """A context with only the events that `wanted` marks, among the `others` too."""
        others = None if self.others is None else self.others.map(_kept, wanted)
        return replace(self.for_fold(_kept(self.data, wanted)), others=others)

    def seed_of(self, random_state: RandomState) -> int:
        """A member without a seed of its own follows the outer model's."""
        return self.seed if random_state is None else draw_seed(random_state)

    def rng(self, random_state: RandomState = None) -> np.random.Generator:
        return np.random.default_rng(self.seed_of(random_state))

    def once(self, key: object, compute: Callable[[], Result]) -> Result:
        """The result of `compute`, which runs only once for equal learners in `key`."""
        key = _signature(key)
        if key not in self.results:
            self.results[key] = compute()
        return cast(Result, self.results[key])

    def learn(self, learner: LearnerOf[AnyPart]) -> AnyPart:
        """The learner's part, with its users encoded. Equal learners share one part."""
        assert isinstance(learner, Learner)
        return cast(AnyPart, self.once(learner, lambda: self._learn(learner)))

    def _learn(self, learner: Learner) -> Part:
        check_params(learner)
        for view in learner.needs():
            self._require(view, type(learner).__name__)
        part = learner.learn(self)
        self.complete(part)
        learner.verify(part, self)
        return part

    def _require(self, view: View, who: str) -> None:
        present = {
            "ratings": self.schema.scale is not None,
            "times": self.data.log.times is not None,
            "user features": self.schema.user_encoder is not None,
            "item features": self.schema.item_encoder is not None,
            "user content": self.schema.user_content_encoder is not None,
            "item content": self.schema.item_content_encoder is not None,
        }
        if not present[view]:
            advice = "; StagewiseRanker makes lists without them" if view == "ratings" else ""
            wanted = view.replace("content", "features")
            raise ValueError(f"{who} needs {wanted}, and these data have none{advice}")

    def complete(self, *roots: Part) -> UserStates:
        """The states of all users for these parts and their inputs; missing ones are encoded."""
        parts = with_inputs(*roots)
        for inner in parts:
            if inner not in self.users:
                self.encode_users(inner)
        return {inner: self.users[inner] for inner in parts}

    def encode_users(self, part: Part) -> None:
        """Give every user their state for `part`."""
        histories = self.data.histories()
        self.users[part] = checked_table(part, part.encode_users(histories, self.users), histories)

    def encode_items(self, part: AnyPart) -> AnyPart:
        """`part` with a row for every item. Any user states pass to the result."""
        audiences = self.data.audiences()
        items = checked_table(part, part.encode_items(audiences, self.users), audiences)
        encoded = replace(part, items=items)
        if part in self.users:
            self.users[encoded] = self.users.pop(part)
        return encoded


def _kept(data: Dataset, wanted: Callable[[EventLog], Mask]) -> Dataset:
    return data.keep(wanted(data.log))


def draw_seed(random_state: RandomState) -> int:
    if isinstance(random_state, Integral | int):
        return int(random_state)
    source = np.random.default_rng() if random_state is None else random_state
    return int.from_bytes(source.bytes(4))


def _signature(value: object) -> Hashable:
    """Equal for learners, or lists of them, that would learn alike."""
    if isinstance(value, Learner):
        params = value.parameters()
        return _signature([type(value), *(params[name] for name in params if name not in SERVING)])
    if isinstance(value, list | tuple):
        return tuple(map(_signature, value))
    return (type(value), value) if isinstance(value, Hashable) else object()
