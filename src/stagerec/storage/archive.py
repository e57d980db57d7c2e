"""The model file: a preamble, JSON, raw arrays and a checksum. See docs/model-files.md."""

import contextlib
import hashlib
import json
import math
import os
import secrets
import shutil
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.storable import Storable
from .graph import DTYPES, UnknownClassError, flatten, rebuild

VERSION = 1
_MAGIC = b"STAGEREC"
_PREAMBLE = struct.Struct("<8sQQ")  # magic, version, bytes of JSON
_ALIGNMENT = 64
_DIGEST_SIZE = hashlib.sha256().digest_size

FilePath = str | os.PathLike[str]


def write_archive(root: Storable, path: FilePath) -> None:
    """Store `root` and all that it refers to. After any failure, `path` is as it was."""
    objects, arrays = flatten(root)
    layouts = [
        {"dtype": a.dtype.name, "shape": a.shape, "order": "F" if np.isfortran(a) else "C"}
        for a in arrays
    ]
    header = json.dumps({"objects": objects, "arrays": layouts}, separators=(",", ":")).encode()
    _replace(path, _with_digest(_sections(header, arrays)))


def read_archive(path: FilePath) -> Storable:
    """The object that `write_archive` stored; ValueError for any other file."""
    content, header_size = _verified(path)
    header_end = _PREAMBLE.size + header_size
    try:
        header = json.loads(content[_PREAMBLE.size : header_end].tobytes())
        return rebuild(header["objects"], list(_arrays(header["arrays"], content, header_end)))
    except UnknownClassError as error:
        raise ValueError(f"{path} {error}") from None
    except Exception as error:  # a state of the wrong types can fail a check in any way
        raise ValueError(f"{path} is not a valid model file: {error}") from error


def _sections(header: bytes, arrays: list[NDArray[Any]]) -> Iterator[Any]:
    yield _PREAMBLE.pack(_MAGIC, VERSION, len(header)) + header
    position = _PREAMBLE.size + len(header)
    for array in arrays:
        padding = -position % _ALIGNMENT
        yield bytes(padding)
        yield array.ravel("A").astype(array.dtype.newbyteorder("<"), copy=False).data
        position += padding + array.nbytes


def _with_digest(sections: Iterable[Any]) -> Iterator[Any]:
    digest = hashlib.sha256()
    for section in sections:
        digest.update(section)
        yield section
    yield digest.digest()


def _replace(path: FilePath, sections: Iterable[Any]) -> None:
    """Write a draft beside the file, flush it to disk, and only then give it the file's name."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot save to {path}: it is a folder or a device")
    draft = target.with_name(f".stagerec-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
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


def _verified(path: FilePath) -> tuple[NDArray[np.uint8], int]:
    """The bytes before the checksum, and the size of the JSON among them."""
    with open(path, "rb") as file:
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
        whole = np.fromfile(file, np.uint8)
    content, digest = whole[:-_DIGEST_SIZE], whole[-_DIGEST_SIZE:].tobytes()
    if hashlib.sha256(content.data).digest() != digest:
        raise ValueError(f"{path} is truncated or altered: its checksum does not match")
    return content, header_size


def _arrays(
    layouts: list[dict[str, Any]], content: NDArray[np.uint8], position: int
) -> Iterator[NDArray[Any]]:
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
