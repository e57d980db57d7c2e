"""What the blend sees of a batch of users: a shortlist each, and the members' view of it."""

from dataclasses import dataclass

import numpy as np

from ..._kernels import select
from ...core.arrays import Codes, Floats, Mask, as_floats
from ...core.contract import Part
from ...core.records import stored, stored_input
from ...core.rows import Rows
from ...members.ranking.base import RankingPart, Signals
from ...members.ranking.content import ItemContent
from ...members.ranking.history import PickHistories
from ...members.ranking.spectral import Spectrum

LINEAR = " (linear)"


@dataclass(frozen=True)
class Inputs:
    """Numbers for each place in each shortlist.

    Attributes
    ----------
    names : list of str
    values : (inputs, users, places)
        The first `n_terms` are terms that get a weight. The rest only say where a weight applies.
    filled : (users, places)
        False where a list has run out of items.
    """

    names: list[str]
    values: Floats
    n_terms: int
    filled: Mask


class Shortlister(Part, saved_as="shortlister"):
    """Draws shortlists with the members' cheap scores, and collects all their scores on them.

    Attributes
    ----------
    length : int
    n_new : int
        Further places, kept for items that nobody has picked and that have features.
    squash : float
        A score s gives the terms `asinh(squash * s / mean |s|)` and `s / std s`, over its list.
    """

    names: tuple[str, ...] = stored("names")
    members: tuple[RankingPart, ...] = stored_input("members")
    length: int = stored("length")
    n_new: int = stored("n_new", default=64)
    squash: float = stored("squash", default=2.0)

    @property
    def counts(self) -> Floats:
        """Each item's log count. The first member is always `Popularity`'s."""
        return self.members[0].items["count"]

    @property
    def content(self) -> ItemContent | None:
        """The member that knows the items' features."""
        return next((member for member in self.members if isinstance(member, ItemContent)), None)

    @property
    def spectrum(self) -> Spectrum | None:
        """The member that has a vector for each item."""
        return next((member for member in self.members if isinstance(member, Spectrum)), None)

    def first_scores(self, picks: PickHistories) -> Floats:
        """The sum of the cheap scores of every item."""
        scores = np.zeros((len(picks), picks.rows.n_columns), np.float32)
        for member in self.members:
            member.nominate(picks, scores)
        return scores

    def draw(self, scores: Floats, seen: Rows) -> Codes:
        """The best unseen items, and 0 where there are too few. Seen items' scores become -inf."""
        scores[seen.owners(), seen.indices] = -np.inf
        scores[:, 0] = -np.inf
        if self.content is None:
            return np.maximum(_best(scores, self.length), 0)
        new = np.flatnonzero(self._is_new(slice(None))).astype(np.int32)
        new_scores = as_floats(scores[:, new])
        scores[:, new] = -np.inf
        known = np.maximum(_best(scores, self.length), 0)
        scores[:, new] = new_scores
        return np.hstack([known, np.append(new, np.int32(0))[_best(new_scores, self.n_new)]])

    def _is_new(self, items: Codes | slice) -> Mask:
        assert self.content is not None
        described = self.content.items.rows("tags").counts[items] > 0
        return np.asarray(described & (self.counts[items] == 0))

    def measure(self, picks: PickHistories, lists: Codes) -> Inputs:
        filled = lists > 0
        scores: Signals = {}
        statistics: Signals = {}
        for name, member in zip(self.names, self.members, strict=True):
            scores |= {f"{name}: {k}": v for k, v in member.scores(picks, lists).items()}
            statistics |= {f"{name}: {k}": v for k, v in member.statistics(picks, lists).items()}
        raw = as_floats([*scores.values()]).reshape(len(scores), *lists.shape)
        raw *= filled
        squashed, linear, sizes = self._scaled(raw, filled)
        terms = dict(zip(scores, squashed, strict=True))
        terms |= {name + LINEAR: term for name, term in zip(scores, linear, strict=True)}
        terms |= statistics
        if self.content is not None:
            is_new, own = self._is_new(lists), self.names[self.members.index(self.content)]
            of_content = [name for name in scores if name.startswith(f"{own}:")]
            terms |= {f"{name}, of a new item": terms[name] * is_new for name in of_content}
            terms["is new"] = as_floats(is_new)

        counts = self.counts
        usual = picks.means(counts[picks.rows.indices])[:, None]
        context = {
            "log of the user's count": np.log1p(picks.rows.counts)[:, None],
            "usual log count of the user's items": usual,
            "log count above the user's usual": counts[lists] - usual,
        }
        for name, size in zip(scores, sizes, strict=True):  # of each member's first score
            context.setdefault(f"{name.partition(':')[0]}: mean size", size)
        values = np.empty((len(terms) + len(context), *lists.shape), np.float32)
        for row, value in zip(values, [*terms.values(), *context.values()], strict=True):
            row[:] = value
        return Inputs([*terms, *context], values, len(terms), filled)

    def _scaled(self, raw: Floats, filled: Mask) -> tuple[Floats, Floats, Floats]:
        """The two terms of each score, and its mean size in each list."""
        n = np.maximum(filled.sum(axis=1, keepdims=True), 1).astype(np.float32)
        sizes = np.abs(raw).sum(axis=2, keepdims=True) / n + np.float32(1e-12)
        raw /= sizes
        means = raw.sum(axis=2, keepdims=True) / n
        squares = np.einsum("kus,kus->ku", raw, raw)[:, :, None] / n
        # The floor keeps a score that is all but constant from being blown up.
        linear = raw / np.sqrt(np.maximum(squares - means**2, 1e-2))
        raw *= self.squash
        return np.arcsinh(raw), linear, sizes


def _best(scores: Floats, n: int) -> Codes:
    """Each row's best `n` columns, and then -1."""
    best = np.full((len(scores), n), -1, np.int32)
    if scores.shape[1]:
        select.best_columns(scores, np.zeros(scores.shape[1], np.int32), best)
    return best
