"""The listwise loss: a softmax over each shortlist should find its held-out picks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._kernels import listwise
from ...core.arrays import Array, Codes, Doubles, Floats, Mask, as_codes, as_floats
from ...core.runtime.threads import even_ranges, run
from ..losses import Loss

MOST_STEPS, MOST_HALVINGS, LEAST_GAIN = 30, 12, 0.1  # of Newton's method
USUAL_CHANCE = 0.02  # of an answer, at which it pulls as under the log loss
LISTS_PER_TASK = 1500


@dataclass(frozen=True)
class Lists:
    """Shortlists end to end, none empty.

    Within a list, p is the softmax of `score + offset`. An item that was kept with the chance c, to
    stand for others that were dropped, has the offset `-log c`.

    An answer's loss is `4 gain (1 - r^(1/4))` with `r = p / USUAL_CHANCE`. That is like the log
    loss, `-gain log r`, but answers that are out of reach of the top pull less.
    """

    lengths: Codes
    gains: Floats
    offsets: Floats

    @classmethod
    def joined(cls, parts: Sequence["Lists"]) -> "Lists":
        return cls(
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.gains for part in parts]),
            np.concatenate([part.offsets for part in parts]),
        )

    @cached_property
    def starts(self) -> Codes:
        """The first row of each list, and then the end."""
        return as_codes(np.concatenate([[0], np.cumsum(self.lengths)]))

    @cached_property
    def _answers(self) -> tuple[Codes, Codes, Floats]:
        """Each list's first answer, the answers' rows, and their gains."""
        rows = as_codes(np.flatnonzero(self.gains))
        return as_codes(np.searchsorted(rows, self.starts)), rows, self.gains[rows]

    def spread(self, values: Array) -> Array:
        """One value for each list, as one for each row, along the last axis."""
        return np.repeat(values, self.lengths, axis=-1)

    def keep(self, lists: Mask) -> "Lists":
        rows = self.spread(lists)
        return Lists(self.lengths[lists], self.gains[rows], self.offsets[rows])

    def centred(self, chances: Floats, terms: Floats) -> Floats:
        """Each row of `terms`, less its mean under `chances` in each list."""
        means = np.add.reduceat(terms * chances, self.starts[:-1], axis=1)
        return as_floats(terms - self.spread(means))

    def evaluate(self, scores: Floats) -> "Evaluation":
        chances, gradients, curvatures = np.empty((3, len(scores)), np.float32)
        found = Evaluation(chances, gradients, curvatures, np.empty(len(self.lengths), np.float32))
        self.update(scores + self.offsets, slice(0, len(self.lengths)), found)
        return found

    def update(self, logits: Floats, lists: slice, found: "Evaluation") -> None:
        """Evaluate some of the lists again. `logits` are the scores plus the offsets."""
        first_answers, rows, gains = self._answers
        bounds = slice(lists.start, lists.stop + 1)
        answers = first_answers[bounds], rows, gains
        out = found.chances, found.gradients, found.curvatures, found.losses[lists]
        listwise.softmax_loss(self.starts[bounds], logits, *answers, USUAL_CHANCE, *out)


class Evaluation(NamedTuple):
    chances: Floats  # these three for each row
    gradients: Floats  # minus the derivative in the row's score
    curvatures: Floats  # of a term that is centred in its list
    losses: Floats  # of each list


class ListLoss(Loss):
    """The loss of `Lists` as stages are added. The lists from `n_training` on only measure them.

    `columns` is the basis, (terms, rows). `basis` has its training rows, padded to whole vectors.
    """

    def __init__(
        self, lists: Lists, columns: Floats, basis: Floats, scores: Floats, n_training: int
    ) -> None:
        self.lists, self.columns, self.basis, self.n_training = lists, columns, basis, n_training
        self.logits, self.found = scores + lists.offsets, lists.evaluate(scores)
        self.validation_gain = max(float(lists.gains[lists.starts[n_training] :].sum()), 1e-30)

    def step(self, feature: Floats, column: int, beta: float) -> None:
        def update(some: slice) -> None:
            rows = slice(self.lists.starts[some.start], self.lists.starts[some.stop])
            self.logits[rows] += np.float32(beta) * feature[rows] * self.columns[column, rows]
            self.lists.update(self.logits, some, self.found)

        run(update, even_ranges(len(self.lists.lengths), LISTS_PER_TASK))

    def validation_error(self) -> float:
        losses = self.found.losses[self.n_training :]
        return float(losses.sum(dtype=np.float64)) / self.validation_gain


def constant_weights(
    parts: Sequence[tuple[Lists, Floats]], prior: Floats, penalty: float
) -> Floats:
    """The w that minimizes the loss of `w @ terms` in all parts, plus `penalty |w - prior|^2 / 2`.

    Newton's method, with halved steps where a whole one would overshoot.
    """

    def evaluate(weights: Floats) -> tuple[float, Doubles, Doubles]:
        shift = (weights - prior).astype(np.float64)
        loss, descent = penalty * float(shift @ shift) / 2, -penalty * shift
        hessian = penalty * np.eye(len(prior))
        for sums in run(lambda part: _newton_sums(*part, weights), parts):
            loss, descent, hessian = loss + sums[0], descent + sums[1], hessian + sums[2]
        return loss, descent, hessian

    weights = prior
    loss, descent, hessian = evaluate(weights)
    for _ in range(MOST_STEPS):
        step = as_floats(np.linalg.solve(hessian, descent))
        if abs(descent @ step) / 2 < LEAST_GAIN:
            break
        for _ in range(MOST_HALVINGS):
            found = evaluate(weights + step)
            if found[0] < loss:
                break
            step /= 2
        else:
            break
        weights = weights + step
        loss, descent, hessian = found
    return weights


def _newton_sums(lists: Lists, terms: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
    """The loss, minus its gradient, and the covariance of the terms times each list's pull."""
    found = lists.evaluate(weights @ terms)
    centred = lists.centred(found.chances, terms)
    centred *= np.sqrt(found.curvatures)
    return float(found.losses.sum(dtype=np.float64)), terms @ found.gradients, centred @ centred.T
