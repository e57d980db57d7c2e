"""The bytes of a model file: a preamble, JSON, raw arrays and a checksum."""

import contextlib
import errno
import hashlib
import json
import math
import os
import secrets
import shutil
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Array
from ..core.registry import UnknownClassError

VERSION = 2
DTYPES = frozenset(
    ["bool", "float16", "float32", "float64"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)
_MAGIC = b"STAGEREC"
_PREAMBLE = struct.Struct("<8sQQ")  # magic, version, bytes of JSON
_ALIGNMENT = 64
_DIGEST_SIZE = hashlib.sha256().digest_size

FilePath = str | os.PathLike[str]
Json = Any  # what a file holds can be anything until it has been checked
Section = bytes | memoryview


class Contents(NamedTuple):
    version: int
    header: dict[str, Json]
    arrays: list[Array]


def write_container(header: dict[str, Json], arrays: list[Array], path: FilePath) -> None:
    """After any failure, `path` is as it was."""
    layouts = [
        {"dtype": a.dtype.name, "shape": a.shape, "order": "F" if a.flags.fnc else "C"}
        for a in arrays
    ]
    text = json.dumps(header | {"arrays": layouts}, separators=(",", ":")).encode()
    _replace(path, _with_digest(_sections(text, arrays)))


def read_container(path: FilePath, mmap: bool | None = None) -> Contents:
    """What `write_container` stored, in this format or an older one."""
    content, version, header_size = _verified(path)
    header_end = _PREAMBLE.size + header_size
    with blaming_contents(path):
        header = json.loads(content[_PREAMBLE.size : header_end].tobytes())
        if not (header.get("mapped") if mmap is None else mmap):
            content = content.copy()
        return Contents(version, header, list(_arrays(header["arrays"], content, header_end)))


@contextlib.contextmanager
def blaming_contents(path: FilePath) -> Iterator[None]:
    """Turn whatever a file's contents cause into a ValueError that names the file."""
    try:
        yield
    except UnknownClassError as error:
        raise ValueError(f"{path} {error}") from None
    except Exception as error:  # contents of the wrong types can fail a check in any way
        raise ValueError(f"{path} is not a valid model file: {error}") from error


def _sections(header: bytes, arrays: list[Array]) -> Iterator[Section]:
    yield _PREAMBLE.pack(_MAGIC, VERSION, len(header)) + header
    position = _PREAMBLE.size + len(header)
    for array in arrays:
        padding = -position % _ALIGNMENT
        yield bytes(padding)
        yield array.ravel("A").astype(array.dtype.newbyteorder("<"), copy=False).data
        position += padding + array.nbytes


def _with_digest(sections: Iterable[Section]) -> Iterator[Section]:
    digest = hashlib.sha256()
    for section in sections:
        digest.update(section)
        yield section
    yield digest.digest()


def _replace(path: FilePath, sections: Iterable[Section]) -> None:
    """Write a draft beside the file, flush it to disk, and only then give it the file's name."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot save to {path}: it is a folder or a device")
    # Renaming asks only the folder's permission, and the superuser may write anywhere.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "the file is read-only", os.fspath(path))
    draft = target.with_name(f".stagerec-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                _copy_access(target, draft)
            file.writelines(sections)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # not every system can flush a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _copy_access(target: Path, draft: Path) -> None:
    """Give the draft the file's group, owner and mode, as far as this user may."""
    if hasattr(os, "chown"):
        old = target.stat()
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(draft, owner, group)
    shutil.copymode(target, draft)


def _verified(path: FilePath) -> tuple[NDArray[np.uint8], int, int]:
    """The bytes before the checksum, the format's version, and the size of the JSON."""
    with open(os.path.expanduser(path), "rb") as file:
        preamble = file.read(_PREAMBLE.size)
        if not preamble.startswith(_MAGIC):
            raise ValueError(f"{path} is not a stagerec model file")
        _, version, header_size = _PREAMBLE.unpack(preamble.ljust(_PREAMBLE.size, b"\0"))
        if version > VERSION:
            raise ValueError(
                f"{path} has format version {version}, and this stagerec reads up to {VERSION}: "
                "upgrade stagerec"
            )
        file.seek(0)
        whole = np.asarray(np.memmap(file, mode="r"))
    content, digest = whole[:-_DIGEST_SIZE], whole[-_DIGEST_SIZE:].tobytes()
    if hashlib.sha256(content.data).digest() != digest:
        raise ValueError(f"{path} is truncated or altered: its checksum does not match")
    return content, version, header_size


def _arrays(
    layouts: list[dict[str, Json]], content: NDArray[np.uint8], position: int
) -> Iterator[Array]:
    """Views of the file's bytes, one after another, so that no array can outgrow the file."""
    for layout in layouts:
        shape = layout["shape"]
        # An empty array takes no bytes, yet its other sides could size an allocation.
        if layout["dtype"] not in DTYPES or not all(0 <= side <= len(content) for side in shape):
            raise ValueError("an array has an impossible type or shape")
        dtype = np.dtype(layout["dtype"])
        start = position + -position % _ALIGNMENT
        position = start + math.prod(shape) * dtype.itemsize
        cells = content[start:position].view(dtype.newbyteorder("<")).astype(dtype, copy=False)
        yield cells.reshape(shape, order=layout["order"])
    if position != len(content):
        raise ValueError("the arrays do not fill the file")
