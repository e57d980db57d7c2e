"""Losses of the scores in a row, with their subgradients."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import numpy as np
from scipy.special import expit

from ...._kernels import ranking
from ....core.arrays import Array, Doubles, Floats
from ....core.records import Record, stored
from ....core.rows import Rows
from ....core.scale import Scale
from ...shared.subsets import without_muted

LONGEST_LIST = 64  # the cost of NDCG grows with the square of a list, so longer rows are dealt out
LossFunction = Callable[[Doubles, Doubles, Doubles], tuple[float, Doubles]]


def gains(ratings: Doubles, low: float, high: float) -> Doubles:
    """NDCG's `2^rating - 1`. A scale that does not lie within 0 to 10 is first mapped to 1 to 5."""
    if low < 0 or high > 10:
        ratings = 1 + 4 * (ratings - low) / (high - low or 1)
    return np.asarray(np.exp2(ratings) - 1)


class Loss(Record):
    """A convex function of the scores of one row's ratings."""

    separable: ClassVar[bool] = False  # a sum over ratings, so that items are independent too

    def labelled(self, rows: Rows) -> Rows:
        """`rows` as `__call__` wants them: weighted, and the best rating of each row first."""
        order = np.lexsort((-rows.values, rows.owners()))
        weights = np.ones_like(rows.values) if rows.weights is None else rows.weights[order]
        ordered = Rows(
            rows.indptr, rows.indices[order], rows.values[order], rows.n_columns, weights
        )
        return without_muted(ordered)

    def __call__(self, rows: Rows, scores: Floats) -> tuple[Doubles, Floats]:
        """The loss of each row, and its derivative in each score."""
        raise NotImplementedError


class ElementLoss(Loss):
    """A weighted sum over ratings."""

    separable = True

    def labelled(self, rows: Rows) -> Rows:
        return replace(rows, times=None)

    def __call__(self, rows: Rows, scores: Floats) -> tuple[Doubles, Floats]:
        losses, slopes = self.elements(rows.values, scores)
        return rows.sums(losses), slopes if rows.weights is None else slopes * rows.weights

    def elements(self, labels: Floats, scores: Floats) -> tuple[Array, Array]:
        raise NotImplementedError


class EpsilonInsensitive(ElementLoss, saved_as="epsilon-insensitive-loss"):
    epsilon: float = stored("epsilon")

    def elements(self, labels: Floats, scores: Floats) -> tuple[Array, Array]:
        errors = scores - labels
        excess = np.maximum(np.abs(errors) - np.float32(self.epsilon), 0)
        return excess, np.sign(errors) * (excess > 0)


class BinaryLoss(ElementLoss):
    """A loss on labels +1, for ratings of at least `threshold`, and -1."""

    threshold: float = stored("threshold")
    positive_weight: float = stored("positive_weight")

    def labelled(self, rows: Rows) -> Rows:
        liked = rows.values >= self.threshold
        weights = np.where(liked, self.positive_weight, 1).astype(np.float32)
        if rows.weights is not None:
            weights *= rows.weights
        return replace(rows.with_values(np.where(liked, 1, -1)), weights=weights, times=None)


class SoftMargin(BinaryLoss, saved_as="soft-margin-loss"):
    def elements(self, labels: Floats, scores: Floats) -> tuple[Array, Array]:
        shortfall = np.maximum(1 - labels * scores, 0)
        return shortfall, -labels * (shortfall > 0)


class Logistic(BinaryLoss, saved_as="logistic-loss"):
    def elements(self, labels: Floats, scores: Floats) -> tuple[Array, Array]:
        wrong = -labels * scores
        return np.maximum(wrong, 0) + np.log1p(np.exp(-np.abs(wrong))), -labels * expit(wrong)


class Ordinal(Loss, saved_as="ordinal-loss"):
    """A hinge on every pair of unequal ratings, weighted by their difference."""

    row_weight: str = stored("row_weight")

    def __call__(self, rows: Rows, scores: Floats) -> tuple[Doubles, Floats]:
        assert rows.weights is not None
        (losses, pairs), slopes = np.empty((2, len(rows))), np.empty_like(scores)
        ranking.ordinal(rows.indptr, rows.values, rows.weights, scores, losses, pairs, slopes)
        if self.row_weight == "pairs":
            return losses, slopes
        total = rows.sums() if self.row_weight == "ratings" else 1
        return _scaled(rows, losses, slopes, total / np.where(pairs > 0, pairs, 1))


class Ndcg(Loss, saved_as="ndcg-loss"):
    """A convex upper bound on 1 - NDCG, counted once for each rating of the row."""

    cutoff: int = stored("cutoff")
    scale: Scale = stored("scale")
    longest_list: int = stored("longest_list", default=LONGEST_LIST)

    def labelled(self, rows: Rows) -> Rows:
        rows, scale = super().labelled(rows), self.scale
        return rows.with_values(gains(scale.ratings(rows.values), scale.low, scale.high))

    def __call__(self, rows: Rows, scores: Floats) -> tuple[Doubles, Floats]:
        losses, slopes = np.empty(len(rows)), np.empty_like(scores)
        ranking.ndcg(
            rows.indptr, rows.values, scores, self.cutoff, self.longest_list, losses, slopes
        )
        return _scaled(rows, losses, slopes, rows.sums())


class Custom(Loss):
    """A user's `function(scores, ratings, weights)`, called once for each row."""

    function: LossFunction = stored("function")

    def __call__(self, rows: Rows, scores: Floats) -> tuple[Doubles, Floats]:
        losses, slopes = np.zeros(len(rows)), np.empty_like(scores)
        columns = np.array([scores, rows.values, rows.weights], np.float64)
        for row, (start, stop) in enumerate(pairwise(rows.indptr.tolist())):
            if start == stop:
                continue
            result = self.function(*columns[:, start:stop])
            shapes = [np.asarray(x).shape for x in result] if isinstance(result, tuple) else None
            if shapes != [(), (stop - start,)]:
                raise ValueError("a loss must return (value, gradient), with one slope per score")
            losses[row], slopes[start:stop] = result
        if not (np.isfinite(losses).all() and np.isfinite(slopes).all()):
            raise ValueError("the loss returned a value or gradient that is not finite")
        return losses, slopes


def _scaled(rows: Rows, losses: Doubles, slopes: Floats, by: Doubles) -> tuple[Doubles, Floats]:
    return losses * by, slopes * np.repeat(by.astype(np.float32), rows.counts)
