"""The Netflix Prize layout: a line ``MovieID:``, then lines ``CustomerID,Rating,Date``."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..core.checks import RowError
from .dialect import Dialect
from .fields import Body, tokenize
from .table import FileTable

MOVIE_LINE = re.compile(rb"\d{1,9}:\n")
# By the number of fields: the probe file, the qualifying file and the training files.
_NAMES = {1: ["user"], 2: ["user", "date"], 3: ["user", "rating", "date"]}


def netflix_files(folder: Path) -> list[Path]:
    """The training files in a folder, if that is what it is."""
    return sorted([*folder.glob("mv_*.txt*"), *folder.glob("combined_data_*.txt*")])


def parse_netflix(text: bytes) -> FileTable:
    """The table of one file."""
    first_row = re.search(rb"(?m)^\d+(,.*)?$", text)
    names = _NAMES[min(first_row[0].count(b",") + 1, 3) if first_row else 3]
    # Extra fields make each movie line a note, however few fields the rows have.
    text = text.replace(b":\n", b":,,,\n")
    columns, lines, notes = tokenize(Body(text), Dialect(",", False), len(names), "")
    for line, note in notes.items():
        if not re.fullmatch(r"\d{1,9}:,,,", note):
            raise RowError(line, f"expected a movie id and a colon, or {', '.join(names)}")
    movies = np.array([int(note.partition(":")[0]) for note in notes.values()])
    items = pa.chunked_array([movies[np.searchsorted(list(notes), lines) - 1]])
    return FileTable(["item", *names], [items, *columns], lambda row: f"line {lines[row]}")
