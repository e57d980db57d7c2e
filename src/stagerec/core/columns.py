"""Finding the columns of a table by their usual names."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, Protocol

import pandas as pd

from .checks import NoRatingsError

Column = str | int | None  # a name, a position from 0, None for the usual names, False for none


class ArrowFrame(Protocol):
    """A table that Arrow can take, such as a polars frame."""

    def __arrow_c_stream__(self) -> object: ...


Frame = pd.DataFrame | ArrowFrame

_ID = "(id|ids|idx|key|no|nr|number|code)"
_USER = "user|customer|cust|member|reviewer|rater|person|visitor|viewer|client|account|reader"
_ITEM = "item|movie|film|product|book|song|track|artist|anime|game|business|article|recipe|joke"
_ACTION = "event|action|interaction|order|invoice|purchase|transaction|click|view|visit|play"
# For each role, patterns from the most to the least telling.
_USUAL_NAMES = {
    "user": [f"user{_ID}|uid", "users?", f"({_USER}){_ID}", f"({_USER})(name)?|u"],
    "item": [
        f"item{_ID}|iid",
        "items?",
        f"({_ITEM}){_ID}|isbn(10|13)?|asin|sku",
        f"({_ITEM})?(name|title)|{_ITEM}|i",
    ],
    "rating": ["ratings?", f"({_ITEM}|user|star|review)ratings?|stars?|overall", "score|value|r"],
    "timestamp": [
        "timestamp(ms|s)?|ts|unix(review)?time",
        "datetime|(rated|created|reviewed)(at|on)|(rating|review)(date|time)|daterated|date",
        f"({_ACTION})(date|time|datetime|timestamp|ts)|(purchas|order|play|view|click|watch)ed(at|on)",
        "time",
    ],
    "kind": ["(event|action|interaction|behaviou?r|activity)(type|kind|name)?", "kind"],
    "count": [
        "counts?|quantity|qty|(play|listen|click|view|purchase|visit)counts?|plays",
        "(n|num)?(plays|listens|clicks|views|purchases|visits)|freq(uency)?",
    ],
    "weight": ["(sample)?weights?"],
    "id": ["id"],
}


def _plain(name: Hashable) -> str:
    return re.sub(r"[\W_]", "", str(name)).casefold()


def usual_columns(names: Sequence[Hashable], role: str) -> list[int]:
    """The positions of the names that best suggest this role."""
    for pattern in _USUAL_NAMES[role]:
        if found := [k for k, name in enumerate(names) if re.fullmatch(pattern, _plain(name))]:
            return found
    return []


def id_columns(names: Sequence[Hashable]) -> list[int]:
    """The positions of the columns that may hold the ids of a feature table."""
    found = {k for role in ("id", "user", "item") for k in usual_columns(names, role)}
    return sorted(k for k in found if _plain(names[k]) not in ("name", "title"))


def find_columns(names: Sequence[Hashable], chosen: dict[str, Any]) -> dict[str, int]:
    """The position of each role's column.

    Only the ids must be there, and the ratings unless the table is a log, which has counts.
    """
    is_log = "count" in chosen
    found: dict[str, int] = {}
    for role, choice in sorted(chosen.items(), key=lambda entry: entry[1] is None):
        if choice is None:
            free = ["" if k in found.values() else name for k, name in enumerate(names)]
            matches = usual_columns(free, role)
        else:
            matches = [] if choice is False else chosen_columns(names, choice)
        if not matches and role not in ("user", "item", "id") and not _is_named(choice):
            continue
        if len(matches) != 1 or matches[0] in found.values():
            problem = "cannot tell the" if matches else "found no"
            wanted = "" if choice is None else f" {choice!r}"
            raise ValueError(
                f"{problem} {role} column{wanted} among {list(names)[:30]}; name it with {role}="
            )
        found[role] = matches[0]
    if "rating" in chosen and "rating" not in found and not is_log:
        cause = f"found no rating column among {list(names)[:30]}; name it with rating="
        raise NoRatingsError.because(cause + " if there is one")
    # Logs call their plays or their strength "weight".
    open_count = is_log and chosen["count"] is None and not found.keys() & {"count", "rating"}
    unasked_weight = "weight" in found and chosen["weight"] is None
    if open_count and unasked_weight and _plain(names[found["weight"]]).startswith("weight"):
        found["count"] = found.pop("weight")
    return found


def _is_named(choice: Column) -> bool:
    return choice is not None and choice is not False


def chosen_columns(names: Sequence[Hashable], choice: Any) -> list[int]:
    """The positions that a name, spelled exactly or loosely, or a position stands for."""
    return (
        [k for k, name in enumerate(names) if name == choice]
        or [k for k, name in enumerate(names) if _plain(name) == _plain(choice)]
        or [k for k in range(len(names)) if str(k) == str(choice)]
    )


def is_frame(table: object) -> bool:
    """Whether this is a pandas or polars data frame."""
    return isinstance(table, pd.DataFrame) or hasattr(table, "get_columns")


def frame_columns(frame: Any, **chosen: Any) -> dict[str, Any]:
    """The column of a pandas or polars frame for each role; see `find_columns`."""
    if not is_frame(frame):
        raise ValueError(f"expected a pandas or polars data frame, got {type(frame).__name__}")
    if isinstance(frame, pd.DataFrame) and any(frame.index.names):
        frame = frame.reset_index([n for n in frame.index.names if n and n not in frame.columns])
    names = list(frame.columns)
    return {role: frame[names[k]] for role, k in find_columns(names, chosen).items()}
