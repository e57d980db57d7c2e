"""How one column of attributes becomes numeric columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from ..core.arrays import Array, Doubles, Floats, Mask
from ..core.parsing.dates import day_comes_first, parse_dates
from ..core.parsing.numbers import GAPS, parse_number, parse_numbers
from ..core.parsing.quantities import parse_quantities
from ..core.records import Record, stored

_MIN_COUNT = 5  # rows that an output must describe
_MAX_CODES = 32  # so few distinct whole numbers may stand for categories
_N_KNOTS = 128  # quantiles, between which scores are interpolated
_N_SAMPLED = 500  # cells, from which a long column is judged to be text
_NUMERIC_SHARE = 0.9  # of a column's filled cells; the others are then gaps
_BETWEEN_LEVELS = re.compile("[|;,]|' '")  # the last is in a printed NumPy array
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


class NumberEncoding(Record, saved_as="number-encoding"):
    """Numbers or dates as normal scores of their ranks, which tames skew and outliers.

    A column with two values becomes one centred indicator.
    """

    column: str = stored("column")
    dayfirst: bool | None = stored("dayfirst")  # None unless the column holds dates
    unit: str | None = stored("unit")  # None unless it holds prices or measures, as text
    knots: Doubles = stored("knots")
    scores: Doubles = stored("scores")
    support: list[int] = stored("support")  # the rows that each output describes

    @classmethod
    def learn(cls, column: str, numbers: Doubles, dayfirst: bool | None, unit: str | None) -> Self:
        numbers = np.sort(numbers)
        rare = len(numbers) - int(np.unique_counts(numbers).counts.max())
        knots = np.unique(np.quantile(numbers, np.linspace(0, 1, _N_KNOTS), method="nearest"))
        midranks = (numbers.searchsorted(knots) + numbers.searchsorted(knots, "right")) / 2
        binary = len(np.unique(numbers)) <= 2
        scores = np.arange(len(knots), dtype=float) if binary else ndtri(midranks / len(numbers))
        encoded = np.interp(numbers, knots, scores)
        scores = (scores - encoded.mean()) / (1 if binary else encoded.std())
        return cls(column, dayfirst, unit, knots, scores, [rare] if rare >= _MIN_COUNT else [])

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    def names(self) -> list[str]:
        return [self.column]

    def first(self, width: int) -> Self:
        """With at most `width` outputs, of which this kind has one."""
        return self

    def may_be_codes(self, numbers: Doubles) -> bool:
        return self.dayfirst is None and self.unit is None and not (numbers % 1).any()

    def parse(self, cells: Array) -> Doubles:
        return _as_numbers(tidy(cells), self.dayfirst, self.unit)

    def encode(self, table: Mapping[str, Array]) -> Floats:
        numbers = self.parse(table[self.column])
        encoded = np.where(np.isfinite(numbers), np.interp(numbers, self.knots, self.scores), 0)
        return encoded.astype(np.float32)[:, None]


class LevelEncoding(Record, saved_as="level-encoding"):
    """Categories, one or several to a cell, as centred indicators; the most frequent first."""

    column: str = stored("column")
    codes: bool = stored("are_codes")  # whether the levels are whole numbers
    flag: bool = stored("is_flag")  # ticked or left blank, so that a blank is no gap
    levels: list[str] = stored("levels")
    shares: Doubles = stored("shares")  # of the rows that are no gap
    support: list[int] = stored("support")

    @classmethod
    def learn(cls, column: str, cells: Array, codes: bool) -> Self:
        positions, level_sets = find_levels(cells, codes)
        counts = count_levels(positions, level_sets)
        flag = len(counts) == 1
        known = int(_known(level_sets, flag)[positions].sum())
        near_unique = len(counts) > counts.total() / 2
        useful = [level for level, count in counts.items() if _MIN_COUNT <= count < known]
        levels = [] if near_unique else sorted(useful, key=lambda x: (-counts[x], x))
        support = [counts[level] for level in levels]
        return cls(column, codes, flag, levels, np.array(support) / max(known, 1), support)

    @property
    def columns(self) -> list[str]:
        return [self.column]

    @property
    def names(self) -> list[str]:
        return [f"{self.column}={level}" for level in self.levels]

    def first(self, width: int) -> Self:
        return replace(
            self,
            levels=self.levels[:width],
            shares=self.shares[:width],
            support=self.support[:width],
        )

    def encode(self, table: Mapping[str, Array]) -> Floats:
        positions, level_sets = find_levels(tidy(table[self.column]), self.codes)
        place = {level: k for k, level in enumerate(self.levels)}
        encoded = np.zeros((len(level_sets), len(place)), np.float32)
        for row, levels in zip(encoded, level_sets, strict=True):
            row[[place[level] for level in levels if level in place]] = 1
        encoded[_known(level_sets, self.flag)] -= self.shares
        return encoded[positions]


def find_levels(cells: Array, codes: bool) -> tuple[NDArray[np.intp], list[set[str]]]:
    """Each row's position among the distinct cells, and the levels in each of those."""
    cells = parse_numbers(cells) if codes else cells
    positions, distinct = pd.factorize(cells, use_na_sentinel=False)
    return positions, [set(map(_level, _BETWEEN_LEVELS.split(str(x)))) - GAPS for x in distinct]


def count_levels(positions: NDArray[np.intp], level_sets: list[set[str]]) -> Counter[str]:
    """The rows that have each level, given what `find_levels` found."""
    counts: Counter[str] = Counter()
    for levels, count in zip(level_sets, np.bincount(positions).tolist(), strict=True):
        counts.update(dict.fromkeys(levels, count))
    return counts


def _known(level_sets: list[set[str]], flag: bool) -> Mask:
    return np.array([flag or bool(levels) for levels in level_sets], bool)


def learn_encodings(column: str, cells: Array) -> list[NumberEncoding | LevelEncoding]:
    """The encodings that suit a column: as numbers, as categories or, for codes, as both."""
    cells = tidy(cells)
    if (read := read_numbers(column, cells)) is None:
        return [LevelEncoding.learn(column, cells, codes=False)]
    encoding, numbers = read
    if encoding.may_be_codes(numbers) and 2 < len(np.unique(numbers)) <= _MAX_CODES:
        return [encoding, LevelEncoding.learn(column, cells, codes=True)]
    return [encoding]


def read_numbers(column: str, cells: Array) -> tuple[NumberEncoding, Doubles] | None:
    """The encoding and the numbers of tidy cells, if nearly all are numbers or dates, and vary."""
    present = np.count_nonzero(cells != "" if cells.dtype == object else np.isfinite(cells))
    if cells.dtype == object and present > _N_SAMPLED and _is_plain_text(cells[cells != ""]):
        return None
    for dayfirst, unit in _readings(cells):
        numbers = _as_numbers(cells, dayfirst, unit)
        numbers = numbers[np.isfinite(numbers)]
        if len(numbers) > _NUMERIC_SHARE * present and numbers.min() < numbers.max():
            return NumberEncoding.learn(column, numbers, dayfirst, unit), numbers
    return None


def _is_plain_text(cells: Array) -> bool:
    """Whether most of a sample is neither numbers nor dates. Trying every title would be slow."""
    sample = np.random.default_rng(0).choice(cells, _N_SAMPLED)
    readings = (_as_numbers(sample, *reading) for reading in _readings(sample))
    return all(np.isfinite(numbers).mean() < 0.5 for numbers in readings)


def _readings(cells: Array) -> Iterator[tuple[bool | None, str | None]]:
    """Ways to read a column as numbers: plainly or in its commonest unit, and then as dates."""
    unit = None
    if cells.dtype == object:
        numbers, units = parse_quantities(cells)
        spelled_out = np.isfinite(numbers) & np.isnan(parse_numbers(cells))
        if spelled_out.any():
            unit = pd.Series(units[spelled_out]).mode()[0]
    yield None, unit
    yield bool(day_comes_first(cells)), None


def tidy(cells: Array) -> Array:
    """Numbers as floats, and anything else as the text that a file would hold; "" is a gap."""
    if cells.dtype.kind in "iufb":
        return cells.astype(np.float64)
    several = (list, tuple, set, frozenset, np.ndarray)
    texts = ["|".join(map(str, cell)) if isinstance(cell, several) else str(cell) for cell in cells]
    positions, distinct = pd.factorize(np.array(texts, object))
    folded = [unicodedata.normalize("NFKC", text).strip().casefold() for text in distinct]
    return np.array(["" if x in GAPS else _TRUTHS.get(x, x) for x in folded], object)[positions]


def _as_numbers(cells: Array, dayfirst: bool | None, unit: str | None) -> Doubles:
    if dayfirst is not None:
        return parse_dates(cells, dayfirst)
    if unit is None:
        return parse_numbers(cells)
    numbers, units = parse_quantities(cells)
    return np.where((units == unit) | (units == ""), numbers, np.nan)


def _level(part: str) -> str:
    """A level without the brackets and quotes of a saved list, and a number in one spelling."""
    part = part.strip(" '\"[](){}").rstrip(".")
    return part if np.isnan(number := parse_number(part)) else f"{number:.15g}"
