"""The sparse ARFF layout of the PREA toolkit."""

import re

import pyarrow as pa

from ..core.checks import RowError
from .table import FileTable

RELATION_LINE = re.compile(rb"(?i)(?:%.*\n|\s)*+@relation\s")
_ATTRIBUTE_TYPE = re.compile(
    r"""(?im)^[ \t]*@attribute\s+(?:'(?:[^'\\\n]|\\.)*'|"[^"\n]*"|[^\s{]+)\s*(\w+|\{)"""
)
_ROW = re.compile(r"\{\s*0\s+[^\s,]+\s*(,\s*\d+\s+[^\s,][^,]*)*\}")


def parse_prea(text: bytes) -> FileTable:
    """Each row is a user: attribute 0 is the id, then comes a rating for each item, from 1.

    Attributes of text or dates follow in the same order, and hold the times.
    """
    attributes, *data = re.split(r"(?im)^[ \t]*@data\b", text.decode(), maxsplit=1)
    types = [kind.lower() for kind in _ATTRIBUTE_TYPE.findall(attributes)]
    n_items = sum(kind not in ("string", "date") for kind in types[1:])
    rows = []
    for line, row in enumerate("".join(data).split("\n"), attributes.count("\n") + 1):
        if not (row := re.sub(r"(?:^|(?<=\}))\s*%.*", "", row).strip()):  # % starts a comment
            continue
        if not _ROW.fullmatch(row):
            raise RowError(line, "expected a sparse ARFF row like {0 user, item rating, ...}")
        entries = (entry.split(maxsplit=1) for entry in row[1:-1].split(","))
        cells = {int(attribute): value.strip(" '\"") for attribute, value in entries}
        if max(cells) > min(2 * n_items, len(types) - 1):
            raise RowError(line, f"attribute {max(cells)} is neither a rating nor a date")
        rated = (item for item in cells if 0 < item <= n_items)
        rows += [(line, cells[0], k, cells[k], cells.get(k + n_items, "")) for k in rated]
    if not rows:
        raise ValueError("the table has no rows")
    lines, *columns = zip(*rows, strict=True)
    names = ["user", "item", "rating", "timestamp"][: 4 if any(columns[3]) else 3]
    arrays = [pa.chunked_array([column]) for column in columns[: len(names)]]
    return FileTable(names, arrays, lambda row: f"line {lines[row]}")
