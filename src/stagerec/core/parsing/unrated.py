"""Telling ratings from codes for "not rated", and from counts."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..arrays import Doubles, Mask
from ..checks import NoRatingsError, refuse_rows

Unrated = float | Sequence[float] | None

MIN_ROWS = 20  # fewer ratings show no shape
_MAX_CODES = 3  # surveys have several, such as 97, 98 and 99
_USUAL_CODE = re.compile(r"-?(9+[78]?|77+|88+|255)")
_CODE_SHARE = 0.05  # any other number is a code only if it is frequent, and else a mere outlier
_CODE_WIDTHS = 5  # and only if it lies this many widths of the scale beyond it
_ZERO_SHARE = 0.15  # a few zeros are the foot of an ordinary scale
_LOW_END, _LEANS_HIGH = 0.3, 0.45  # as shares of the highest rating
_MOST_STARS = 10  # up to which whole numbers are ratings, however skewed
_TAIL_MEDIANS = 8  # that the largest of counts exceeds
_BLOCK = 1 << 16


def find_unrated(values: Doubles, unrated: Unrated) -> Mask:
    """Which values are one of the codes. NaN as a code stands for the gaps."""
    try:
        codes = np.array([] if unrated is None else unrated, np.float64).ravel()
    except (TypeError, ValueError):
        raise ValueError(f"unrated must be a number or several, got {unrated!r}") from None
    return np.isin(values, codes) | (np.isnan(values) & np.isnan(codes).any())


def check_ratings(values: Doubles, allow_counts: bool = False) -> None:
    """Refuse values that do not look like ratings on one scale. NaN is passed over."""
    levels, counts = _tally(values)
    if _has_long_tail(levels, counts):
        if allow_counts:
            return
        raise NoRatingsError.because(
            f"the ratings look like counts, with a long tail up to {levels[-1]:g}; "
            "give scale= if they are ratings"
        )
    if (code := _find_code(levels, counts)) is not None:
        cause = (
            f"the rating {code:g} stands apart from the others, like a code for 'not rated'; "
            f"pass unrated={code:g} if it is one, or scale= if it is a rating"
        )
        refuse_rows(values == code, cause)


def look_like_counts(values: Doubles) -> bool:
    """Whether these are whole numbers, mostly small, with a long tail."""
    return _has_long_tail(*_tally(values))


def _tally(values: Doubles) -> tuple[Doubles, NDArray[np.intp]]:
    """The distinct values in order, and their counts. Any fraction counts as a half."""
    levels, counts = [np.empty(0)], [np.empty(0, np.intp)]
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        found = np.unique_counts(np.floor(block) / 2 + np.ceil(block) / 2)
        levels.append(found.values[np.isfinite(found.values)])
        counts.append(found.counts[np.isfinite(found.values)])
    distinct, places = np.unique(np.concatenate(levels), return_inverse=True)
    return distinct, np.bincount(places, np.concatenate(counts)).astype(np.intp)


def _has_long_tail(levels: Doubles, counts: NDArray[np.intp]) -> bool:
    if counts.sum() < MIN_ROWS or len(levels) <= _MOST_STARS or levels[0] < 0 or (levels % 1).any():
        return False
    running = np.cumsum(counts * (levels > 0))
    median = levels[running.searchsorted(running[-1] / 2)]
    tail = _TAIL_MEDIANS * median
    largest_without_codes = levels[-1 - _MAX_CODES]  # codes alone make no tail
    return bool(levels[-1] > max(tail, _MOST_STARS) and largest_without_codes >= tail / 2)


def _find_code(levels: Doubles, counts: NDArray[np.intp]) -> float | None:
    for n_codes in range(1, min(_MAX_CODES, len(levels) - 2) + 1):
        for direction in (1, -1):  # above the scale, then below it
            ordered, tally = levels[::direction], counts[::direction]
            codes, scale = ordered[-n_codes:], ordered[:-n_codes]
            if _lie_far_out(codes, scale, tally[-n_codes:].sum(), counts.sum()):
                return float(ordered[-1])
    if counts.sum() >= MIN_ROWS and len(levels) > 3 and levels[-1] >= 4:
        # No scale runs from -1 to 4 or more.
        if levels[0] == -1 and levels[1] >= 0:
            return -1
        if levels[0] == 0 and _is_spike_at_zero(levels, counts):
            return 0
    return None


def _lie_far_out(codes: Doubles, scale: Doubles, n_coded: int, n_rows: int) -> bool:
    """Whether `codes`, which continue the order of `scale`, are too far from it to be ratings."""
    usual = all(_USUAL_CODE.fullmatch(f"{code:.17g}") for code in codes)
    # 77 or 99 beside ratings up to 8, or 999 beside those up to 100, is plain in the fewest rows.
    if usual and abs(codes).min() >= 9 * max(abs(scale).max(), 8):
        return True
    if n_rows - n_coded < MIN_ROWS or (codes % 1).any():
        return False
    gap, span = abs(codes[0] - scale[-1]), abs(scale[-1] - scale[0])
    if usual:  # two levels show little of a scale's width
        return bool(gap >= span if len(scale) > 2 else gap > _CODE_WIDTHS * span)
    is_far = gap > max(_CODE_WIDTHS * span, abs(scale).max(), _MOST_STARS)
    return bool(is_far and n_coded >= _CODE_SHARE * n_rows)


def _is_spike_at_zero(levels: Doubles, counts: NDArray[np.intp]) -> bool:
    """Whether zeros are many, far more than the low ratings, while the others lean high."""
    n_low = counts[1:][levels[1:] <= _LOW_END * levels[-1]].sum()
    mean = np.average(levels[1:], weights=counts[1:])
    many = counts[0] >= _ZERO_SHARE * counts.sum() and counts[0] > 2 * n_low
    return bool(many and mean >= _LEANS_HIGH * levels[-1])
