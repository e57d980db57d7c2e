"""What the blend sees of a batch of users: a shortlist each, and the members' view of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Codes, Floats, Mask, as_floats
from ...core.contract import Part
from ...core.records import stored, stored_input
from ...core.rows import Rows
from ...members.ranking.als import Factors
from ...members.ranking.base import RankingPart, Signals
from ...members.ranking.content import ItemContent
from ...members.ranking.history import PickHistories
from ...members.ranking.spectral import Spectrum
from ...members.ranking.votes import Votes
from .shortlists import Catalogue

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
    n_head : int
        The size of the `Catalogue.head`, which a catalogue has if it is over twice as large.
    squash : float
        A score s gives the terms `asinh(squash * s / mean |s|)` and `s / std s`, over its list.
    """

    names: tuple[str, ...] = stored("names")
    members: tuple[RankingPart, ...] = stored_input("members")
    length: int = stored("length")
    n_new: int = stored("n_new", default=64)
    n_head: int = stored("n_head", default=2**15)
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

    @property
    def factors(self) -> Factors | None:
        """The member that has `ImplicitALS`'s vectors."""
        return next((member for member in self.members if isinstance(member, Factors)), None)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue.of(self.counts, self._is_new, self.n_head)

    @cached_property
    def _is_new(self) -> Mask:
        if self.content is None:
            return np.zeros(len(self.counts), bool)
        return np.asarray((self.content.items.rows("tags").counts > 0) & (self.counts == 0))

    @property
    def batch_size(self) -> int:
        """Users to score at once: enough to pay for the Python calls, in 32 MB of votes at most."""
        return int(np.clip(2**23 // len(self.counts[self.catalogue.head]), 64, 192))

    def votes(self, picks: PickHistories) -> list[Votes]:
        head = self.catalogue.head
        return [votes for member in self.members for votes in member.nominate(picks, head)]

    def draw(self, votes: list[Votes], seen: Rows, catalogue: Catalogue | None = None) -> Codes:
        n_new = 0 if self.content is None else self.n_new
        return (catalogue or self.catalogue).draw(votes, seen, self.length, n_new)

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
            is_new, own = self._is_new[lists], self.names[self.members.index(self.content)]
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
