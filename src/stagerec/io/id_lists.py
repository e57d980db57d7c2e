"""A file of ids."""

import re
from pathlib import Path

from ..core.names import surely_heads_ids
from .columnar import columnar_format
from .readers import read_features
from .table import blaming
from .text import read_text


def read_id_list(path: Path, encoding: str | None = None) -> list[object]:
    """Ids one to a line below any header, or all on one line, or else the id column of a table."""
    if not (columnar_format(path) or path.suffix.lower().startswith((".xls", ".json"))):
        with blaming(path):
            lines = [line.strip() for line in read_text(path, encoding).decode().split("\n")]
        lines = [line for line in lines if line]
        if len(lines) == 1:
            return [cell.strip('"') for cell in re.split(r"[,;\s]+", lines[0]) if cell]
        if not lines or not re.search(r"[,;|\t]", lines[0]):
            ids: list[object] = [line.strip('"') for line in lines]
            return ids[1:] if ids and surely_heads_ids(str(ids[0])) else ids
    return list(read_features(path, encoding=encoding).index)
