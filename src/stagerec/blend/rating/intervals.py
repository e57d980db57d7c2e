"""Intervals on a continuous scale: quantiles of held-out errors, scaled by their expected size."""

from typing import Self

import numpy as np

from ...core.arrays import Doubles, Floats, as_floats
from ...core.records import Record, stored
from ...core.rows import ITEM, USER
from .held_out import HeldOut, MetaFeatures
from .weights import ridge

N_QUANTILES, PENALTY = 1001, 30.0
LEAST_SIZE = 0.3  # of an expected error, as a share of the typical one


class Intervals(Record, saved_as="intervals"):
    """A regression says how large a pair's error tends to be; held-out errors calibrate it."""

    typical: float = stored("typical")
    slopes: Doubles = stored("slopes")
    quantiles: Doubles = stored("quantiles")
    least_size: float = stored("least_size", default=LEAST_SIZE)

    @classmethod
    def learn(cls, held: HeldOut, predictions: Floats) -> Self:
        errors = np.abs(held.ratings - predictions)
        typical = float(errors.sum() / max(len(held), 1)) + 1e-6
        slopes = ridge(_design(held.meta, predictions), errors - typical, held.weights, PENALTY)
        # Without held-out ratings, an interval is as wide as the scale.
        whole_scale = cls(typical, slopes, np.full(N_QUANTILES, 1e30))
        if not held.weights.any():
            return whole_scale
        scaled = errors / whole_scale.expected_errors(held.meta, predictions)
        levels = np.linspace(0, 1, N_QUANTILES)
        quantiles = np.quantile(scaled, levels, weights=held.weights, method="inverted_cdf")
        return cls(typical, slopes, quantiles)

    def expected_errors(self, meta: MetaFeatures, predictions: Floats) -> Doubles:
        sizes = self.typical + _design(meta, predictions) @ self.slopes
        return np.maximum(sizes, self.least_size * self.typical)

    def bounds(self, meta: MetaFeatures, predictions: Floats, level: float) -> Floats:
        """(pairs, 2)."""
        quantile = np.interp(level, np.linspace(0, 1, len(self.quantiles)), self.quantiles)
        widths = self.expected_errors(meta, predictions) * quantile
        return as_floats(np.column_stack([predictions - widths, predictions + widths]))


def _design(meta: MetaFeatures, predictions: Floats) -> Floats:
    disagreement = meta.predictions.std(axis=1)
    flags = [meta.cold(USER), meta.cold(ITEM), np.ones(len(meta), bool)]
    return np.column_stack([meta.statistics, predictions, predictions**2, disagreement, *flags])
