"""The member contract: what a fitted member holds, and what it must be able to do.

A part holds no user. It turns histories into user states, and is handed those states whenever it
scores, so training users, folded users and visitors all take the same path.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self

import numpy as np

from .arrays import Codes, Doubles, Floats, Positions, Subset
from .dataset import Audiences, Batch, Histories
from .records import Record, stored, stored_fields
from .rows import ITEM, SIDE_NAMES, Rows
from .runtime.threads import even_ranges, run
from .tables import Table

PAIRS_PER_TASK = 1 << 15
_ADVICE = "use one such as ImplicitALS or StagewiseRanker"

UserStates = Mapping["Part", Table]  # for each part, a row for each user being served


@dataclass(frozen=True)
class Pairs:
    """Rows of the user states, each with an item's code. A time of NaN is unknown."""

    users: Codes
    items: Codes
    times: Doubles | None = None

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: Subset) -> "Pairs":
        times = None if self.times is None else self.times[rows]
        return Pairs(self.users[rows], self.items[rows], times)

    def codes(self, side: int) -> Codes:
        return self.items if side == ITEM else self.users


class Part(Record):
    """Something learned: constants, a row for each item, and the parts that it is built on.

    Declare every constant that scores depend on with `stored`, and other parts with
    `stored_input`. An input is brought up to date before the parts that use it.

    Attributes
    ----------
    items : Table
        Row 0 stands for unknown items, and a new item starts as a copy of it.
    holds_events : bool
        Whether a dense column repeats something of a single event, such as its time. `forget`
        then encodes it again, as it does every sparse column.
    """

    items: Table = stored("items", default=Table(), kw_only=True)
    holds_events: ClassVar[bool] = False

    def encode_users(self, histories: Histories, users: UserStates) -> Table:
        """The states of these users, from their histories. Rankers may do without."""
        return self.encode(histories, users)

    def encode_items(self, audiences: Audiences, users: UserStates) -> Table:
        """The rows of `items` for these items. A part with `items` needs it to fold in."""
        return self.encode(audiences, users)

    def encode(self, batch: Batch, users: UserStates) -> Table:
        """Both of the above, for a part that treats users and items alike."""
        return Table()

    def forgetting(self, side: int, codes: Codes) -> Self:
        """A copy without what its fields, other than `items`, hold of these users or items."""
        return self

    def for_serving(self) -> "Part":
        """What stands for this part in a serving file, which may hold no user's data."""
        return self

    def table(self, side: int, users: UserStates) -> Table:
        """This part's rows for one side."""
        return self.items if side == ITEM else users[self]

    def inputs(self) -> list["Part"]:
        return [part for held in self._held_inputs().values() for part in _as_tuple(held)]

    def with_inputs_changed(self, change: Callable[["Part"], "Part"]) -> Self:
        """A copy that is built on `change(input)` in the place of each input."""
        changes = {
            name: tuple(map(change, held)) if isinstance(held, tuple) else change(held)
            for name, held in self._held_inputs().items()
        }
        return replace(self, **changes)  # type: ignore[arg-type]

    def _held_inputs(self) -> dict[str, "Part | tuple[Part, ...]"]:
        specs = stored_fields(type(self)).values()
        held = {spec.name: getattr(self, spec.name) for spec in specs if "input" in spec.metadata}
        return {name: parts for name, parts in held.items() if parts is not None}


class Predictor(Part):
    """A part that predicts ratings, standardized and unclipped."""

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        """One prediction for each pair. It is called from several threads at once."""
        raise NotImplementedError

    def predict_all(self, users: UserStates, pairs: Pairs) -> Floats:
        """`predict` for any number of pairs, in bounded memory and on all threads."""
        scores = np.empty(len(pairs), np.float32)

        def fill(rows: slice) -> None:
            scores[rows] = self.predict(users, pairs[rows])

        run(fill, even_ranges(len(pairs), PAIRS_PER_TASK))
        return scores

    def predict_listed(self, users: UserStates, rows: Codes, lists: Codes) -> Floats:
        """Each of these users against a list of their own. Item 0 gets 0."""
        filled, scores = lists > 0, np.zeros(lists.shape, np.float32)
        scores[filled] = self.predict_all(users, Pairs(rows.repeat(filled.sum(1)), lists[filled]))
        return scores

    def predict_block(self, users: UserStates, rows: Codes, n_items: int) -> Floats:
        """These users against every item. Override it if there is a faster way."""
        items = np.arange(n_items, dtype=np.int32)
        pairs = Pairs(np.repeat(rows, n_items), np.tile(items, len(rows)))
        return self.predict_all(users, pairs).reshape(len(rows), n_items)


class Choice(Protocol):
    """The items that each user of a block may be given."""

    @property
    def n_items(self) -> int:
        """The width of a block of scores."""

    @property
    def candidates(self) -> Rows | None:
        """Each user's candidates, if the request names any. Other items need no score."""

    @property
    def few_candidates(self) -> Codes | None:
        """The candidates as lists, if they are so few that they are best scored one by one."""

    def take(self, rows: Positions) -> "Choice":
        """The choice of some of the users."""

    def best(self, scores: Floats, n: int) -> Codes:
        """Each row's `n` best allowed items, then -1. Sets the other items' scores to -inf."""

    def best_listed(self, lists: Codes, scores: Floats, n: int) -> tuple[Codes, Floats]:
        """`best` among the items of ascending lists, and their scores."""


class Ranker(Part):
    """A part that orders items for a list."""

    def score_items(self, histories: Histories, users: UserStates) -> Floats:
        """A new array of these users against every item; higher is better."""
        raise NotImplementedError

    def rank(
        self, histories: Histories, users: UserStates, choice: Choice, n: int
    ) -> tuple[Codes, Floats]:
        """Each user's best items, padded with -1, and their scores."""
        scores = self.score_items(histories, users)
        items = choice.best(scores, n)
        return items, np.take_along_axis(scores, items, 1)

    def batch_size(self, n_items: int, n_scored: int) -> int:
        """How many users `rank` should get at once, if each needs a score for `n_scored` items."""
        return rows_at_a_time(n_items)

    def seen(self, histories: Histories) -> Rows:
        """The items that these users' lists leave out."""
        return histories.events

    def listing_seen(self) -> "Ranker":
        """This ranker, if need be changed so that it scores the `seen` items too."""
        return self

    def similarities(self, items: Codes, among: Codes | slice = slice(None)) -> Floats:
        """A new array of how alike these items are to those `among`, by default to all."""
        raise ValueError(f"this model cannot tell which items are similar; {_ADVICE}")

    def score_variants(self, histories: Histories, users: UserStates, items: Codes) -> Floats:
        """Comparable scores of `items` for one history, which comes first, and for parts of it."""
        return self.score_items(histories, users)[:, items]

    def item_vectors(self) -> Floats:
        """A row for each item, whose product with a user's vector approximates their scores."""
        raise ValueError(f"this model has no vectors; {_ADVICE}")

    def user_vectors(self, histories: Histories, users: UserStates) -> Floats:
        """A row for each history."""
        raise ValueError(f"this model has no vectors; {_ADVICE}")


def rows_at_a_time(width: int, least: int = 64) -> int:
    """About 4 MB of scores, but the `least` rows for a fast product if 64 MB can hold them."""
    return max(min(2**20 // width, 4096), min(least, 2**24 // width), 1)


def check_finite(scores: Floats, source: object) -> None:
    if not np.isfinite(scores).all():
        raise ValueError(f"{type(source).__name__} has diverged: a prediction is not finite")


def with_inputs(*roots: Part) -> list[Part]:
    """These parts and all that they are built on, once each, inputs first."""
    ordered: dict[Part, None] = {}

    def visit(part: Part) -> None:
        if part not in ordered:
            for inner in part.inputs():
                visit(inner)
            ordered[part] = None

    for root in roots:
        visit(root)
    return list(ordered)


def checked_table(part: Part, table: Table, batch: Batch, like: Table | None = None) -> Table:
    """What a part made of a batch, if it has a row for each and all the columns of `like`."""
    side = SIDE_NAMES[batch.side]
    method = f"{type(part).__name__}.encode_{side}s"
    if not (isinstance(table, Table) and table.has_rows(len(batch))):
        raise ValueError(f"{method} must return a Table with one row for each {side}")
    if like is not None and (stale := like.columns.keys() - table.columns.keys()):
        raise ValueError(f"cannot update these {side}s: {method} does not give {sorted(stale)}")
    return table


def _as_tuple(held: Part | tuple[Part, ...]) -> tuple[Part, ...]:
    return held if isinstance(held, tuple) else (held,)
