"""Writing a frame of results to stdout."""

from __future__ import annotations

import json
import logging
import sys
from argparse import ArgumentParser
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = r"^(?!-[0-9]+(?:\.[0-9]+)?$)(?=\s*[-=+@]|[\t\r])"  # but not a negative number
_ROWS_AT_ONCE = 1 << 16


def add_format_option(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--format",
        choices=["csv", "raw-csv", "json", "table"],
        default=default,
        help="csv puts ' before an id that a spreadsheet would run as a formula, and raw-csv "
        f"does not (default: {default})",
    )


def write(frame: pd.DataFrame, style: str) -> None:
    if style == "table":
        print(frame.to_string(index=False, float_format="{:.4f}".format, na_rep=""))
    elif style == "json":
        _write_json(frame)
    else:
        frame = _defused(frame) if style == "csv" else frame
        frame.to_csv(sys.stdout, index=False, lineterminator="\n")


def _write_json(frame: pd.DataFrame) -> None:
    """A list of records. pandas' own writer would round numbers."""
    sys.stdout.write("[")
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        rows = frame.iloc[start : start + _ROWS_AT_ONCE]
        records = rows.astype(object).where(rows.notna(), None).to_dict("records")
        sys.stdout.write(", " * bool(start) + json.dumps(records, ensure_ascii=False)[1:-1])
    print("]")


def _defused(frame: pd.DataFrame) -> pd.DataFrame:
    texts = frame.select_dtypes(exclude=["number", "bool"]).astype(str).astype(object)
    marked = texts.apply(lambda column: column.str.replace(_FORMULA, "'", regex=True))
    if not marked.equals(texts):
        logging.getLogger("stagerec").info(
            "put ' before ids that look like formulas; --format raw-csv leaves them as they are"
        )
    return frame.assign(**{str(name): cells for name, cells in marked.items()})
