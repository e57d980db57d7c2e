"""Writing a frame of results to stdout."""

from __future__ import annotations

import csv
import json
import logging
import re
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"(?!-[0-9]+(?:\.[0-9]+)?\Z)(\s*[-=+@]|[\t\r])")  # not a negative number
_LAYOUT = "\t\n\r"
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")
_ROWS_AT_ONCE = 1 << 16


def add_format_option(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--format",
        choices=["csv", "raw-csv", "json", "table"],
        default=default,
        help="csv puts ' before an id that a spreadsheet would run as a formula and spells "
        f"out control characters; raw-csv does neither (default: {default})",
    )


def printable(text: str, keep: str = "") -> str:
    """The text with the characters that would control a terminal spelled out, but for `keep`."""
    return _CONTROLS.sub(lambda c: c[0] if c[0] in keep else f"\\u{ord(c[0]):04x}", text)


def write(frame: pd.DataFrame, style: str) -> None:
    if style == "json":
        _write_json(frame)
        return
    if style == "csv":
        frame = _defused(frame)
    if style == "table" or sys.stdout.isatty():
        frame = _rewritten(frame, printable)
    if style == "table":
        _write_table(frame)
    else:
        # Python's writer quotes a carriage return only if lines end with one.
        has_return = any("\r" in text for name in frame for text in _texts(frame[name]))
        quoting: Final = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
        frame.to_csv(sys.stdout, index=False, lineterminator="\n", quoting=quoting)


def _write_table(frame: pd.DataFrame) -> None:
    """pandas aligns everything to the right, so texts and their headings are padded first."""
    for name in list(frame):
        if _texts(frame[name]):
            cells = frame[name].astype(object).fillna("").map(str)
            width = max(len(str(name)), cells.str.len().max())
            frame = frame.assign(**{str(name): cells.str.ljust(width)})
            frame = frame.rename(columns={name: str(name).ljust(width)})
    lines = frame.to_string(index=False, float_format="{:.4f}".format, na_rep="").split("\n")
    print("\n".join(line.rstrip() for line in lines))


def _write_json(frame: pd.DataFrame) -> None:
    """A list of records. pandas' own writer would round numbers."""
    sys.stdout.write("[")
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        rows = frame.iloc[start : start + _ROWS_AT_ONCE]
        records = rows.astype(object).where(rows.notna(), None).to_dict("records")
        text = json.dumps(records, ensure_ascii=False, default=str)[1:-1]
        sys.stdout.write((", " if start else "") + printable(text))  # which is JSON's own escape
    print("]")


def _defused(frame: pd.DataFrame) -> pd.DataFrame:
    def defuse(text: str) -> str:
        text = printable(text, keep=_LAYOUT)
        return f"'{text}" if _FORMULA.match(text) else text

    defused = _rewritten(frame, defuse)
    if defused is not frame:
        logging.getLogger("stagerec").info(
            "changed ids that look like formulas or hold control characters; "
            "--format raw-csv leaves them as they are"
        )
    return defused


def _rewritten(frame: pd.DataFrame, rewrite: Callable[[str], str]) -> pd.DataFrame:
    """The frame with its odd texts rewritten, or the frame itself if that changes nothing."""
    for name in frame.columns:
        odd = (x for x in _texts(frame[name]) if not (x[:1].isalnum() and x.isprintable()))
        changes = {text: new for text in odd if (new := rewrite(text)) != text}
        if changes:
            frame = frame.assign(**{name: [changes.get(cell, cell) for cell in frame[name]]})
    return frame


def _texts(column: pd.Series) -> list[str]:
    distinct = column.unique().tolist() if column.dtype.kind == "O" else []
    return [cell for cell in distinct if isinstance(cell, str)]
