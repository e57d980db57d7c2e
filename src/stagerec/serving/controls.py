"""Boosts, diversity, caps and floors: changes to a ranker's order that suit any kind of score.

An item's place in the ranker's order is its cost. A boost divides the cost, likeness to an item
already listed multiplies it, and the list takes the cheapest allowed item again and again. So the
first items of a list never depend on its length.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ..core.arrays import Array, Codes, Floats, Mask, Positions
from ..core.checks import check_counts
from ..core.parsing.numbers import as_numbers
from ..core.rows import ITEM, Rows
from ..core.schema import Schema
from .likeness import Likeness
from .request import ByItem, Request
from .state import ModelState

DIVERSITY_STRENGTH = 6.0  # at `diversity=1`, an item's nearest one costs exp(this) times as much
# The places of the ranker's order that are looked at first, and their growth if they fall short.
FIRST_DEPTH, DEPTH_PER_ITEM, DEEPENING = 64, 4, 8

# For some lists and a depth: their best items (then -1), the scores, and which may stay.
Pool = Callable[[Positions, int], tuple[Codes, Floats, Mask]]


@dataclass(frozen=True)
class Controls:
    boosts: Array | None  # for each item
    diversity: float
    likeness: Likeness | None
    categories: Codes | None  # (items, the most that one has), padded with 0
    max_per_category: int

    @classmethod
    def of(cls, state: ModelState, request: Request) -> Self:
        schema, ranker, diversity = state.schema, state.ranker, request.diversity
        categories, max_per_category = request.categories, request.max_per_category
        if not (isinstance(diversity, Real) and 0 <= diversity <= 1):
            raise ValueError(f"diversity must be a number from 0 to 1, got {diversity!r}")
        if diversity and ranker is None:
            raise ValueError("diversity needs a model that was fitted with lists=True")
        if (categories is None) != (max_per_category is None):
            raise ValueError("give both categories and max_per_category, or neither")
        if max_per_category is not None:
            check_counts(max_per_category=max_per_category)
        return cls(
            None if request.boosts is None else _boost_factors(schema, request.boosts),
            diversity,
            Likeness(ranker, state.item_counts) if ranker and diversity else None,
            None if categories is None else _category_table(schema, categories),
            max_per_category or 0,
        )

    @property
    def reorders(self) -> bool:
        return self.boosts is not None or self.likeness is not None

    @property
    def is_idle(self) -> bool:
        return not self.reorders and self.categories is None

    def lists(self, pool: Pool, rows: Positions, n: int, n_items: int) -> tuple[Codes, Floats]:
        """Each list's items, then -1, and their scores: 1 / cost if the order has changed."""
        items, scores = np.full((len(rows), n), -1, np.int32), np.zeros((len(rows), n), np.float32)
        pending, depth = np.arange(len(rows)), max(FIRST_DEPTH, DEPTH_PER_ITEM * n)
        while len(pending):
            ranked, own_scores, allowed = pool(rows[pending], min(depth, n_items))
            places, costs = self._choose(ranked, allowed, n)
            chosen = np.take_along_axis(ranked, places, 1)
            items[pending] = np.where(np.isfinite(costs), chosen, -1)
            scores[pending] = (
                1 / costs if self.reorders else np.take_along_axis(own_scores, places, 1)
            )
            # No item below this depth can cost less than this.
            bound = (depth + 1) / (1 if self.boosts is None else self.boosts.max())
            has_more = (ranked[:, -1] >= 0) & (depth < n_items)
            pending, depth = pending[has_more & (costs[:, -1] > bound)], depth * DEEPENING
        return items, scores

    def _choose(self, ranked: Codes, allowed: Mask, n: int) -> tuple[Positions, Array]:
        """The places in `ranked` that each list takes, and what they cost then."""
        lists = np.arange(len(ranked))
        costs = np.where(allowed & (ranked >= 0), np.arange(1.0, ranked.shape[1] + 1), np.inf)
        if self.boosts is not None:
            costs /= self.boosts[ranked]
        measure = None if self.likeness is None else self.likeness.to(ranked)
        likeness = np.zeros(ranked.shape, np.float32)  # to the nearest item that is listed
        n_categories = 0 if self.categories is None else self.categories.max()
        tallies = np.zeros((len(ranked), n_categories + 1), int)
        places, paid = np.zeros((len(ranked), n), np.intp), np.full((len(ranked), n), np.inf)
        for step in range(n):
            penalized = costs * np.exp(DIVERSITY_STRENGTH * self.diversity * likeness)
            places[:, step] = best = penalized.argmin(axis=1)
            paid[:, step] = penalized[lists, best]
            if step == n - 1 or np.isinf(paid[:, step]).all():
                break
            costs[lists, best] = np.inf
            taken = np.maximum(ranked[lists, best], 0)
            if measure is not None:
                likeness = np.maximum(likeness, measure(taken))
            if self.categories is not None:
                tallies[lists[:, None], self.categories[taken]] += 1
                tallies[:, 0] = 0  # the padding
                is_full = tallies >= self.max_per_category
                costs[is_full[lists[:, None, None], self.categories[ranked]].any(axis=2)] = np.inf
        return places, paid


def _by_item(schema: Schema, given: ByItem, what: str) -> tuple[Codes, pd.Series]:
    if isinstance(given, pd.Series):
        return schema.encode(ITEM, given.index), given
    if isinstance(given, Mapping):
        return schema.encode(ITEM, list(given)), pd.Series(list(given.values()), dtype=object)
    raise ValueError(f"{what} must be a dict or a series by item id, got {type(given).__name__}")


def _boost_factors(schema: Schema, boosts: ByItem) -> Array:
    codes, values = _by_item(schema, boosts, "boosts")
    given = as_numbers(values, "boost")
    if (given <= 0).any():
        raise ValueError(f"a boost must be above 0, got {given.min():g}; exclude the item instead")
    factors = np.ones(schema.shape[ITEM])
    factors[codes[codes > 0]] = given[codes > 0]
    return factors


def _category_table(schema: Schema, categories: ByItem) -> Codes:
    """An item has one category, a list of them, or several joined by a bar."""
    codes, values = _by_item(schema, categories, "categories")
    try:  # many items share a cell, which is then split only once
        positions, distinct = values.factorize(use_na_sentinel=False)
        cells = distinct.tolist()
    except TypeError:  # lists cannot be hashed
        positions, cells = np.arange(len(values)), values.tolist()
    split = pd.Series([x.split("|") if isinstance(x, str) else x for x in cells], dtype=object)
    names = split.explode().dropna()
    names = names[names != ""]
    numbers, known = names.factorize()
    by_cell = _marks(names.index.to_numpy(), numbers, (len(cells), len(known)))
    by_item = _marks(codes[codes > 0], positions[codes > 0], (schema.shape[ITEM], len(cells)))
    owned = Rows.from_matrix(by_item @ by_cell)
    items = owned.owners()
    table = np.zeros((len(owned), max(owned.counts.max(), 1)), np.int32)
    table[items, np.arange(len(items)) - owned.indptr[items]] = owned.indices + 1
    return table


def _marks(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
