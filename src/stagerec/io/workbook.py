"""An xlsx workbook as delimited text."""

import csv
import io
import logging
import warnings
import zipfile
from pathlib import Path
from typing import IO

from ..core.runtime.limits import check_memory
from .text import MEMORY_PER_BYTE

Sheet = dict[int, dict[int, str]]  # the filled cells, by row and column from 0
_MAX_ROWS = 1 << 20  # of the format
_BYTES_PER_CELL = 20  # filled or not


def read_sheet(path: Path) -> bytes:
    """The fullest visible sheet, with a line for each row and tabs between the cells."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles
        try:
            sheets = _visible_sheets(file)
        except ImportError:
            raise ValueError("reading a workbook needs: pip install openpyxl") from None
        except MemoryError:
            raise
        except Exception as error:  # openpyxl passes on whatever a damaged file causes
            raise ValueError(f"the workbook cannot be read: {error}") from None
    if not any(sheets.values()):
        raise ValueError("no visible sheet has any cells")
    name = max(sheets, key=lambda name: sum(map(len, sheets[name].values())))
    logging.getLogger("stagerec").info("took the sheet %r", name)
    return _as_text(sheets[name])


def _visible_sheets(file: IO[bytes]) -> dict[str, Sheet]:
    from openpyxl import load_workbook

    unpacked_size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
    check_memory(MEMORY_PER_BYTE * unpacked_size, "unpacking it")
    sheets: dict[str, Sheet] = {}
    for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state != "visible":
            continue
        sheet.reset_dimensions()  # else one stray cell pads every row out to its column
        rows = sheets[sheet.title] = {}
        for number, row in zip(range(_MAX_ROWS), sheet.iter_rows(), strict=False):
            texts = (_text(cell.value, cell.data_type) for cell in row)
            if filled := {k: text for k, text in enumerate(texts) if text}:
                rows[number] = filled
    return sheets


def _text(value: object, data_type: str) -> str:
    if value is None:
        return ""
    if data_type == "e" and value == "#N/A":
        return "#N/A!"  # a failed look-up, where the text #N/A would be a gap
    if isinstance(value, int | float) and abs(value) >= 2**53:
        return f"{value:.16E}"  # digits were lost, which shows if this is an id
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def _as_text(sheet: Sheet) -> bytes:
    used = {k for row in sheet.values() for k in row}
    # Empty columns keep their positions, unless they only lead to a far stray cell.
    columns = sorted(used.union(range(min(max(used), 2 * len(used)))))
    check_memory(_BYTES_PER_CELL * len(columns) * len(sheet), "the sheet")
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for number in range(max(sheet) + 1):
        writer.writerow([sheet[number].get(k, "") for k in columns] if number in sheet else [])
    return text.getvalue().replace("\r\n", "\n").replace("\r", " ").encode()
