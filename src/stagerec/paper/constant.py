"""Weights that are the same for every pair: SINGLE and CONST."""

from collections.abc import Callable, Sequence

import numpy as np

from ..blend.rating.held_out import HeldOut, MetaFeatures
from ..blend.rating.weights import Weights
from ..core.arrays import Doubles, Floats, as_floats
from ..core.contract import UserStates
from ..core.records import stored
from ..core.runtime.threads import even_ranges

N_PARTS = 4  # each serves once as the validation set
ROWS_AT_A_TIME = 1 << 13

Design = Callable[[MetaFeatures], Floats]


class ConstantWeights(Weights, saved_as="constant-weights"):
    start: Floats = stored("start")

    def at(self, users: UserStates, meta: MetaFeatures) -> Floats:
        return np.tile(self.start, (len(meta), 1))


def best_member(held: HeldOut, bounds: tuple[float, float]) -> Floats:
    """All weight on the member with the least error."""
    errors = held.weights @ (np.clip(held.meta.predictions, *bounds) - held.ratings[:, None]) ** 2
    weights = np.zeros(len(errors) + 1, np.float32)
    weights[errors.argmin()] = 1
    return weights


def residuals(held: HeldOut, start: Floats) -> Floats:
    return held.ratings - held.meta.with_offset() @ start


def validated_ridge(
    held: HeldOut,
    start: Floats,
    design: Design,
    penalties: Sequence[float],
    rng: np.random.Generator,
) -> Floats:
    """Regress the start's residuals on `design`, with the penalty that validates best."""
    parts = rng.integers(N_PARTS, size=len(held))
    grams = [_gram(held[parts == part], start, design) for part in range(N_PARTS)]
    total = np.sum(grams, axis=0)

    def error(penalty: float) -> float:
        # The squared error of coefficients b is the Gram's quadratic form at [b, -1].
        fits = (np.append(_solve(total - gram, penalty), -1) for gram in grams)
        return float(sum(x @ gram @ x for x, gram in zip(fits, grams, strict=True)))

    return as_floats(_solve(total, min(penalties, key=error)))


def _gram(held: HeldOut, start: Floats, design: Design) -> Doubles:
    """Weighted inner products of the design's columns and, last, the residuals."""

    def gram(block: HeldOut) -> Doubles:
        table = np.column_stack([design(block.meta), residuals(block, start)])
        table = table * np.sqrt(block.weights, dtype=np.float64)[:, None]
        return np.asarray(table.T @ table)

    blocks = even_ranges(len(held), ROWS_AT_A_TIME)
    return sum((gram(held[rows]) for rows in blocks), gram(held[:0]))


def _solve(gram: Doubles, penalty: float) -> Doubles:
    penalized = gram[:-1, :-1] + penalty * np.eye(len(gram) - 1)
    return np.asarray(np.linalg.solve(penalized, gram[:-1, -1]), np.float64)
