"""Weights that are the same for every pair: SINGLE and CONST."""

from collections.abc import Callable

import numpy as np

from ..blend.combiner import Combiner, with_offset
from ..blend.held_out import Evidence, HeldOut
from ..core.arrays import Doubles, Floats
from ..core.parameters import estimator
from ..core.threads import even_ranges

N_PARTS = 4  # each serves once as the validation set
ROWS_AT_A_TIME = 1 << 13


class BestMember(Combiner):
    """All weight on the member with the least error."""

    def _learn(self, held: HeldOut, names: list[str]) -> None:
        predictions = np.clip(held.evidence.predictions, *self.data_.scale.bounds)
        errors = held.weights @ (predictions - held.ratings[:, None]) ** 2
        self.start_ = np.eye(len(names) + 1, dtype=np.float32)[errors.argmin()]

    def _weights(self, evidence: Evidence) -> Floats:
        return np.tile(self.start_, (len(evidence), 1))


@estimator
class ConstantWeights(BestMember):
    """Ridge regression on the members, shrunk towards the best one."""

    penalties: tuple[float, ...]

    def _learn(self, held: HeldOut, names: list[str]) -> None:
        super()._learn(held, names)
        self.start_ = self.start_ + self._ridge(held, with_offset)

    def _residuals(self, held: HeldOut) -> Floats:
        residuals: Floats = held.ratings - with_offset(held.evidence) @ self.start_
        return residuals

    def _ridge(self, held: HeldOut, design: Callable[[Evidence], Floats]) -> Floats:
        """Regress the start's residuals on `design`, with the penalty that validates best."""
        parts = self._rng().integers(N_PARTS, size=len(held))
        grams = [self._gram(held[parts == part], design) for part in range(N_PARTS)]
        total = np.sum(grams, axis=0)

        def error(penalty: float) -> float:
            fits = (np.append(_solve(total - gram, penalty), -1) for gram in grams)
            return float(sum(x @ gram @ x for x, gram in zip(fits, grams, strict=True)))

        return _solve(total, min(self.penalties, key=error)).astype(np.float32)

    def _gram(self, held: HeldOut, design: Callable[[Evidence], Floats]) -> Doubles:
        """Weighted inner products of the design's columns and, last, the residuals."""

        def gram(block: HeldOut) -> Doubles:
            table = np.column_stack([design(block.evidence), self._residuals(block)])
            table = table * np.sqrt(block.weights, dtype=np.float64)[:, None]
            return np.asarray(table.T @ table)

        blocks = even_ranges(len(held), ROWS_AT_A_TIME)
        return sum((gram(held[rows]) for rows in blocks), gram(held[:0]))


def _solve(gram: Doubles, penalty: float) -> Doubles:
    penalized = gram[:-1, :-1] + penalty * np.eye(len(gram) - 1)
    return np.asarray(np.linalg.solve(penalized, gram[:-1, -1]), np.float64)
