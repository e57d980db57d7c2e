"""Prediction intervals by split conformal calibration of scaled errors."""

from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.rows import ITEM, USER
from ..core.storable import Storable
from .combiner import ridge
from .held_out import Evidence, HeldOut

LEVELS = np.linspace(0, 1, 1001)


class Intervals(Storable):
    """A regression says how large a pair's error tends to be; held-out errors calibrate it."""

    def __init__(self, held: HeldOut, predictions: Floats) -> None:
        errors, design = np.abs(held.ratings - predictions), _design(held.evidence, predictions)
        self.typical = float(errors.sum() / max(len(held), 1)) + 1e-6
        self.slopes = ridge(design, errors - self.typical, held.weights, 30.0)
        self.quantiles = np.full(len(LEVELS), 1e30)  # with no evidence, the whole scale
        if held.weights.any():
            scaled = errors / self._sizes(design)
            self.quantiles = np.quantile(
                scaled, LEVELS, weights=held.weights, method="inverted_cdf"
            )

    def _sizes(self, design: Floats) -> Any:
        return np.maximum(self.typical + design @ self.slopes, 0.3 * self.typical)

    def half_widths(self, evidence: Evidence, predictions: Floats, level: float) -> Floats:
        sizes = self._sizes(_design(evidence, predictions))
        return np.asarray(sizes * np.interp(level, LEVELS, self.quantiles), np.float32)


def _design(evidence: Evidence, predictions: Floats) -> Floats:
    disagreement = evidence.predictions.std(axis=1)
    flags = [evidence.cold(USER), evidence.cold(ITEM), np.ones(len(evidence), bool)]
    return np.column_stack([evidence.statistics, predictions, predictions**2, disagreement, *flags])
