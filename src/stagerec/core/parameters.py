"""Declare a model's parameters, with their allowed values, as dataclass fields."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar, dataclass_transform

import numpy as np

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False)
def estimator(cls: Class) -> Class:
    """Write the `__init__` that scikit-learn expects from the class's annotated fields."""
    dataclass(eq=False, repr=False)(cls)
    return cls


def checked(default: Any, allows: Callable[[Any], bool], wanted: str) -> Any:
    """A parameter that `allows` accepts. If its default is None, None is always accepted."""
    return field(default=default, metadata={"allows": allows, "wanted": wanted})


def whole(default: int | None, low: int = 1, high: float = math.inf) -> Any:
    return _number(default, Integral, "a whole number", low, high)


def real(default: float | None, low: float = 0, high: float = math.inf) -> Any:
    return _number(default, Real, "a number", low, high)


def positive(default: float | None) -> Any:
    return checked(default, is_positive, "above 0")


def is_positive(x: Any) -> bool:
    return _is_number(x, Real) and x > 0


def seed() -> Any:
    def allows(x: Any) -> bool:
        is_generator = isinstance(x, np.random.Generator | np.random.RandomState)
        return is_generator or (isinstance(x, Integral) and int(x) >= 0)

    return checked(None, allows, "a whole number of at least 0, or a generator")


def jobs() -> Any:
    return checked(
        -1, lambda n: n is None or (isinstance(n, Integral) and n != 0), "a non-zero whole number"
    )


def choice(*options: Any) -> Any:
    """One of `options`; the first is the default."""
    return checked(options[0], options.__contains__, f"one of {', '.join(map(repr, options))}")


def _is_number(x: Any, kind: type) -> bool:
    is_kind = isinstance(x, kind) and not isinstance(x, bool)
    return is_kind and math.isfinite(x)


def _number(default: float | None, kind: type, name: str, low: float, high: float) -> Any:
    limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    return checked(default, lambda x: _is_number(x, kind) and low <= x <= high, f"{name} {limits}")


def check_params(model: Any) -> None:
    for spec in fields(model):
        value = getattr(model, spec.name, spec.default)
        if spec.metadata and not (value is None is spec.default or spec.metadata["allows"](value)):
            owner, wanted = type(model).__name__, spec.metadata["wanted"]
            raise ValueError(f"{owner}: {spec.name} must be {wanted}, not {value!r}")
