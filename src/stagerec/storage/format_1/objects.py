"""The objects in a file of format 1, and the records and models that are built from them."""

import inspect

from ...core import registry
from ...core.arrays import Array
from ...core.context import Learner
from ..codec import Reader, build_record, find_subclass
from ..container import Json


class OldObject(dict[str, Json]):
    """An object of format 1: its class's name and its attributes."""

    kind: str
    __hash__, __eq__ = object.__hash__, object.__eq__  # type: ignore[assignment]


class OldReader(Reader):
    def __init__(self, objects: list[Json], arrays: list[Array]) -> None:
        super().__init__([], arrays)
        self.objects = [OldObject() for _ in objects]
        for old, given in zip(self.objects, objects, strict=True):
            old.kind = given["class"]
            old.update({name: self.decode(value) for name, value in given["state"].items()})

    def decode(self, value: Json) -> Json:
        match value:
            case {"object": int(number)}:
                return self.objects[number]
            case {"dict": dict(named)}:
                return {name: self.decode(cell) for name, cell in named.items()}
        return super().decode(value)


def new_record(name: str, /, **fields: Json) -> Json:
    return build_record(name, fields)


def same_record(name: str, old: OldObject | None, /, **more: Json) -> Json:
    """A record whose fields have the names that format 1 gave the attributes."""
    return None if old is None else new_record(name, **old | more)


def as_column(value: Json) -> Json:
    """An array or sparse rows."""
    return same_record("rows", value) if isinstance(value, OldObject) else value


def as_model(old: Json) -> Json:
    """The parameters of a model, with any models among them converted too."""
    if type(old) in (list, tuple):
        return type(old)(map(as_model, old))
    if not isinstance(old, OldObject):
        return old
    kind = _custom_class(old.kind) if "." in old.kind else find_subclass(old.kind, Learner)
    names = inspect.signature(kind).parameters
    return kind(**{name: as_model(value) for name, value in old.items() if name in names})


def _custom_class(name: str) -> type[Learner]:
    """Format 1 knew a custom class by its bare name."""
    name = name.removeprefix("custom.")
    found = [c for c in registry.custom_classes() if c.__name__ == name and issubclass(c, Learner)]
    if not found:
        raise registry.UnknownClassError(
            f"holds the custom class {name!r}: define or import it first"
        )
    if len(found) > 1:
        modules = sorted(kind.__module__ for kind in found)
        raise registry.UnknownClassError(f"holds {name!r}, which the modules {modules} all define")
    return found[0]
