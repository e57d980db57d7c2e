"""The text of a file, as UTF-8 with Unix line ends."""

import bz2
import codecs
import gzip
import logging
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import pandas as pd

from ..core.checks import check_memory

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits is taken
_MEMORY_PER_BYTE = 5  # the text, its cells and the ratings are held at once
_DAMAGE = (EOFError, KeyError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


def read_text(path: Path, encoding: str | None) -> bytes:
    """The unpacked text of a file, or the largest sheet of a workbook as CSV."""
    with path.open("rb") as file:
        try:
            if path.suffix.lower() == ".xlsx":
                return _sheet_as_csv(file)
            data = _read_within_memory(_unpacked(file, path.suffix.lower()), path.stat().st_size)
        except (OSError, *_DAMAGE) as error:
            raise ValueError(f"the file cannot be unpacked: {error}") from None
    text = _as_utf8(data, encoding).removeprefix(codecs.BOM_UTF8)
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _sheet_as_csv(file: IO[bytes]) -> bytes:
    try:
        sheets = pd.read_excel(
            file, None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except ImportError:
        raise ValueError("reading a workbook needs: pip install openpyxl") from None
    name, sheet = max(sheets.items(), key=lambda entry: entry[1].size)
    logging.getLogger("stagerec").info("took the sheet %r", name)
    return sheet.to_csv(sep="\t", header=False, index=False, lineterminator="\n").encode()


def _unpacked(file: IO[bytes], suffix: str) -> Any:
    if suffix != ".zip":
        opener: Any = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}.get(suffix)
        return opener(file) if opener else file
    archive = zipfile.ZipFile(file)
    names = [x for x in archive.namelist() if not x.endswith("/") and not x.startswith("__MACOSX")]
    if len(names) != 1:
        raise ValueError(f"the archive must hold one file, but holds {names[:10]}; unpack it")
    return archive.open(names[0])


def _read_within_memory(stream: IO[bytes], size: int) -> bytes:
    blocks: list[bytes] = []  # a plain file is one block, which joining does not copy
    while True:
        check_memory(_MEMORY_PER_BYTE * max(size, sum(map(len, blocks))), "reading even part of it")
        if not (block := stream.read(max(size, 1 << 24))):
            return b"".join(blocks)
        blocks.append(block)


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    if encoding is not None:
        try:
            return data.decode(encoding).encode()
        except LookupError:
            raise ValueError(f"unknown encoding {encoding!r}") from None
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    )
    if not matches:
        raise ValueError("this is not UTF-8, UTF-16 or Windows-1252 text; give its encoding=")
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding))
    if match.encoding == "utf_8":
        return data
    logging.getLogger("stagerec").info("decoded the text as %s", match.encoding)
    return str(match).encode()
