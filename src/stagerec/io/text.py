"""The text of a file, as UTF-8 with Unix line ends."""

import bz2
import codecs
import gzip
import logging
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO

import charset_normalizer

from ..core.checks import RowError
from ..core.runtime.limits import check_memory

MEMORY_PER_BYTE = 5  # the text, its cells and the ratings are held at once
_Stream = IO[bytes] | BufferedIOBase
_DAMAGE = (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
# Accented letters and quotes in UTF-8. In Windows-1252 they would be the likes of "Ã©".
_UTF8_SIGNS = re.compile(
    rb"[\xc2-\xc5][\x80-\xbf]|[\xe1-\xef][\x80-\xbf]{2}|([\xce-\xd9][\x80-\xbf]){2}|\xf0\x9f"
)


def read_text(path: Path, encoding: str | None) -> bytes:
    """The unpacked text of a file."""
    with path.open("rb") as file:
        try:
            data = _read_within_memory(_unpacked(file, path.suffix.lower()), path.stat().st_size)
        except _DAMAGE as error:
            raise ValueError(f"the file cannot be unpacked: {error}") from None
    text = _as_utf8(data, encoding).removeprefix(codecs.BOM_UTF8)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\xef" in text:  # files that were joined have a byte-order mark at each seam
        text = text.replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return text


def _unpacked(file: IO[bytes], suffix: str) -> _Stream:
    openers: dict[str, Callable[[IO[bytes]], _Stream]] = {
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zip": _only_member,
    }
    return openers[suffix](file) if suffix in openers else file


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not name.endswith("/")]
    # A Mac adds .DS_Store, and ._NAME for each file.
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        raise ValueError(f"the archive must hold one file, but holds {names[:10]}; unpack it")
    return archive.open(names[0])


def _read_within_memory(stream: _Stream, size: int) -> bytes:
    blocks: list[bytes] = []  # a plain file is one block, which joining does not copy
    while True:
        n_bytes = max(size, sum(map(len, blocks)))
        check_memory(MEMORY_PER_BYTE * n_bytes, f"reading {n_bytes / 1e6:,.0f} MB or more of text")
        if not (block := stream.read(max(size, 1 << 24))):
            return b"".join(blocks)
        blocks.append(block)


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    if encoding is None and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    try:
        if encoding is not None:
            return data.decode(encoding).encode()
        if b"\0" in data[:4]:
            raise ValueError("this is binary, or UTF-16 without a mark; give its encoding=")
        if not data.isascii():
            data.decode()
        return data
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    if encoding is not None:
        raise RowError(line, f"this is not {encoding} text; give another encoding=")
    if _UTF8_SIGNS.search(data):
        raise RowError(
            line, "this is not UTF-8, though other parts look so; mend it or give the encoding="
        )
    match = charset_normalizer.from_bytes(data, cp_isolation=["cp1252"]).best()
    if match is None:
        raise RowError(line, "this is not UTF-8, UTF-16 or Windows-1252 text; give its encoding=")
    logging.getLogger("stagerec").info("decoded the text as %s", match.encoding)
    return str(match).encode()
