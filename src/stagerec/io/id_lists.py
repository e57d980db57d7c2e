"""A file of ids."""

import re
from itertools import dropwhile
from pathlib import Path

from ..core.parsing.names import surely_heads_ids
from .columnar import columnar_format
from .readers import read_features
from .table import blaming
from .text import read_text

_NOTES = ("# ", "```")  # an id may start with a bare #


def read_id_list(path: Path, encoding: str | None = None) -> list[object]:
    """Ids one to a line below any header, or all on one line, or else the id column of a table."""
    if columnar_format(path) or path.suffix.lower().startswith((".xls", ".json")):
        return list(read_features(path, encoding=encoding).index)
    with blaming(path):
        lines = [line.strip() for line in read_text(path, encoding).decode().split("\n")]
    lines = [line for line in lines if line and not line.startswith(_NOTES)]
    ids = [line.strip('"') for line in lines]
    below_titles = list(dropwhile(lambda line: " " in line or line.startswith("sep="), ids))
    for first, *others in filter(None, (ids, below_titles)):
        if _is_header(first, others):
            return list(others)
    if len(lines) == 1:
        return [cell.strip('"') for cell in re.split(r"[,;\s]+", lines[0]) if cell]
    if lines and _has_columns(lines[0]):
        return list(read_features(path, encoding=encoding).index)
    return list(ids)


def _is_header(first: str, others: list[str]) -> bool:
    """An id may look like a name, as in "id-7". It then has a digit, or starts as the next does."""
    if _has_columns(first) or re.search(r"\d", first) or not surely_heads_ids(first):
        return False
    starts_as_next = not others or first[:3] == others[0][:3]
    return not (starts_as_next and re.match(r"(?i)id[\W_]", first))


def _has_columns(line: str) -> bool:
    return bool(re.search(r"[,;|\t]", line))
