"""Which columns of a file hold the users, items, ratings and times."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..core.columns import Column, find_columns
from .table import Table


def find_roles(table: Table, chosen: dict[str, Column]) -> dict[str, int]:
    """The column for each role that the table fills."""
    names = table.names_or_positions
    found = find_columns(names, chosen if table.names else _by_position(table, chosen))
    if "timestamp" in found and table.is_blank(found["timestamp"]):
        del found["timestamp"]
    found = {role: found[role] for role in chosen if role in found}
    logging.getLogger("stagerec").info(
        "took the columns %s", {role: names[k] for role, k in found.items()}
    )
    return found


def convert_roles(
    table: Table, found: dict[str, int], dayfirst: bool | None, in_log: bool = False
) -> dict[str, Any]:
    converters: dict[str, Any] = {
        "user": table.ids,
        "item": table.ids,
        "kind": table.ids,
        "timestamp": lambda k: table.timestamps(k, dayfirst, in_log),
    }
    with ThreadPoolExecutor() as pool:  # Arrow releases the GIL
        columns = pool.map(lambda role: converters.get(role, table.numbers)(found[role]), found)
        return dict(zip(found, columns, strict=True))


def _by_position(table: Table, chosen: dict[str, Column]) -> dict[str, Column]:
    """The choices for a table without a header: the columns left over, in the usual order."""
    taken = set(map(str, chosen.values()))
    free = [k for k in range(len(table.columns)) if str(k) not in taken and not table.is_blank(k)]
    placed = dict(zip([x for x in ("user", "item") if chosen[x] is None], free, strict=False))
    rest = free[len(placed) :]
    times = [k for k in rest if table.holds_times(k)]
    if times and chosen["timestamp"] is None:
        placed["timestamp"] = times[0]
    others = [k for k in rest if k not in times]
    named = any(chosen.get(role) is not None for role in ("kind", "count"))
    if others and chosen.get("rating", False) is None and not named:
        if others[0] + 1 in others and chosen["timestamp"] is not False:
            raise ValueError(
                f"cannot tell the {len(table.columns)} columns apart without a header; "
                "give their positions from 0 with user=, item= and rating="
            )
        if not table.holds_words(others[0]):
            placed["rating"] = others[0]
        elif "kind" in chosen:
            placed["kind"] = others[0]
    return chosen | placed
