"""User and item ids, and the integer codes that stand for them."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from typing import TypeGuard, cast
from uuid import UUID

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..arrays import Array, Cells, Codes, ColumnLike
from ..checks import RowError, taken_from
from ..parsing.cells import as_cells, as_column, factorize

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,99})(?:\.0+)?")
_PLAIN_TEXT = "[!-~]([ -~]*[!-~])?"  # which is canonical, unless it is an integer
_TEXT = pd.StringDtype("pyarrow")
_FLOATS = (float, np.floating)
_BLOCK = 1 << 22  # ids that are looked up at a time, which bounds the scratch
_FEW_IDS = 100  # for which a Python loop is quicker than a call to pandas


def as_ids(ids: object, what: str) -> Array:
    """A scalar, list, array or series as a 1-D array of the ids as they were given."""
    return as_column(cast(ColumnLike, ids), what)  # any other object is a single id


def canonical(label: object) -> int | str:
    """The one form of an id: 7, "7" and 7.0 give 7, while "007" stays text."""
    if isinstance(label, _FLOATS) and label.is_integer():
        return int(label)
    text = (_decoded(label) if isinstance(label, bytes) else str(label)).strip()
    text = unicodedata.normalize("NFKC" if text.isdecimal() else "NFC", text)  # full-width digits
    integer = _INTEGER.fullmatch(text)
    return int(integer[1]) if integer else text


def _decoded(label: bytes) -> str:
    """Bytes as the text that they hold or, if they hold none, as a UUID or in hexadecimal."""
    with suppress(UnicodeDecodeError):
        if len(label) != 16 or label.decode().isprintable():
            return label.decode()
    return str(UUID(bytes=label)) if len(label) == 16 else label.hex()


def _distinct(ids: Cells, what: str) -> tuple[NDArray[np.signedinteger], Array, Array]:
    """Each row's position among the distinct labels, those labels, and their canonical forms."""
    positions, labels = factorize(ids)
    if len(positions) and positions.min() < 0:
        raise RowError(int(positions.argmin()), f"the {what} is missing")
    keys = labels.astype(object)
    for k in _not_plain(labels):
        keys[k] = canonical(labels[k])
        if fault := _fault(labels[k], keys[k]):
            raise RowError(int((positions == k).argmax()), f"the {what} {fault}")
    return positions, labels, keys


def _not_plain(labels: Array) -> Iterable[int]:
    """The positions of the labels that may differ from their canonical form."""
    if len(labels) <= _FEW_IDS or pd.api.types.infer_dtype(labels) != "string":
        return range(len(labels))
    texts = pd.Series(labels, dtype=_TEXT).str
    plain = texts.fullmatch(_PLAIN_TEXT) & ~texts.fullmatch(_INTEGER.pattern)
    return map(int, np.flatnonzero(~plain.to_numpy(bool)))


def _fault(label: object, key: int | str) -> str | None:
    """Why a label, whose canonical form is `key`, is no id."""
    if key == "":
        return "is missing"
    bits = 24 if isinstance(label, np.float32) else 53  # of the significand
    if isinstance(label, _FLOATS) and abs(float(label)) > 2**bits:
        return f"{label} is a float too large to be exact; pass ids as integers or text"
    return f"{label} is not a single id" if isinstance(label, tuple) else None


def _is_integer(ids: Cells) -> TypeGuard[NDArray[np.integer]]:
    return (
        isinstance(ids, np.ndarray) and ids.dtype.kind in "iu" and np.can_cast(ids.dtype, np.int64)
    )


class IdIndex:
    """An immutable list of distinct ids. The position of an id is its code."""

    def __init__(self, labels: Array) -> None:
        self.labels = labels.view()  # the ids as the user gave them
        self.labels.flags.writeable = False

    def __reduce__(self) -> tuple[type["IdIndex"], tuple[Array]]:
        return IdIndex, (self.labels,)  # without the hash tables

    def __len__(self) -> int:
        return len(self.labels)

    @classmethod
    def factorize(cls, ids: ColumnLike, what: str) -> tuple["IdIndex", Codes]:
        """The distinct ids (integers by size, then text in order) and the code of each row."""
        ids = as_cells(ids, what)
        if _is_integer(ids):
            if len(ids) and ids.min() >= 0 and ids.max() < len(ids):  # a table beats hashing
                occurs = np.zeros(int(ids.max()) + 1, bool)
                occurs[ids] = True
                labels = np.flatnonzero(occurs).astype(ids.dtype)
                return cls(labels), (np.cumsum(occurs, dtype=np.int32) - 1)[ids]
            index = cls(np.sort(pd.unique(ids)))
            return index, index.lookup(ids)
        positions, labels, keys = _distinct(ids, what)
        if len(keys) <= _FEW_IDS:
            first_of = {key: k for k, key in reversed(list(enumerate(keys)))}
            ordered = sorted(first_of, key=lambda key: (isinstance(key, str), key))
            code_of = {key: code for code, key in enumerate(ordered)}
            index = cls(labels[[first_of[key] for key in ordered]])
            return index, np.array([code_of[key] for key in keys], np.int32)[positions]
        text = pd.api.types.infer_dtype(keys) == "string"  # which Arrow sorts much faster
        codes, _ = pd.Series(keys, dtype=_TEXT if text else object).factorize(sort=True)
        first = np.unique(codes, return_index=True)[1]
        return cls(labels[first]), codes.astype(np.int32)[positions]

    def lookup(self, ids: ColumnLike, what: str = "id") -> Codes:
        """The code of each id, or -1 for an unknown one."""
        ids = as_cells(ids, what)
        if not (_is_integer(ids) and _is_integer(self.labels)):
            codes = self._verbatim(ids)
            if len(missed := np.flatnonzero(codes < 0)):
                with taken_from(missed):
                    positions, _, keys = _distinct(ids[missed], what)
                codes[missed] = self._codes_of_keys(keys)[positions]
            return codes
        codes = np.empty(len(ids), np.int32)
        for start in range(0, len(ids), _BLOCK):
            block = pd.Index(ids[start : start + _BLOCK], dtype=np.int64, copy=False)
            codes[start : start + _BLOCK] = self._integers.get_indexer(block)
        return codes

    def _verbatim(self, ids: Cells) -> Codes:
        """The codes of texts that are known as they stand, which most are; otherwise -1."""
        if not isinstance(ids, np.ndarray):
            positions, labels = factorize(ids)
            return np.append(self._verbatim(labels), np.int32(-1)).take(positions)
        if pd.api.types.infer_dtype(ids, skipna=False) != "string":
            return np.full(len(ids), -1, np.int32)
        return self._codes_of_keys(ids)

    def _codes_of_keys(self, keys: Array) -> Codes:
        return np.fromiter(map(self._code_of.get, keys, repeat(-1)), np.int32, len(keys))

    def extended(self, other: "IdIndex") -> "IdIndex":
        """These ids with their codes, followed by those of `other` that are new."""
        new = other.labels[self.lookup(other.labels) < 0]
        if not len(new):
            return self
        alike = self.labels.dtype == new.dtype or (_is_integer(self.labels) and _is_integer(new))
        longer = IdIndex(np.concatenate([self.labels, new], dtype=None if alike else object))
        if not _is_integer(longer.labels):  # copying the table is far quicker than building it
            longer._code_of = self._code_of | _codes_by_key(new, len(self))
        return longer

    def canonical_labels(self) -> list[int | str]:
        return list(self._code_of)

    def take(self, codes: ArrayLike | slice) -> "IdIndex":
        """The ids with these distinct codes, numbered afresh in that order."""
        return IdIndex(self.labels[codes if isinstance(codes, slice) else np.asarray(codes)])

    @cached_property
    def _code_of(self) -> dict[int | str, int]:
        return _codes_by_key(self.labels, 0)

    @cached_property
    def _integers(self) -> pd.Index:
        index = pd.Index(self.labels, dtype=np.int64)
        index.get_indexer(index[:1])  # builds the hash table before threads can share it
        return index


def _codes_by_key(labels: Array, first_code: int) -> dict[int | str, int]:
    keys = labels.tolist()
    for k in _not_plain(labels):
        keys[k] = canonical(labels[k])
    return dict(zip(keys, range(first_code, first_code + len(keys)), strict=True))
