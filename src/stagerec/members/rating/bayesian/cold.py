"""Rows without events, whose embedding lies outside all that was fitted, follow their features."""

import numpy as np

from ....core.arrays import Codes, Doubles, Floats
from ...shared.linalg import gram
from .constants import EVIDENCE_ROUNDS, FIRST_PENALTY, PENALTY_RANGE


def cold_coefficients(features: Floats, groups: Codes, table: Floats, weights: Doubles) -> Floats:
    """The map from `[1, features]` to rows `[factors, bias]`, fitted to those of `table`."""
    parts = (table[:, :-1], table[:, -1:])  # features may tell the bias and not the taste
    return np.hstack([evidence_ridge(features, groups, part, weights) for part in parts])


def evidence_ridge(covariates: Floats, groups: Codes, targets: Floats, weights: Doubles) -> Floats:
    """Weighted ridge regression with a penalty per group, set by MacKay's evidence updates.

    The first row of the result is the intercept, which is not penalized.
    """
    share = (weights / weights.sum()).astype(np.float32)
    centre, mean = share @ covariates, share @ targets
    if not len(groups):
        return np.asarray(mean[None])
    weights = np.sqrt(weights)  # slopes need many rows more than they need the right mix
    weights = weights * weights.sum() / (weights**2).sum()  # they add up to the effective rows
    root = np.sqrt(weights).astype(np.float32)[:, None]
    share = (weights / weights.sum()).astype(np.float32)
    covariates, targets = ((table - share @ table) * root for table in (covariates, targets))
    square, cross = gram(covariates), gram(covariates, targets)
    variance = float((targets**2).sum()) / weights.sum()
    penalties = np.full(groups.max() + 1, FIRST_PENALTY)
    for _ in range(EVIDENCE_ROUNDS):
        inverse = np.linalg.inv(square + np.diag(penalties[groups]))
        fitted = inverse @ cross
        # penalty = noise variance * well-determined coefficients / their sum of squares
        used = np.bincount(groups, 1 - penalties[groups] * np.diag(inverse))
        sizes = np.bincount(groups, (fitted**2).sum(axis=1))
        penalties = np.clip(used * variance / (sizes + 1e-30), *PENALTY_RANGE)
    return np.vstack([mean - centre @ fitted, fitted], dtype=np.float32)
