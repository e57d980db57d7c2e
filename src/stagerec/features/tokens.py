"""How one column of attributes becomes tokens."""

import re
from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ..core.arrays import Array, Doubles
from ..core.records import Record, stored
from .encodings import NumberEncoding, count_levels, find_levels, read_numbers, tidy

N_RANGES = 8  # that a column of numbers is cut into
WORDY = 1.5  # words to a level, from which on a column is also read as text
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese, where a character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{2,}}")


class Tokens(Record):
    """One way to read a column as tokens."""

    column: str = stored("column")

    def encode(self, cells: Array) -> sparse.csr_array:
        """(cells, tokens), with values up to 1."""
        raise NotImplementedError


class Labels(Tokens, saved_as="label-tokens"):
    """The levels of a column, one or several to a cell; or else its words."""

    as_words: bool = stored("as_words")
    labels: tuple[str, ...] = stored("labels")

    @cached_property
    def _places(self) -> dict[str, int]:
        return {label: k for k, label in enumerate(self.labels)}

    def encode(self, cells: Array) -> sparse.csr_array:
        positions, found = _label_sets(tidy(cells), self.as_words)
        columns = [
            sorted(self._places[x] for x in labels & self._places.keys()) for labels in found
        ]
        indptr = np.cumsum([0, *map(len, columns)])
        indices = np.array([k for row in columns for k in row], np.int64)
        shape = (len(found), len(self.labels))
        return sparse.csr_array((np.ones(len(indices)), indices, indptr), shape)[positions]


class Ranges(Tokens, saved_as="range-tokens"):
    """A number or a date, shared between the two nearest of a few knots, so near ones match."""

    numbers: NumberEncoding = stored("numbers")
    knots: Doubles = stored("knots")

    def encode(self, cells: Array) -> sparse.csr_array:
        values = self.numbers.parse(cells)
        shares = [np.interp(values, self.knots, peak) for peak in np.eye(len(self.knots))]
        return sparse.csr_array(np.where(np.isfinite(values), shares, 0).T)


def learn_tokens(column: str, cells: Array) -> list[Tokens]:
    """Numbers give ranges, and whole ones labels too, since they may be codes."""
    cells = tidy(cells)
    found: list[Tokens] = []
    if (read := read_numbers(column, cells)) is not None:
        encoding, numbers = read
        knots = np.unique(np.quantile(numbers, np.linspace(0, 1, N_RANGES + 1), method="nearest"))
        if not encoding.may_be_codes(numbers):
            return [Ranges(column, encoding, knots)]
        if len(knots) > 2:
            found.append(Ranges(column, encoding, knots))
    levels = _label_counts(cells, as_words=False)
    if levels.keys() <= {"0", "1"}:  # a flag: only "yes" is a token
        return [Labels(column, False, ("1",))]
    found.append(Labels(column, False, _shared(levels)))
    n_words = sum(count * _count_words(level) for level, count in levels.items())
    if n_words > WORDY * levels.total():
        found.append(Labels(column, True, _shared(_label_counts(cells, as_words=True))))
    return found


def _count_words(level: str) -> int:
    """A tag like "sci-fi" or "new_wave" is one word."""
    return len(_WORD.findall(level.replace("_", "").replace("-", "")))


def _label_sets(cells: Array, as_words: bool) -> tuple[Array, list[set[str]]]:
    if not as_words:
        return find_levels(cells, codes=False)
    positions, distinct = pd.factorize(cells, use_na_sentinel=False)
    return positions, [set(_WORD.findall(str(text))) for text in distinct]


def _label_counts(cells: Array, as_words: bool) -> Counter[str]:
    return count_levels(*_label_sets(cells, as_words))


def _shared(counts: Counter[str]) -> tuple[str, ...]:
    """The labels of more than one row."""
    return tuple(sorted(label for label, count in counts.items() if count > 1))
