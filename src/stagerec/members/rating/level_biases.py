"""User and item biases that look at which ratings were given, and not only at their mean."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from ...core.arrays import Doubles, Floats, as_floats
from ...core.context import FitContext
from ...core.contract import Pairs, Predictor, UserStates
from ...core.dataset import Batch
from ...core.parameters import estimator, whole
from ...core.records import Record, stored
from ...core.rows import ITEM, SIDES, USER, Rows, opposite
from ...core.tables import Table
from ..shared.linalg import gram, sparse_product
from ..shared.newcomers import newcomer_weights
from .base import Model

N_ROUNDS = 2
BASIS_RATINGS = 50_000  # are enough to make polynomials about orthonormal
PAIR_DAMPING = 5.0  # ratings; rows longer than this count by their length, not by its square
PRIOR_CORRELATION, PRIOR_PAIRS = 0.1, 20.0  # between two ratings of one row
MAX_CORRELATION = 0.9
TREND_PENALTIES = np.diag([1e-6, 20.0])  # on the intercept, and on the slope in the log count
OUTLIER = 3.5  # standard deviations, beyond which the higher powers stop growing


class Shrinkage(Record, saved_as="level-shrinkage"):
    """One side's random effects, along axes on which they and the noise are both uncorrelated."""

    axes: Doubles = stored("axes")
    correlations: Doubles = stored("correlations")  # between two ratings of a row, on each axis
    trend: Doubles = stored("trend")  # from [1, log count] to a row's prior mean on the axes
    cold_log_count: float = stored("cold_log_count")

    def effects(self, residuals: Floats, batch: Batch) -> Floats:
        """Each row's posterior mean, which trusts its own mean by `n c / (1 + (n - 1) c)`."""
        ratings = batch.ratings
        totals, shared = ratings.sums()[:, None], self.correlations
        prior = _with_log_count(batch, self.cold_log_count) @ self.trend
        gaps = _row_sums(ratings, residuals) @ self.axes - totals * prior
        on_axes = prior + gaps * shared / (1 + (totals - 1) * shared)
        return as_floats(on_axes @ np.linalg.inv(self.axes))


class LevelEffects(Predictor, saved_as="level-effects"):
    """The column "effects" holds each row's effect on each polynomial of the rating."""

    bounds: tuple[float, float] = stored("bounds")
    polynomials: Floats = stored("polynomials")  # from powers; the first gives the rating
    shrinkages: dict[int, Shrinkage] = stored("shrinkages")

    def encode(self, batch: Batch, users: UserStates) -> Table:
        residuals = self.residuals(batch, users)
        return Table(effects=self.shrinkages[batch.side].effects(residuals, batch))

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        user_effects, item_effects = users[self]["effects"], self.items["effects"]
        return as_floats(user_effects[pairs.users, 0] + item_effects[pairs.items, 0])

    def residuals(self, batch: Batch, users: UserStates) -> Floats:
        """The polynomials of each rating, less the other side's effects."""
        others = self.table(opposite(batch.side), users)["effects"]
        powers = _powers(batch.ratings.values, self.bounds, len(self.polynomials) - 1)
        return as_floats(powers @ self.polynomials - others.take(batch.ratings.indices, axis=0))


@estimator
class LevelBiases(Model, saved_as="LevelBiases"):
    """Predicts `a[u] + b[i]`, with biases that weigh each level by what it tells.

    On a J-shaped scale, one star among an item's ratings may say much about its next rating,
    and four stars instead of five almost nothing. So the powers of the rating are fitted together,
    as crossed random effects whose covariances are estimated from pairs of ratings in one row.
    The prior mean of a row follows its log count.

    Parameters
    ----------
    degree : int, default 4
        The highest power. 4 tells five levels apart, and 1 gives plain biases.
    """

    degree: int = whole(4, 1, 6)

    def learn(self, context: FitContext) -> LevelEffects:
        data, bounds = context.data, context.scale.bounds
        polynomials = _polynomials(data.ratings(), bounds, self.degree)
        blank = [np.zeros((data.shape[s], polynomials.shape[1]), np.float32) for s in SIDES]
        part = LevelEffects(bounds, polynomials, {}, items=Table(effects=blank[ITEM]))
        users = Table(effects=blank[USER])
        for side in (USER, ITEM) * N_ROUNDS + (USER,):
            batch = data.batch(side)
            residuals = part.residuals(batch, {part: users})
            shrinkage = _estimate(residuals, batch)
            table = Table(effects=shrinkage.effects(residuals, batch))
            users, items = (table, part.items) if side == USER else (users, table)
            part = replace(part, shrinkages={**part.shrinkages, side: shrinkage}, items=items)
        context.users[part] = users
        return part


def _estimate(residuals: Floats, batch: Batch) -> Shrinkage:
    """Moment estimates: two ratings of one row have nothing in common but the row's effect."""
    ratings = batch.ratings
    weights, totals = ratings.filled("weights"), ratings.sums()
    design, raw_sums = _with_log_count(batch, 0.0), _row_sums(ratings, residuals)
    scatter = design.T * totals @ design + TREND_PENALTIES
    rough_trend = np.linalg.solve(scatter, design.T @ raw_sums)
    centred = residuals - np.repeat(as_floats(design @ rough_trend), ratings.counts, axis=0)
    total = gram(centred * weights[:, None], centred) / totals.sum()
    total += 1e-4 * np.eye(len(total))  # the covariance of one rating, kept invertible

    # The sum over pairs in a row is the square of the row's sum, less each rating's own square.
    shares, sums = 1 / (totals + PAIR_DAMPING), raw_sums - totals[:, None] * (design @ rough_trend)
    own = as_floats(np.repeat(shares, ratings.counts) * weights**2)
    products = sums.T * shares @ sums - gram(centred * own[:, None], centred)
    n_pairs = shares @ totals**2 - own.sum(dtype=np.float64)
    shared = (products + PRIOR_PAIRS * PRIOR_CORRELATION * total) / (n_pairs + PRIOR_PAIRS)
    correlations, axes = eigh(shared, total)
    correlations = np.clip(correlations, 0, MAX_CORRELATION)

    # Generalized least squares: the sum of n ratings has a variance of n (1 + (n - 1) c).
    trend = []
    for correlation, on_axis in zip(correlations, (raw_sums @ axes).T, strict=True):
        weighted = design.T / (1 + (totals - 1) * correlation)
        scatter = weighted * totals @ design + TREND_PENALTIES
        trend.append(np.linalg.solve(scatter, weighted @ on_axis))
    cold_log_count = float(np.average(design[:, 1], weights=newcomer_weights(batch)))
    return Shrinkage(axes, correlations, np.column_stack(trend), cold_log_count)


def _polynomials(ratings: Rows, bounds: tuple[float, float], degree: int) -> Floats:
    """The rating, then orthonormal polynomials of it, as many as its levels allow."""
    step = len(ratings.values) // BASIS_RATINGS + 1
    roots = np.sqrt(step * ratings.filled("weights")[::step] / ratings.sums().sum())[:, None]
    weighted = _powers(ratings.values[::step], bounds, degree).astype(float) * roots
    triangle = np.asarray(np.linalg.qr(weighted, mode="r"))
    # On k levels, the powers from k on depend on the lower ones.
    n = max(int(np.cumprod(np.abs(triangle.diagonal()) > 1e-3).sum()), 2)
    polynomials = np.zeros((degree + 1, n - 1), np.float32)
    polynomials[1, 0] = 1
    if n > 2:
        polynomials[:n, 1:] = np.linalg.inv(triangle[:n, :n])[:, 2:]
    return polynomials


def _powers(values: Floats, bounds: tuple[float, float], degree: int) -> Floats:
    """1, the rating, and higher powers of it, kept from growing with outliers."""
    bounded = np.clip(values, max(bounds[0], -OUTLIER), min(bounds[1], OUTLIER))
    powers = np.ones((degree + 1, len(values)), np.float32)
    for k in range(degree):
        np.multiply(powers[k], bounded, out=powers[k + 1])
    powers[1] = values
    return powers.T


def _row_sums(ratings: Rows, table: Floats) -> Doubles:
    entries = np.arange(len(table), dtype=np.int32)
    by_entry = replace(ratings, indices=entries, n_columns=len(table))
    return sparse_product(by_entry, table, ratings.weights).astype(np.float64)


def _with_log_count(batch: Batch, cold: float) -> Doubles:
    counts = batch.seen.counts
    logs = np.where(counts > 0, np.log(np.maximum(counts, 1)), cold)
    return np.column_stack([np.ones_like(logs), logs])
