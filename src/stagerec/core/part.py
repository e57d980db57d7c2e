"""The smallest fitted thing: tables with one row per user or item, which fold-in can extend."""

import copy
import zlib
from collections.abc import Callable, Hashable
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from .parameters import check_params, estimator, seed
from .rows import ITEM, USER, placed
from .storable import Storable
from .training import Batch, TrainingSet

Tables = dict[str, Any]  # arrays or `Rows`, each with one row per user or per item


@estimator
class Part(Storable, BaseEstimator):
    """Something fitted to a `TrainingSet`: a model, or a piece that models share.

    Fitted state lives in attributes that end in an underscore. Whatever has one row per user
    or item goes in `tables_[USER]` or `tables_[ITEM]`, where fold-in keeps it up to date.
    Attributes that hold a part, or a list of parts, are updated first.
    """

    _: KW_ONLY
    random_state: Any = seed()

    def _fit(self, data: TrainingSet) -> None:
        """Learn from `data`. By default, fit every item and then every user."""
        self._fit_side(ITEM)
        self._fit_side(USER)

    def _fit_rows(self, batch: Batch) -> Tables:
        """The rows of `tables_[batch.side]` for these users or items, with all else frozen.

        Must return every table of that side, and change nothing in place.
        """
        return {}

    def _fit_side(self, side: int) -> None:
        self.tables_[side] = self._fit_rows(self.data_.batch(side))

    def _params(self) -> dict[str, Any]:
        params: dict[str, Any] = BaseEstimator.get_params(self, deep=False)
        return params

    def _rng(self) -> np.random.Generator:
        """This part's random numbers. Without a seed of its own it follows the outer model's."""
        number = self.data_.seed if self.random_state is None else draw_seed(self.random_state)
        return np.random.default_rng([number, zlib.crc32(type(self).__name__.encode())])

    def _train(self, data: TrainingSet) -> None:
        check_params(self)
        self.data_ = data
        self.tables_: list[Tables] = [{}, {}]
        self._fit(data)

    def _fitted_alone(self, data: TrainingSet) -> Self:
        """A fitted clone."""
        part: Self = clone(self)
        part._train(data)
        return part

    def _fitted_to(self, data: TrainingSet) -> Self:
        """A fitted clone. Parts with equal parameters are fitted once and shared."""
        key = signature(self)
        if key not in data.fitted:
            data.fitted[key] = self._fitted_alone(data)
        shared: Self = data.fitted[key]
        return shared

    def _grown(self, data: TrainingSet) -> Self:
        """A copy for `data`, in which new users and items start as the blank row."""

        def grow(part: Part) -> None:
            part.data_ = data
            for side in (USER, ITEM):
                part._place(side, np.zeros(0, np.int32), dict.fromkeys(part.tables_[side]))

        return self._edited(grow, {})

    def _refitted(self, batch: Batch) -> Self:
        """A copy in which the rows of `batch` are fitted again."""
        return self._edited(lambda p: p._place(batch.side, batch.codes, p._fit_rows(batch)), {})

    def _with_users(self, data: TrainingSet) -> Self:
        """A copy whose users are those of `data`, and which shares all else."""

        def swap(part: Part) -> None:
            part.data_ = data
            part._fit_side(USER)

        return self._edited(swap, {})

    def _place(self, side: int, codes: Any, fresh: Tables) -> None:
        size, tables = self.data_.shape[side], self.tables_[side]
        self.tables_[side] = {
            k: placed(table, size, codes, fresh[k]) for k, table in tables.items()
        }

    def _edited(self, edit: Callable[["Part"], None], done: dict[int, Any]) -> Self:
        """Apply `edit` to shallow copies of the inner parts, then of this one, once each."""
        if id(self) not in done:
            part = done[id(self)] = copy.copy(self)
            part.tables_ = list(self.tables_)
            for name, value in vars(self).items():
                if not name.endswith("_"):
                    continue
                if isinstance(value, Part):
                    setattr(part, name, value._edited(edit, done))
                elif isinstance(value, list) and value and isinstance(value[0], Part):
                    setattr(part, name, [inner._edited(edit, done) for inner in value])
            edit(part)
        edited: Self = done[id(self)]
        return edited

    def _check_state(self) -> None:
        for side, tables in enumerate(getattr(self, "tables_", [])):
            if any(len(table) != self.data_.shape[side] for table in tables.values()):
                raise ValueError(f"a table of {type(self).__name__} has the wrong number of rows")


def signature(value: Any) -> Any:
    """Equal for parts, or lists of them, that would be fitted alike."""
    if isinstance(value, Part):
        params = value._params()
        return type(value), signature([params[name] for name in params if name != "n_jobs"])
    if isinstance(value, list | tuple):
        return tuple(map(signature, value))
    return (type(value), value) if isinstance(value, Hashable) else object()


def draw_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    source = np.random.default_rng() if random_state is None else random_state
    return int.from_bytes(source.bytes(4))
