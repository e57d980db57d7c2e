"""Which features matter, judged from the errors of a model with offsets only."""

import numpy as np
from scipy.stats import chi2

from ....core.arrays import Doubles, Floats, Mask
from ....core.context import FitContext
from ....core.rows import Rows, opposite
from ..bias_baseline import BiasBaseline
from .constants import FALSE_ALARMS, FEATURE_SCALE

N_PROBES = 128


def weigh_features(context: FitContext, side: int, rng: np.random.Generator) -> tuple[Floats, Mask]:
    """For each feature of `side`, its scale as a column for the other side to weigh, and whether it
    matters at all. Features made from one source column are judged together.
    """
    data = context.data
    features, encoder = data.features(side), context.schema.encoder(side)
    scales, useful = np.zeros(features.shape[1], np.float32), np.zeros(features.shape[1], bool)
    if encoder is None or not len(useful):
        return scales, useful
    baseline = context.learn(BiasBaseline())
    errors = baseline.residuals(data.batch(opposite(side)), context.users)
    roots = errors.with_values(
        np.ones_like(errors.values) if errors.weights is None else errors.weights**0.5
    )
    errors = errors.with_values(errors.values * roots.values)
    rated = data.ratings(side).sums() > 0
    offsets = baseline.table(side, context.users)["bias"][rated]
    # Random features show how large an agreement chance alone gives.
    probes = rng.standard_normal((len(features), N_PROBES), np.float32)
    chance = np.sqrt(np.mean(_agreement(errors, probes) ** 2))
    level = FALSE_ALARMS / (encoder.groups.max() + 1)

    for group in np.unique(encoder.groups):
        columns = encoder.groups == group
        block = features[:, columns] - features[rated][:, columns].mean(axis=0)
        size = np.linalg.norm(block[rated].T @ block[rated]) / rated.sum()
        agreement = _agreement(errors, block).sum()
        # The bound is that of the most skewed case, a single squared normal.
        if agreement > size * chance * (chi2.isf(level, 1) - 1) / np.sqrt(2) > 0:
            pairs = (roots.sums(roots.values > 0) ** 2).sum() * size**2
            scales[columns] = FEATURE_SCALE * np.sqrt(agreement / pairs)
        useful[columns] = scales[columns].any() or _explains(block[rated], offsets, level)
    return scales, useful


def _agreement(errors: Rows, features: Floats) -> Doubles:
    """For each feature x, the sum of `e_j x_j e_k x_k` over pairs of ratings in the same row."""
    squares = np.bincount(errors.indices, errors.values**2, errors.n_columns)
    sums: Doubles = np.square(errors.matrix() @ features).sum(axis=0, dtype=np.float64)
    return sums - squares @ features**2


def _explains(features: Floats, offsets: Floats, level: float) -> bool:
    """The score test of a regression of the offsets on centred features."""
    offsets = offsets - offsets.mean()
    slopes, _, rank, _ = np.linalg.lstsq(features, offsets, rcond=1e-4)
    explained = np.square(features @ slopes).sum()
    return bool(rank and explained > chi2.isf(level, rank) * offsets.var() > 0)
