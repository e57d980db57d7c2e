"""The base of every object that can be part of a saved model."""

from functools import cached_property
from typing import Any, ClassVar


class Storable:
    """An object whose whole state is its attributes.

    Attributes may be None, booleans, numbers, text, arrays, other `Storable` objects, and
    lists, tuples or text-keyed dicts of these. Values of a `cached_property` are not state.
    """

    classes: ClassVar[dict[str, type["Storable"]]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        own = cls.__module__.startswith("stagerec.")
        Storable.classes[cls.__name__ if own else f"custom.{cls.__name__}"] = cls

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def _check_state(self) -> None:
        """Raise ValueError if attributes read from a file contradict each other."""
