"""Records and the values that they hold, as JSON beside a list of arrays, and back."""

import copy
import math
from collections.abc import Hashable
from typing import TypeVar

import numpy as np

from ..core import registry
from ..core.arrays import Array
from ..core.context import Learner
from ..core.inputs.ids import IdIndex, canonical
from ..core.records import Record, stored_fields
from ..core.tables import Table
from .container import DTYPES, Json

Base = TypeVar("Base")


class Writer:
    """Collects each record and array once. A record comes after all that it refers to."""

    def __init__(self) -> None:
        self.records: list[Json] = []
        self.arrays: list[Array] = []
        self._numbers: dict[Hashable, int] = {}

    def encode(self, value: object, where: str) -> Json:
        match value:
            case np.generic() if value.dtype.name in DTYPES:
                return {"scalar": [value.dtype.name, self.encode(value.item(), where)]}
            case float() if not math.isfinite(value):
                return {"float": repr(value)}
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.encode(cell, where) for cell in value]
            case tuple():
                return {"tuple": [self.encode(cell, where) for cell in value]}
            case dict():
                return {"map": [self.encode(list(entry), where) for entry in value.items()]}
            case np.ndarray() if value.dtype.name in DTYPES and not np.ma.isMaskedArray(value):
                return {"array": self._array(value)}
            case Table():
                return {"table": self._named(dict(value.columns), where)}
            case IdIndex():
                return {"ids": self.encode(_plain_labels(value), where)}
            case Record():
                return {"record": self._record(value, where)}
            case Learner():
                name = _name(type(value), where)
                return {"model": [name, self._named(value.parameters(), type(value).__name__)]}
            case np.random.Generator() | np.random.RandomState():
                return int.from_bytes(copy.deepcopy(value).bytes(4))
        what = f"array of {value.dtype}" if type(value) is np.ndarray else type(value).__name__
        raise ValueError(
            f"cannot save {where}: a model file holds numbers, text, numeric arrays and records, "
            f"and no {what}; pickle or joblib can store it"
        )

    def _named(self, values: dict[str, object], where: str) -> dict[str, Json]:
        return {name: self.encode(value, f"{where}.{name}") for name, value in values.items()}

    def _record(self, record: Record, where: str) -> int:
        if record not in self._numbers:
            kind = type(record)
            held = {name: getattr(record, spec.name) for name, spec in stored_fields(kind).items()}
            entry = {"type": _name(kind, where), "fields": self._named(held, kind.__name__)}
            self._numbers[record] = len(self.records)
            self.records.append(entry)
        return self._numbers[record]

    def _array(self, array: Array) -> int:
        place = (array.ctypes.data, array.strides) if array.size else None
        key = (place, array.shape, array.dtype.str)
        if key not in self._numbers:
            self._numbers[key] = len(self.arrays)
            self.arrays.append(array)
        return self._numbers[key]


class Reader:
    """The reverse of `Writer`. Each record is checked as it is built."""

    def __init__(self, records: list[Json], arrays: list[Array]) -> None:
        self._arrays = arrays
        self._records: list[Record] = []
        for record in records:
            self._records.append(build_record(record["type"], self._named(record["fields"])))

    def decode(self, value: Json) -> Json:
        if type(value) is list:
            return [self.decode(cell) for cell in value]
        if type(value) is not dict:
            return value
        match next(iter(value.items()), None):
            case "float", str(text):
                return float(text)
            case "scalar", [str(dtype), cell] if dtype in DTYPES:
                return np.array(self.decode(cell), dtype).reshape(())[()]
            case "tuple", list(cells):
                return tuple(self.decode(cells))
            case "map", list(entries):
                return dict(self.decode(entries))
            case "array", int(number) if number >= 0:
                return self._arrays[number]
            case "table", dict(columns):
                return Table(**self._named(columns))
            case "ids", labels:
                return build_ids(self.decode(labels))
            case "record", int(number) if number >= 0:
                return self._records[number]
            case "model", [str(name), dict(parameters)]:
                return find_subclass(name, Learner)(**self._named(parameters))
        raise ValueError("a value is of no known kind")

    def _named(self, values: dict[str, Json]) -> dict[str, Json]:
        return {name: self.decode(value) for name, value in values.items()}


def build_record(name: str, fields: dict[str, Json]) -> Record:
    """The record of this name. No field may be left to a default, which could have changed."""
    kind = find_subclass(name, Record)
    declared = stored_fields(kind)
    if fields.keys() != declared.keys():
        raise ValueError(f"{name} has the fields {sorted(declared)}, not {sorted(fields)}")
    record = kind(**{declared[key].name: value for key, value in fields.items()})
    record.check()
    return record


def build_ids(labels: Array | list[int | float | str]) -> IdIndex:
    ids = IdIndex(np.array(labels, object) if isinstance(labels, list) else labels)
    if ids.labels.dtype == object:  # which builds the table that the first request would need
        are_distinct = np.array_equal(ids.lookup(ids.labels), np.arange(len(ids)))
    else:
        are_distinct = len(IdIndex.factorize(ids.labels, "id")[0]) == len(ids)
    if not are_distinct:
        raise ValueError("ids are repeated")
    return ids


def find_subclass(name: str, base: type[Base]) -> type[Base]:
    kind = registry.find(name)
    if not issubclass(kind, base):
        raise ValueError(f"{name} is not a {base.__name__}")
    return kind


def _name(kind: type, where: str) -> str:
    if (name := registry.name_of(kind)) is None:
        raise ValueError(
            f"cannot save {where}: a model file holds no {kind.__name__}; "
            "pickle or joblib can store it"
        )
    return name


def _plain_labels(ids: IdIndex) -> Array | list[int | float | str]:
    if ids.labels.dtype.kind in "iufb":
        return ids.labels
    return [x if type(x) in (int, float, str) else canonical(x) for x in ids.labels]
