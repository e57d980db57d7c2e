"""The names under which a model file knows classes."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import walk_packages

CUSTOM = "custom:"
_PACKAGES = ("features", "serving", "members", "blend", "paper")
_classes: dict[str, dict[str, type]] = {}  # by name, then by the module that defines the class
_names: dict[type, str] = {}


class UnknownClassError(ValueError):
    """A file names a class that this process cannot supply."""


def register(kind: type, name: str | None) -> None:
    """A class from outside stagerec that has no name goes by its module and its own name."""
    module = kind.__module__.replace("__mp_main__", "__main__")  # as a spawned process calls it
    if not module.startswith("stagerec."):
        name = CUSTOM + (name or f"{module}.{kind.__qualname__}")
    if name is not None:
        # A notebook cell that runs again defines its classes again, and the latest one wins.
        _classes.setdefault(name, {})[module] = kind
        _names[kind] = name


def name_of(kind: type) -> str | None:
    return _names.get(kind)


def find(name: str) -> type:
    """The class of this name. Only stagerec's own modules are imported to look for it."""
    if name not in _classes and not name.startswith(CUSTOM):
        for module in _own_modules():
            import_module(module)
            if name in _classes:
                break
    found = _classes.get(name, {})
    if len(found) > 1:
        raise UnknownClassError(f"holds {name!r}, which the modules {sorted(found)} all define")
    if found:
        return next(iter(found.values()))
    if name.startswith(CUSTOM):
        raise UnknownClassError(
            f"holds the custom class {name.removeprefix(CUSTOM)!r}: define or import it first. "
            "If the class has moved, give it that name with saved_as="
        )
    raise UnknownClassError(f"holds the class {name!r}, which this version of stagerec lacks")


def custom_classes() -> list[type]:
    """Every class that has been defined outside stagerec."""
    custom = (found for name, found in _classes.items() if name.startswith(CUSTOM))
    return [kind for found in custom for kind in found.values()]


def _own_modules() -> Iterator[str]:
    for package in _PACKAGES:
        path = import_module(f"stagerec.{package}").__path__
        yield from (module.name for module in walk_packages(path, f"stagerec.{package}."))
