"""Embeddings, in one column of lists or in many columns, as their principal components."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from ..core.arrays import Array, Floats, as_floats
from ..core.parsing.numbers import GAPS, parse_numbers
from ..core.records import Record, stored
from ..core.runtime.blas import single_threaded_blas

MAX_COMPONENTS = 64
_MAX_LEVELS = 32  # a column with more values than this is a measure, not a code
_MAX_ROWS = 20_000  # that the components are learned from
_MAX_SCORE = 10  # standard deviations, which bounds what one wild cell can do
_LEAST_SINGULAR = 1e-3  # of the first singular value; weaker components are rounding
_LARGEST_ENTRY = 1e18  # whose square fits in float32
_SHORT = 8  # so few numbers in a cell may be something other than a vector


class VectorEncoding(Record, saved_as="vector-encoding"):
    """The leading principal components of standardized vectors; the first has unit variance."""

    columns: list[str] = stored("columns")  # one of vectors, or one for each entry
    means: Floats = stored("means")
    spreads: Floats = stored("spreads")
    basis: Floats = stored("basis")  # entries x components

    @classmethod
    def learn(cls, columns: list[str], vectors: Floats) -> Self:
        vectors = vectors[np.isfinite(vectors).any(axis=1)]
        sample = pd.DataFrame(vectors[:: len(vectors) // _MAX_ROWS + 1], dtype=np.float64)
        means, spreads = as_floats(sample.mean().fillna(0)), as_floats(sample.std().fillna(0))
        spreads = np.where(spreads > 0, spreads, np.float32(np.inf))  # a constant entry scores 0
        scores = _standardized(as_floats(sample), means, spreads)
        rank = min(MAX_COMPONENTS, *scores.shape)
        with single_threaded_blas():
            _, singular, axes = randomized_svd(scores, rank, random_state=0)
        kept = singular > _LEAST_SINGULAR * singular[0]
        # The first component's standard deviation is singular[0] / sqrt(rows).
        basis = axes[kept].T / singular[:1] * len(scores) ** 0.5
        return cls(columns, means, spreads, as_floats(basis))

    @property
    def column(self) -> str:
        first, last = self.columns[0], self.columns[-1]
        return first if first == last else f"{first}..{last}"

    @property
    def names(self) -> list[str]:
        return [f"{self.column}[{k}]" for k in range(self.basis.shape[1])]

    def first(self, width: int) -> Self:
        return replace(self, basis=as_floats(self.basis[:, :width]))

    def encode(self, table: Mapping[str, Array]) -> Floats:
        if len(self.columns) > 1:
            vectors = stacked([table[name] for name in self.columns])
        elif (found := as_vectors(table[self.column], len(self.means))) is not None:
            vectors = found
        else:
            raise ValueError(
                f"column {self.column!r} must hold {len(self.means)} numbers in a cell"
            )
        with single_threaded_blas():
            return _standardized(vectors, self.means, self.spreads) @ self.basis


def learn_vectors(table: Mapping[str, Array]) -> list[VectorEncoding]:
    """An encoding for each column of vectors, and for each run of columns like e0, e1, ..."""
    encodings = []
    for name, cells in table.items():
        if (vectors := find_vectors(cells)) is not None:
            encodings.append(VectorEncoding.learn([name], vectors))
    if len(table) <= MAX_COMPONENTS:
        return encodings
    by_stem = defaultdict(list)
    for name, cells in table.items():
        if cells.dtype.kind in "iuf" and len(pd.unique(cells)) > min(_MAX_LEVELS, len(cells) // 2):
            by_stem[re.sub(r"\d+", "", name)].append(name)
    runs = [names for names in by_stem.values() if len(names) > MAX_COMPONENTS]
    rest = [name for names in by_stem.values() if len(names) <= MAX_COMPONENTS for name in names]
    if len(rest) > 2 * MAX_COMPONENTS:  # so many measures are one vector, whatever their names
        runs.append(rest)
    for names in runs:
        encodings.append(VectorEncoding.learn(names, stacked([table[name] for name in names])))
    return encodings


def stacked(columns: list[Array]) -> Floats:
    """Columns of numbers side by side, with NaN for a gap."""
    return _finite(np.column_stack([parse_numbers(cells) for cells in columns]))


def find_vectors(cells: Array) -> Floats | None:
    """A column as a matrix, if its cells are equally many numbers that are not a set of codes."""
    first = next(filter(_is_filled, cells), None) if cells.dtype == object else None
    entries = _entries(first)
    if entries is None or len(entries) < 2:
        return None
    if isinstance(first, str) and len(entries) < _SHORT and not re.search(r"[\[|]", first):
        return None  # such as 1,234.5
    vectors = as_vectors(cells, len(entries))
    if vectors is None or not np.isfinite(vectors).any():
        return None
    has_repeats = len(entries) > _SHORT and len(np.unique(entries)) < len(entries)
    return vectors if has_repeats or (vectors % 1 > 0).any() else None


def as_vectors(cells: Array, length: int) -> Floats | None:
    """A row for each cell, of NaN for a gap; None unless all the others hold `length` numbers."""
    vectors = np.full((len(cells), length), np.nan)
    for row, cell in enumerate(cells):
        if _is_filled(cell):
            entries = _entries(cell)
            if entries is None or len(entries) != length:
                return None
            vectors[row] = entries
    return _finite(vectors)


def _is_filled(cell: object) -> bool:
    if isinstance(cell, list | tuple | np.ndarray):
        return len(cell) > 0
    return str(cell)[:9].strip().casefold() not in GAPS  # no word for a gap is longer


def _entries(cell: object) -> Array | None:
    if isinstance(cell, str):
        cell = cell.strip("[]() ").replace(",", " ").replace("|", " ").replace(";", " ").split()
    try:
        entries = np.asarray(cell, np.float64)
    except (TypeError, ValueError, OverflowError):
        return None
    return entries if entries.ndim == 1 else None


def _finite(vectors: Array) -> Floats:
    return as_floats(np.where(abs(vectors) < _LARGEST_ENTRY, vectors, np.nan))


def _standardized(vectors: Floats, means: Floats, spreads: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return as_floats(np.nan_to_num((vectors - means) / spreads).clip(-_MAX_SCORE, _MAX_SCORE))
