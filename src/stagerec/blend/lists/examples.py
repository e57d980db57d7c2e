"""Shortlists with known answers, from members that have not seen those answers."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Codes, Floats, Mask, Positions, as_codes, as_floats
from ...core.contract import Part, with_inputs
from ...core.lists import values_at
from ...core.rows import Rows
from ...core.runtime.threads import even_ranges, run
from ...core.tables import Table
from ...members.ranking.base import left_out
from ...members.ranking.history import PickHistories
from .folds import ListFold
from .inputs import Inputs, Shortlister
from .loss import Lists
from .weights import prior_weights, softmax

KEPT_ITEMS, EVEN_SHARE = 50, 0.4  # sampled from each list; this share evenly, the rest by score


@dataclass(frozen=True)
class Examples:
    """The lists that hold an answer, with a sample of their other items.

    Attributes
    ----------
    values : (inputs, rows)
    users, has_history : (lists,)
    """

    names: list[str]
    n_terms: int
    values: Floats
    lists: Lists
    users: Codes
    has_history: Mask

    @property
    def terms(self) -> Floats:
        """(terms, rows)."""
        return self.values[: self.n_terms]

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        return cls(
            parts[0].names,
            parts[0].n_terms,
            np.concatenate([part.values for part in parts], axis=1),
            Lists.joined([part.lists for part in parts]),
            np.concatenate([part.users for part in parts]),
            np.concatenate([part.has_history for part in parts]),
        )

    def keep(self, lists: Mask) -> "Examples":
        values = self.values.compress(self.lists.spread(lists), axis=1)
        kept = self.lists.keep(lists)
        return Examples(
            self.names, self.n_terms, values, kept, self.users[lists], self.has_history[lists]
        )


def collect(
    fold: ListFold,
    shortlister: Shortlister,
    repeats: str,
    never_picked: Positions,
    rng: np.random.Generator,
) -> list[Examples]:
    """Put a fold's questions to members that were fitted to its training data."""
    seed = int(rng.integers(2**31))
    catalogue = shortlister.catalogue.without(never_picked)

    def answer(block: slice) -> Examples:
        questions = fold.questions[block]
        histories, known, answers = fold.ask(questions)
        users: dict[Part, Table] = {}
        for part in with_inputs(shortlister):
            users[part] = part.encode_users(histories, users)
        picks = PickHistories(histories, users)
        lists = shortlister.draw(shortlister.votes(picks), left_out(known, repeats), catalogue)
        inputs, gains = shortlister.measure(picks, lists), _gains(answers, lists)
        kept, offsets = _sample(inputs, gains, np.random.default_rng([seed, block.start]))
        useful = kept.any(axis=1)
        sampled = Lists(as_codes(kept.sum(axis=1)[useful]), gains[kept], offsets[kept])
        values = inputs.values.reshape(len(inputs.names), kept.size).compress(kept.ravel(), axis=1)
        has_history = picks.rows.counts[useful] > 0
        return Examples(
            inputs.names, inputs.n_terms, values, sampled, questions.users[useful], has_history
        )

    blocks = even_ranges(len(fold.questions), shortlister.batch_size)
    return run(answer, blocks or [slice(0, 0)])  # with no questions, the names are still needed


def _gains(answers: Rows, lists: Codes) -> Floats:
    """A user with n answers weighs sqrt(n): between the metric's 1 and the evidence's n."""
    distinct = Rows.from_matrix(answers.matrix().copy())
    distinct = distinct.with_values(np.minimum(distinct.values, 1))
    totals = np.maximum(distinct.sums(distinct.values), 1)
    return as_floats(values_at(distinct, distinct.values, lists) / np.sqrt(totals)[:, None])


def _sample(inputs: Inputs, gains: Floats, rng: np.random.Generator) -> tuple[Mask, Floats]:
    """Which items to keep, and minus the log of their chance of it. Every answer is kept."""
    prior = prior_weights(inputs.names[: inputs.n_terms])
    likely = softmax(np.tensordot(prior, inputs.values[: inputs.n_terms], 1), inputs.filled)
    even = inputs.filled / np.maximum(inputs.filled.sum(axis=1, keepdims=True), 1)
    chances = np.minimum(KEPT_ITEMS * (EVEN_SHARE * even + (1 - EVEN_SHARE) * likely), 1)
    chances[gains > 0] = 1
    kept = (rng.random(gains.shape) < chances) & gains.any(axis=1, keepdims=True)
    return kept, as_floats(-np.log(np.maximum(chances, 1e-9)))
