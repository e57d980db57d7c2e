"""A graph of `Storable` objects as JSON values beside a list of arrays, and back."""

import copy
import inspect
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.storable import Storable

DTYPES = frozenset(
    ["bool", "float16", "float32", "float64"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)
_PLAIN = (type(None), bool, int, str)


class UnknownClassError(ValueError):
    """A file names a class that this process has not defined."""


def flatten(root: Storable) -> tuple[list[dict[str, Any]], list[NDArray[Any]]]:
    """The objects that `root` reaches, itself first, and their arrays; each appears once."""
    flattener = _Flattener()
    flattener.encode(root, type(root).__name__)
    return flattener.records, flattener.arrays


def rebuild(records: list[dict[str, Any]], arrays: list[NDArray[Any]]) -> Storable:
    """The root object of `flatten`'s output. No constructor runs; each state is checked."""
    return _Builder(records, arrays).build(0)


class _Flattener:
    def __init__(self) -> None:
        self.records: list[dict[str, Any]] = []
        self.arrays: list[NDArray[Any]] = []
        self._numbers: dict[Any, int] = {}
        self._alive: list[Storable] = []  # a freed object's id could be given to another

    def encode(self, value: Any, where: str) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind in (list, tuple):
            cells = [self.encode(cell, where) for cell in value]
            return cells if kind is list else {"tuple": cells}
        if kind is dict and all(isinstance(key, str) for key in value):
            return {"dict": self._named(value, where)}
        if isinstance(value, Storable):
            return {"object": self._object(value, where)}
        if kind in (np.ndarray, np.memmap) and value.dtype.name in DTYPES:
            return {"array": self._array(value)}
        if isinstance(value, np.generic) and value.dtype.name in DTYPES:
            return {"scalar": [value.dtype.name, self.encode(value.item(), where)]}
        if kind is np.str_:
            return str(value)
        if isinstance(value, np.random.Generator | np.random.RandomState):
            return int.from_bytes(copy.deepcopy(value).bytes(4))
        what = f"array of {value.dtype}" if kind is np.ndarray else kind.__name__
        raise ValueError(
            f"cannot save {where}: a model file holds numbers, text, numeric arrays and Storable "
            f"objects, and no {what}; pickle or joblib can store it"
        )

    def _named(self, values: dict[str, Any], where: str) -> dict[str, Any]:
        return {name: self.encode(value, f"{where}.{name}") for name, value in values.items()}

    def _object(self, value: Storable, where: str) -> int:
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self.records)
            self._alive.append(value)
            record: dict[str, Any] = {"class": _class_name(type(value))}
            self.records.append(record)
            record["state"] = self._named(value.__getstate__(), where)
        return self._numbers[id(value)]

    def _array(self, array: NDArray[Any]) -> int:
        place = (array.ctypes.data, array.strides) if array.size else None
        key = (place, array.shape, array.dtype.str)
        if key not in self._numbers:
            self._numbers[key] = len(self.arrays)
            self.arrays.append(array)
        return self._numbers[key]


class _Builder:
    def __init__(self, records: list[dict[str, Any]], arrays: list[NDArray[Any]]) -> None:
        self._records, self._arrays = records, arrays
        self._built: dict[int, Storable] = {}

    def build(self, number: int) -> Storable:
        if number not in self._built:
            record = self._records[number]
            kind = _find_class(record["class"])
            self._built[number] = built = object.__new__(kind)
            for name, value in record["state"].items():
                if hasattr(inspect.getattr_static(kind, name, None), "__get__"):
                    raise ValueError(f"{name!r} would replace a method of {kind.__name__}")
                vars(built)[name] = self._decode(value)
            built._check_state()
            # Drop what the check cached, or many objects on one array could multiply its size.
            for name in vars(built).keys() - Storable.__getstate__(built).keys():
                del vars(built)[name]
        return self._built[number]

    def _decode(self, value: Any) -> Any:
        if type(value) is list:
            return [self._decode(cell) for cell in value]
        if type(value) is not dict:
            return value
        match next(iter(value.items()), None):
            case "float", str(text):
                return float(text)
            case "tuple", list(cells):
                return tuple(self._decode(cells))
            case "dict", dict(named):
                return {name: self._decode(cell) for name, cell in named.items()}
            case "object", int(number) if number >= 0:
                return self.build(number)
            case "array", int(number) if number >= 0:
                return self._arrays[number]
            case "scalar", [str(dtype), cell] if dtype in DTYPES:
                return np.array(self._decode(cell), dtype).reshape(())[()]
        raise ValueError("a value is of no known kind")


def _class_name(kind: type[Storable]) -> str:
    # By name, not identity: a notebook cell that runs again defines its classes again.
    built_in = Storable.classes.get(kind.__name__) is kind
    return kind.__name__ if built_in else f"custom.{kind.__name__}"


def _find_class(name: str) -> type[Storable]:
    if name in Storable.classes:
        return Storable.classes[name]
    if name.startswith("custom."):
        raise UnknownClassError(
            f"holds the custom class {name.removeprefix('custom.')!r}: define or import it first"
        )
    raise UnknownClassError(f"holds the class {name!r}, which this version of stagerec lacks")
