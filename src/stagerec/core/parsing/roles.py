"""Which columns of a table hold the users, the items and the rest.

Names decide. Cells are consulted only where two columns compete or a name has two meanings.
"""

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import ColumnLike
from ..checks import NoRatingsError
from .cells import as_cells, factorize
from .names import (
    Column,
    Names,
    chosen_columns,
    is_unnamed,
    plain,
    subject_ids,
    usual_columns,
    usual_tiers,
)
from .numbers import is_blank

Choices = Mapping[str, Column]  # the user's option for each role that the caller wants
LOG_ROLES = ("user", "item", "timestamp", "rating", "kind", "count", "weight")
_FEW_ROWS = 20  # in so few, any column may have a different value in each row


def find_roles(names: Names, columns: Sequence[ColumnLike], chosen: Choices) -> dict[str, int]:
    """The position of the column for each role in `chosen` that the table fills.

    Only the ids must be there, and the ratings unless the table is a log, which may have counts.
    """
    search = _Search(names, columns)
    for role, choice in chosen.items():
        if choice is not None and choice is not False:
            search.take(role, chosen_columns(names, choice), choice)
    unasked = [role for role, choice in chosen.items() if choice is None]
    for role in unasked:
        matches = search.usual(role)
        if len(matches) > 1 and role != "user" and "user" not in search.found:
            break  # the missing user is the first fault to name
        if matches:
            search.take(role, matches)
    search.require_ids()
    found, is_log = search.found, "count" in chosen
    if "weight" in unasked and "weight" in found and plain(names[found["weight"]]) == "weight":
        search.drop_if_attribute("weight")
        if "weight" in found and "count" in unasked and not found.keys() & {"count", "rating"}:
            found["count"] = found.pop("weight")  # as logs call their plays
    if "rating" in unasked and "rating" in found:
        search.check_rating_rivals()
        if is_log and plain(names[found["rating"]]) != "rating" and search.n_rows > _FEW_ROWS:
            search.drop_if_attribute("rating")
    if "rating" in chosen and "rating" not in found and not is_log:
        cause = f"found no rating column among {list(names)[:30]}; name it with rating="
        raise NoRatingsError.because(f"{cause} if there is one")
    return {role: found[role] for role in chosen if role in found}


def only_match(names: Names, role: str, matches: list[int], choice: Column = None) -> int:
    """The one column that matches a role; none or several are refused."""
    if len(matches) == 1:
        return matches[0]
    if matches:
        rivals = [names[k] for k in matches][:30]
        raise ValueError(f"cannot tell the {role} column among {rivals}; name it with {role}=")
    wanted = "" if choice is None else f" {choice!r}"
    message = f"found no {role} column{wanted} among {list(names)[:30]}; name it with {role}="
    if choice is None and len(names) > 2:
        message += ", or pass wide=True if each item has a column"
    raise ValueError(message)


def n_distinct(*columns: ColumnLike) -> int:
    """The number of different rows in these columns, taken together."""
    keys = np.zeros(1, np.int64)
    for column in columns:
        positions, distinct = factorize(as_cells(column, "cell"))
        keys = keys * (len(distinct) + 1) + positions
    return len(pd.unique(keys))


class _Search:
    """The roles found so far in one table."""

    def __init__(self, names: Names, columns: Sequence[ColumnLike]) -> None:
        self.names, self.columns = names, columns
        self.found: dict[str, int] = {}

    @property
    def free_names(self) -> Names:
        return ["" if k in self.found.values() else name for k, name in enumerate(self.names)]

    @cached_property
    def n_rows(self) -> int:
        return len(as_cells(self.columns[0], "cell"))

    def take(self, role: str, matches: list[int], choice: Column = None) -> None:
        k = only_match(self.names, role, matches, choice)
        if k in self.found.values():
            raise ValueError(f"the column {self.names[k]!r} cannot be the {role} too")
        self.found[role] = k

    def usual(self, role: str) -> list[int]:
        if role == "item":
            return self._items()
        matches = usual_columns(self.free_names, role)
        return [k for k in matches if role == "user" or not is_blank(self.columns[k])]

    def require_ids(self) -> None:
        left = [k for k, name in enumerate(self.free_names) if not is_unnamed(name)]
        if "user" not in self.found:  # whoever it is, if nothing else is left
            lone_id = "item" in self.found and len(left) == 1
            self.take("user", subject_ids(self.free_names) if lone_id else [])
        if "item" not in self.found:
            self.take("item", [])

    def check_rating_rivals(self) -> None:
        """An average of the item may have a better name than the user's own rating."""
        best = self.found["rating"]
        rivals = [k for tier in usual_tiers(self.free_names, "rating") for k in tier]
        if rivals and self._describes_item(best):
            varying = [k for k in rivals if not self._determines(self.found["item"], k)]
            only_match(self.names, "rating", [best, *varying])

    def drop_if_attribute(self, role: str) -> None:
        """Leave out a column that describes the item, as a product's weight does."""
        k = self.found[role]
        if self._describes_item(k) and self._count(k) > 1:
            message = "ignored the column %r, which is constant within each item; %s= takes it"
            logging.getLogger("stagerec").warning(message, self.names[k], role)
            del self.found[role]

    def _items(self) -> list[int]:
        """The columns that may hold the items: by name "item", a kind of item, any id, a title."""
        names = self.free_names
        item_ids, items, known_ids, titles = usual_tiers(names, "item")
        if item_ids or items:
            return item_ids or items
        others = [k for k in subject_ids(names) if k not in known_ids]
        if known_ids or titles or len(others) > 1:
            others = [k for k in others if not self._numbers_rows(k)]
        if len(known_ids) == 1:  # an artist is not the item if the table also has its songs
            others += [k for k in titles if plain(names[k]) not in ("name", "title")]
            return known_ids + [k for k in others if self._is_finer(k, known_ids[0])]
        if len(others) == 1 and not known_ids:  # a title competes unless it merely names an id
            owners = [*others, *(k for role, k in self.found.items() if role == "user")]
            return others + [k for k in titles if not any(self._determines(x, k) for x in owners)]
        return known_ids or others or titles

    def _count(self, *positions: int) -> int:
        return n_distinct(*(self.columns[k] for k in positions))

    def _determines(self, first: int, second: int) -> bool:
        """Whether rows that agree in the first column agree in the second."""
        return self._count(first, second) == self._count(first)

    def _is_finer(self, first: int, second: int) -> bool:
        return self._count(first) > self._count(second) and self._determines(first, second)

    def _numbers_rows(self, k: int) -> bool:
        """Whether a column is the key of the rows, such as a review's id."""
        return self._count(k) == self.n_rows > _FEW_ROWS

    def _describes_item(self, k: int) -> bool:
        item = self.found["item"]
        return self._determines(item, k) and self._count(item) < self.n_rows
