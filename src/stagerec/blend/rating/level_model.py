"""A probability for each level of the scale, around a given mean.

The log odds of level k are `sum_j coefficients[j] * terms[j, k] + tilt * levels[k]`. Each pair's
tilt is solved for, so that its mean level is the prediction; the terms then only have to give the
shape: how wide, how skewed, and which levels this user and this item tend to get.
"""

from typing import Self

import numpy as np

from ...core.arrays import Doubles, Floats, as_floats
from ...core.records import Record, stored
from ...members.shared.levels import Levels

SHARE_DAMPINGS = (3.0, 20.0)  # typical ratings added to a row's own counts of each level
MARGIN = 0.04  # standard deviations by which a mean stays inside the scale, so that nothing is sure
PENALTY = 10.0  # on every coefficient
NEWTON_STEPS, TILT_STEPS = 4, 8
STEP_SIZES = (1.0, 0.3, 0.1)  # of a Newton step, tried in turn
MAX_TILT_STEP = 8.0  # in log odds between the ends of the scale
MAX_FACT = 5.0  # standard deviations
LEAST_LOG_ODDS = -30.0  # against the likeliest level, so that no probability is 0
MAX_CELLS = 200_000  # ratings times levels to learn from
CURVATURE_CELLS = 40_000  # of those, for the curvature: Newton's method needs it only roughly


class LevelModel(Record, saved_as="level-model"):
    """Its inputs are each pair's mean, facts about it, and its user's and item's level counts."""

    levels: Floats = stored("levels")
    shares: Floats = stored("shares")  # of each level among all ratings
    shapes: Floats = stored("shapes")  # over the levels: wider, and more skewed
    centre: Floats = stored("centre")  # of the facts
    spread: Floats = stored("spread")
    coefficients: Floats = stored("coefficients")
    dampings: tuple[float, ...] = stored("dampings", default=SHARE_DAMPINGS)
    margin: float = stored("margin", default=MARGIN)

    @classmethod
    def learned(
        cls,
        levels: Floats,
        means: Floats,
        facts: Floats,
        counts: Floats,
        outcomes: Levels,
        weights: Floats,
    ) -> Self:
        """Penalized maximum likelihood. `counts` is (pairs, sides, levels)."""
        totals = np.bincount(outcomes, weights, len(levels)) + 1
        shares = as_floats(totals / totals.sum())
        roots = np.sqrt(shares)[:, None]
        # Polynomials up to the cubic, orthonormal under the shares. The tilt replaces the line.
        shapes = np.linalg.qr(np.vander(levels, 4, increasing=True) * roots)[0] / roots
        centre = facts.sum(axis=0) / max(len(facts), 1)
        spread = np.sqrt(((facts - centre) ** 2).sum(axis=0) / max(len(facts), 1) + 0.01)
        fields = levels, shares, as_floats(shapes[:, 2:].T), as_floats(centre), as_floats(spread)
        blank = cls(*fields, np.zeros(0, np.float32))
        terms = blank.terms(means, facts, counts)
        return cls(*fields, blank._newton(terms, means, outcomes, weights))

    def probabilities(self, means: Floats, facts: Floats, counts: Floats) -> Floats:
        """(pairs, levels)."""
        return self._tilted(self.terms(means, facts, counts), self.coefficients, means).T

    def terms(self, means: Floats, facts: Floats, counts: Floats) -> Floats:
        """(terms, levels, pairs)."""
        units, shares = np.eye(len(self.levels), dtype=np.float32)[:, :, None], self.shares[:, None]
        inside = self._inside(means)
        scaled = np.clip((facts - self.centre) / self.spread, -MAX_FACT, MAX_FACT).T
        scaled = np.vstack([inside**2, scaled])[:, None]
        counts = np.ascontiguousarray(counts.transpose(1, 2, 0))
        gaps = np.abs(self.levels[:, None] - inside)
        blocks = [units * np.ones_like(inside), units * inside, gaps[None]]
        blocks += [scaled * shape[:, None] for shape in self.shapes]
        blocks += [np.log1p(counts / (damping * shares)) for damping in self.dampings]
        return np.concatenate(blocks, dtype=np.float32)

    def _inside(self, means: Floats) -> Floats:
        margin = min(self.margin, (self.levels[-1] - self.levels[0]) / 4)
        return as_floats(np.clip(means, self.levels[0] + margin, self.levels[-1] - margin))

    def _tilted(self, terms: Floats, coefficients: Floats, means: Floats) -> Floats:
        """(levels, pairs), by Newton steps on the log odds of the mean's place in the scale."""
        logits = np.tensordot(coefficients, terms, 1) + np.log(self.shares)[:, None]
        places = (self.levels - self.levels[0]) / max(self.levels[-1] - self.levels[0], 1e-9)
        wanted = np.interp(self._inside(means), self.levels, places).astype(np.float32)
        for _ in range(TILT_STEPS):
            odds = np.exp(np.maximum(logits - logits.max(axis=0), LEAST_LOG_ODDS))
            odds /= odds.sum(axis=0)
            above, below = places @ odds + 1e-20, (1 - places) @ odds + 1e-20
            # The slope of log(above / below) in the tilt is variance / (above * below).
            variance = above * below - (places * (1 - places)) @ odds
            gap = np.log((wanted + 1e-20) * below / ((1 - wanted) * above))
            step = gap * above * below / np.maximum(variance, 1e-12)
            logits += places[:, None] * np.clip(step, -MAX_TILT_STEP, MAX_TILT_STEP)
        return np.asarray(odds)

    def _newton(self, terms: Floats, means: Floats, outcomes: Levels, weights: Floats) -> Floats:
        pairs, n_terms = np.arange(len(means)), len(terms)

        def evaluated(coefficients: Doubles) -> tuple[float, Floats]:
            chances = self._tilted(terms, as_floats(coefficients), means)
            fit = np.sum(weights * np.log(chances[outcomes, pairs]), dtype=np.float64)
            return float(PENALTY * coefficients @ coefficients / 2 - fit), chances

        some = slice(None, None, terms[0].size // CURVATURE_CELLS + 1)
        some_terms, some_weights = terms[:, :, some].copy(), weights[some] * some.step
        coefficients = np.zeros(n_terms)
        loss, chances = evaluated(coefficients)
        for _ in range(NEWTON_STEPS):
            gradient = scores(terms, self.levels, chances, outcomes, weights)
            information = _information(some_terms, self.levels, chances[:, some], some_weights)
            information += PENALTY * np.eye(n_terms)
            step = np.linalg.solve(information, gradient - PENALTY * coefficients)
            for size in STEP_SIZES:
                new_loss, new_chances = evaluated(coefficients + size * step)
                if new_loss < loss:
                    coefficients, loss, chances = coefficients + size * step, new_loss, new_chances
                    break
        return as_floats(coefficients)


def scores(
    terms: Floats, levels: Floats, chances: Floats, outcomes: Levels, weights: Floats
) -> Doubles:
    """The log likelihood's gradient in the coefficients.

    The tilt undoes whatever a term has in common with the levels, so that part is taken out.
    """
    errors = -chances
    errors[outcomes, np.arange(len(outcomes))] += 1
    centred = _standardized(levels, chances)
    errors -= chances * centred * (errors * centred).sum(axis=0)
    gradient: Floats = terms.reshape(len(terms), -1) @ (errors * weights).ravel()
    return np.asarray(gradient, np.float64)


def _information(terms: Floats, levels: Floats, chances: Floats, weights: Floats) -> Doubles:
    """The covariance of the `scores`."""
    flat, roots = terms.reshape(len(terms), -1), np.sqrt(weights)
    weighted = flat * np.sqrt(chances * weights).ravel()
    information = (weighted @ weighted.T).astype(np.float64)
    for direction in (chances * roots, chances * _standardized(levels, chances) * roots):
        along = np.einsum("jkn,kn->jn", terms, direction)
        information -= along @ along.T
    return np.asarray(information)


def _standardized(levels: Floats, chances: Floats) -> Floats:
    """The levels, with mean 0 and variance 1 under each pair's chances."""
    centred = levels[:, None] - levels @ chances
    return as_floats(centred / np.sqrt((chances * centred**2).sum(axis=0) + 1e-9))
