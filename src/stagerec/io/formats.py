"""The table in a file of any format."""

from pathlib import Path

from .columnar import columnar_format, read_columnar
from .delimited import parse_delimited
from .header import Expected
from .json_records import JSON_NAME, JSON_START, parse_json
from .netflix import MOVIE_LINE, parse_netflix
from .prea import RELATION_LINE, parse_prea
from .table import FileTable, blaming
from .text import read_text
from .workbook import read_sheet


def read_table(path: Path, expected: Expected, encoding: str | None) -> FileTable:
    """The table in a file, or in a folder of Parquet files."""
    with blaming(path):
        if layout := columnar_format(path):
            return read_columnar(path, layout)
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return parse_delimited(read_sheet(path), expected)
        text = read_text(path, encoding)
        if MOVIE_LINE.match(text):
            return parse_netflix(text)
        if RELATION_LINE.match(text):
            return parse_prea(text)
        if JSON_START.match(text) or JSON_NAME.search(path.name):
            return parse_json(text, expected.is_named)
        return parse_delimited(text, expected)
