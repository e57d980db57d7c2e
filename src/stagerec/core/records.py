"""Immutable objects whose fields are declared, so that a model file can hold them."""

from dataclasses import MISSING, Field, dataclass, field, fields
from typing import Any, dataclass_transform

from .registry import register


def stored(name: str, *, default: object = MISSING, kw_only: bool = False) -> Any:
    """Declare a field, and the name that it has in a model file."""
    return field(default=default, kw_only=kw_only, metadata={"name": name})


def stored_input(name: str, *, default: object = MISSING) -> Any:
    """Declare a field that holds what a part is built on: a part, a tuple of parts, or None."""
    return field(default=default, metadata={"name": name, "input": True})


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(stored, stored_input))
class _FrozenDataclass:
    def __init_subclass__(cls, saved_as: str | None = None) -> None:
        super().__init_subclass__()
        dataclass(frozen=True, eq=False, repr=False)(cls)
        for spec in fields(cls):  # type: ignore[arg-type]
            if "name" not in spec.metadata:
                raise ValueError(f"{cls.__name__}.{spec.name} must be declared with stored()")
        register(cls, saved_as)


class Record(_FrozenDataclass):
    """A frozen dataclass whose fields are its whole state. Each is declared with `stored`.

    `class Means(Record, saved_as="means")` gives the class its name in a model file. A field may
    hold None, booleans, numbers, text, numeric arrays, tables, other records, and tuples, lists
    or dicts of these.
    """

    def check(self) -> None:
        """Raise ValueError if fields read from a file contradict each other."""

    def __getstate__(self) -> dict[str, object]:
        # A pickle leaves out cached properties.
        return {spec.name: getattr(self, spec.name) for spec in fields(self)}


def stored_fields(kind: type[Record]) -> dict[str, Field[object]]:
    """A record's fields, by their names in a model file."""
    return {spec.metadata["name"]: spec for spec in fields(kind)}
