"""The listwise loss: a softmax over each shortlist should find its held-out picks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Array, Codes, Doubles, Floats, Mask, as_codes, as_floats
from ...core.rows import Rows
from ...core.threads import even_ranges, run
from ...members.shared.linalg import sparse_product

MOST_STEPS, MOST_HALVINGS, LEAST_GAIN = 30, 12, 0.1  # of Newton's method
FOCUS, USUAL_CHANCE = 0.25, 0.02
ROWS_PER_TASK = 1 << 12


@dataclass(frozen=True)
class Lists:
    """Shortlists end to end, none empty.

    Within a list, p is the softmax of `score + offset`. An item that was kept with the chance c, to
    stand for others that were dropped, has the offset `-log c`.

    An answer's loss is `gain * (1 - r^FOCUS) / FOCUS` with `r = p / USUAL_CHANCE`. As FOCUS goes
    to 0 this becomes `-gain * log r`; above 0, answers that are out of reach of the top pull less.
    """

    lengths: Codes
    gains: Floats
    offsets: Floats

    @cached_property
    def starts(self) -> Codes:
        return as_codes(np.cumsum(self.lengths) - self.lengths)

    @cached_property
    def hits(self) -> Array:
        return np.flatnonzero(self.gains)

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def spread(self, values: Array) -> Array:
        """One value for each list, as one for each row."""
        return np.repeat(values, self.lengths, axis=0)

    def keep(self, lists: Mask) -> "Lists":
        rows = self.spread(lists)
        return Lists(self.lengths[lists], self.gains[rows], self.offsets[rows])

    def chances(self, scores: Floats) -> Floats:
        """p."""
        odds = scores + self.offsets
        odds -= self.spread(np.maximum.reduceat(odds, self.starts))
        np.exp(np.maximum(odds, -60, out=odds), out=odds)
        odds /= self.spread(self.sums(odds))
        return odds

    def losses(self, chances: Floats) -> Doubles:
        """The loss of each of the `hits`."""
        return self.gains[self.hits] * (1 - self._focus(chances).astype(np.float64)) / FOCUS

    def derivatives(self, chances: Floats) -> tuple[Floats, Floats]:
        """Minus the gradient in each score, and the curvature of a term centred in its list."""
        pulls = np.zeros_like(self.gains)
        pulls[self.hits] = self.gains[self.hits] * self._focus(chances)
        expected = self.spread(self.sums(pulls)) * chances
        return pulls - expected, expected

    def _focus(self, chances: Floats) -> Floats:
        return as_floats((chances[self.hits] / USUAL_CHANCE) ** FOCUS)

    def means(self, chances: Floats, table: Floats) -> Floats:
        """Each list's mean row of `table` under `chances`."""
        n = len(chances)
        rows = Rows(np.append(self.starts, np.int32(n)), np.arange(n, dtype=np.int32), chances, n)
        return sparse_product(rows, table, chances)


def constant_weights(lists: Lists, terms: Floats, prior: Floats, penalty: float) -> Floats:
    """The w that minimizes the loss of `terms @ w`, plus `penalty |w - prior|^2 / 2`.

    Newton's method, with halved steps where a whole one would overshoot.
    """

    def evaluate(weights: Floats) -> tuple[Floats, float]:
        chances = lists.chances(terms @ weights)
        return chances, lists.losses(chances).sum() + penalty * np.sum((weights - prior) ** 2) / 2

    if not len(terms):
        return prior
    weights, (chances, loss) = prior, evaluate(prior)
    for _ in range(MOST_STEPS):
        descent = lists.derivatives(chances)[0] @ terms - penalty * (weights - prior)
        hessian = _hessian(lists, chances, terms) + penalty * np.eye(len(prior))
        step = as_floats(np.linalg.solve(hessian, descent))
        if abs(descent @ step) / 2 < LEAST_GAIN:
            break
        for _ in range(MOST_HALVINGS):
            new_chances, new_loss = evaluate(weights + step)
            if new_loss < loss:
                break
            step /= 2
        else:
            break
        weights, chances, loss = weights + step, new_chances, new_loss
    return weights


def _hessian(lists: Lists, chances: Floats, terms: Floats) -> Doubles:
    """The covariance of the terms under p in each list, times the list's pull, summed."""
    means, roots = lists.means(chances, terms), np.sqrt(lists.derivatives(chances)[1])
    owners = lists.spread(np.arange(len(means)))

    def part(rows: slice) -> Floats:
        centred = (terms[rows] - means[owners[rows]]) * roots[rows, None]
        return as_floats(centred.T @ centred)

    parts = run(part, even_ranges(len(terms), ROWS_PER_TASK))
    return np.asarray(np.sum(parts, axis=0, dtype=np.float64))
