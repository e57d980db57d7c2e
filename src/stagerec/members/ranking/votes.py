"""A member's scores of all items for a batch of users, which are computed only where asked.

Each user's scores have a set Euclidean length, so that the votes of several members can be added.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._kernels import links
from ...core.arrays import Codes, Floats, Positions, as_floats
from ...core.lists import values_at
from ...core.rows import Rows
from ..shared.linalg import gram
from .products import lengths, list_products, parts_of

Items = Codes | slice  # the same ones for every user
EVERY_ITEM = slice(None)


class Votes:
    def add_to(self, out: Floats, items: Items) -> None:
        """Add the scores of these items to `out`, which has a column for each."""
        raise NotImplementedError

    def at(self, lists: Codes) -> Floats:
        """Each user's scores of a list of their own."""
        raise NotImplementedError


@dataclass(frozen=True)
class SharedVotes(Votes):
    """The same for every user."""

    scores: Floats
    scale: float

    def add_to(self, out: Floats, items: Items) -> None:
        out += self.scores[items] * np.float32(self.scale)

    def at(self, lists: Codes) -> Floats:
        return self.scores[lists] * np.float32(self.scale)


@dataclass(frozen=True)
class SparseVotes(Votes):
    """For a few items of each user's own. The columns of `rows` may be in any order."""

    rows: Rows

    @classmethod
    def of(cls, rows: Rows, length: float) -> "SparseVotes":
        scales = as_floats(length / (np.sqrt(rows.sums(rows.values**2)) + 1e-15))
        return cls(rows.with_values(rows.values * np.repeat(scales, rows.counts)))

    def add_to(self, out: Floats, items: Items) -> None:
        if isinstance(items, slice):
            links.add_product(*parts_of(Rows.identity(len(out))), *parts_of(self.rows), out)
        else:
            out += self.at(np.tile(items, (len(out), 1)))

    def at(self, lists: Codes) -> Floats:
        return values_at(self.rows, self.rows.values, lists)


@dataclass(frozen=True)
class ProductVotes(Votes):
    """`states @ vectors.T`."""

    states: Floats
    vectors: "ItemVectors"

    def add_to(self, out: Floats, items: Items) -> None:
        out += self.states @ self.vectors.of(items).T

    def at(self, lists: Codes) -> Floats:
        return as_floats(list_products([self.states], self.vectors.table, lists)[0])


@dataclass
class ItemVectors:
    """A vector for each item. A part keeps this, so that a request need not pass over them all."""

    table: Floats
    _largest: tuple[Codes, Floats] | None = None

    @cached_property
    def _moments(self) -> Floats:
        return as_floats(gram(self.table))

    def of(self, items: Items) -> Floats:
        """The rows of these items. Those of the largest set so far, the head, are kept."""
        if isinstance(items, slice):
            return self.table[items]
        if (kept := self._largest) is not None and kept[0] is items:
            return kept[1]
        rows = self.table[items]
        if kept is None or len(items) >= len(kept[0]):
            self._largest = items, rows
        return rows

    def votes(self, states: Floats, length: float) -> ProductVotes:
        # |V s|^2 = s' (V'V) s, which needs no pass over the items.
        squares = np.einsum("ij,ij->i", states @ self._moments, states)
        scales = length / (np.sqrt(np.maximum(squares, 0)) + np.float32(1e-15))
        return ProductVotes(as_floats(states * scales[:, None]), self)


class ComputedVotes(Votes):
    """Scores whose length has no closed form, and is measured on the `head`."""

    def __init__(self, head: Items, of_head: Floats, length: float) -> None:
        self.head, self.of_head = head, of_head
        self.scales = (length / lengths(of_head))[:, None]
        self.of_head *= self.scales

    def of_items(self, items: Items) -> Floats:
        raise NotImplementedError

    def of_lists(self, lists: Codes) -> Floats:
        raise NotImplementedError

    def add_to(self, out: Floats, items: Items) -> None:
        out += self.of_head if items is self.head else self.of_items(items) * self.scales

    def at(self, lists: Codes) -> Floats:
        return as_floats(self.of_lists(lists) * self.scales)


class TableVotes(ComputedVotes):
    """Scores that have been computed for every item."""

    def __init__(self, scores: Floats, head: Items, length: float) -> None:
        self.scores = scores
        super().__init__(head, self.of_items(head).copy(), length)

    def of_items(self, items: Items) -> Floats:
        return self.scores[:, items]

    def of_lists(self, lists: Codes) -> Floats:
        return np.take_along_axis(self.scores, lists, 1)


def cells_among(rows: Rows, items: Items) -> tuple[Codes, Positions]:
    """Where the entries of `rows` lie in a table with a column for each of ascending `items`."""
    if isinstance(items, slice):
        return rows.owners(), rows.indices
    places = np.searchsorted(items, rows.indices)
    found = np.append(items, np.int32(-1))[places] == rows.indices
    return rows.owners()[found], places[found]


def totals(votes: list[Votes], n_users: int, n_items: int, items: Items = EVERY_ITEM) -> Floats:
    """The sum of the votes for these items, of which there are `n_items`."""
    out = np.zeros((n_users, n_items), np.float32)
    for some in votes:
        some.add_to(out, items)
    return out


def totals_at(votes: list[Votes], lists: Codes) -> Floats:
    return sum((some.at(lists) for some in votes), np.zeros(lists.shape, np.float32))
