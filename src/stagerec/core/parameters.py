"""Declare a model's parameters, with their allowed values, as dataclass fields."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from numbers import Integral, Real
from typing import TypeVar, dataclass_transform

import numpy as np

Class = TypeVar("Class", bound=type)
Default = TypeVar("Default")
RandomState = int | np.random.Generator | np.random.RandomState | None


@dataclass_transform(eq_default=False)
def estimator(cls: Class) -> Class:
    """Write the `__init__` that scikit-learn expects from the class's annotated fields."""
    dataclass(eq=False, repr=False)(cls)
    return cls


def checked(default: Default, allows: Callable[[object], bool], wanted: str) -> Default:
    """A parameter that `allows` accepts. If its default is None, None is accepted too."""
    return field(default=default, metadata={"allows": allows, "wanted": wanted})


def whole(default: Default, low: int = 1, high: float = math.inf) -> Default:
    def allows(x: object) -> bool:
        return isinstance(x, Integral) and _is_between(x, low, high)

    return checked(default, allows, f"a whole number {_limits(low, high)}")


def real(default: Default, low: float = 0, high: float = math.inf) -> Default:
    return checked(default, lambda x: _is_between(x, low, high), f"a number {_limits(low, high)}")


def positive(default: Default, high: float = math.inf) -> Default:
    wanted = "above 0" if high == math.inf else f"above 0 and at most {high}"
    return checked(default, lambda x: is_positive(x, high), wanted)


def is_positive(x: object, high: float = math.inf) -> bool:
    return _is_between(x, 0, high) and x != 0


def seed() -> RandomState:
    def allows(x: object) -> bool:
        is_generator = isinstance(x, np.random.Generator | np.random.RandomState)
        return is_generator or (isinstance(x, Integral) and int(x) >= 0)

    return checked(None, allows, "a whole number of at least 0, or a generator")


def jobs() -> int:
    return checked(
        -1, lambda n: n is None or (isinstance(n, Integral) and n != 0), "a non-zero whole number"
    )


def choice(*options: Default) -> Default:
    """One of `options`; the first is the default."""
    return checked(options[0], options.__contains__, f"one of {', '.join(map(repr, options))}")


def _is_between(x: object, low: float, high: float) -> bool:
    if not isinstance(x, Real) or isinstance(x, bool):
        return False
    return math.isfinite(x) and low <= float(x) <= high


def _limits(low: float, high: float) -> str:
    return f"of at least {low}" if high == math.inf else f"from {low} to {high}"


def check_params(model: object) -> None:
    for spec in fields(model) if is_dataclass(model) else ():
        value = getattr(model, spec.name, spec.default)
        left_unset = value is None and spec.default is None
        if spec.metadata and not left_unset and not spec.metadata["allows"](value):
            owner, wanted = type(model).__name__, spec.metadata["wanted"]
            raise ValueError(f"{owner}: {spec.name} must be {wanted}, not {value!r}")
