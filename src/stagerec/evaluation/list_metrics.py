"""The metrics of top-N lists, user by user."""

import numpy as np
import pandas as pd
from scipy import sparse

from ..core.arrays import Codes, Doubles, Mask, Positions, as_codes
from ..core.rows import ITEM
from ..core.runtime.threads import even_ranges
from .relevance import Relevant
from .training import Training

ACCURACY = ("ndcg", "recall", "precision", "hit_rate", "mrr", "map")
LIST_METRICS = (*ACCURACY, "coverage", "novelty", "diversity")
MOST_DIVERSITY_USERS = 2000  # a list costs as much as its items have users
CELLS_AT_A_TIME = 2**22  # of lists by training users


class Listed:
    """Lists of length up to `n`, set against the relevant pairs.

    Results have an entry for each of `relevant.pairs.users`, which is NaN where it is undefined.
    """

    def __init__(self, lists: pd.DataFrame, n: int, relevant: Relevant, training: Training) -> None:
        pairs = relevant.pairs
        users = pairs.users.lookup(lists["user"], "user id")
        kept = (users >= 0) & (lists["rank"].to_numpy() <= n)
        self.frame, self.users = lists[kept], users[kept]
        self.n, self.pairs, self.training = n, pairs, training
        self.items: Codes = training.schema.encode(ITEM, self.frame["item"])
        listed = [self.users, pairs.items.lookup(self.frame["item"], "item id")]
        wanted = pd.MultiIndex.from_arrays([pairs.user_codes, pairs.item_codes])
        places = wanted.get_indexer(pd.MultiIndex.from_arrays(listed))
        self.is_hit: Mask = places >= 0
        self.ranks = np.zeros(len(pairs), np.intp)  # of each relevant pair; 0 if it is not listed
        self.ranks[places[self.is_hit]] = self.frame["rank"].to_numpy()[self.is_hit]

    def accuracy(self, counted: Mask | None = None) -> dict[str, Doubles]:
        """The metrics of `ACCURACY`, as if only the `counted` pairs were relevant."""
        users, ranks = self.pairs.user_codes, self.ranks
        if counted is not None:
            users, ranks = users[counted], ranks[counted]
        n_relevant = self._sums(users)
        users, ranks = users[ranks > 0], ranks[ranks > 0]
        order = np.lexsort((ranks, users))
        users, ranks = users[order], ranks[order]
        hits_so_far = np.arange(1, len(users) + 1) - np.searchsorted(users, users)
        hits, divisor = self._sums(users), np.maximum(n_relevant, 1)
        longest = min(self.n, len(self.pairs))
        ideal = np.cumsum(_discount(np.arange(1, longest + 1)))
        metrics = {
            "ndcg": self._sums(users, _discount(ranks))
            / ideal[np.minimum(divisor, longest).astype(np.intp) - 1],
            "recall": hits / divisor,
            "precision": hits / self.n,
            "hit_rate": np.minimum(hits, 1),
            "mrr": self._sums(users, (hits_so_far == 1) / ranks),
            "map": self._sums(users, hits_so_far / ranks) / divisor,
        }
        return {name: np.where(n_relevant > 0, x, np.nan) for name, x in metrics.items()}

    def coverage(self, users: Mask | None = None) -> float:
        """The share of the known items that are in the list of one of these users."""
        items = self.items if users is None else self.items[users[self.users]]
        return np.count_nonzero(np.unique(items)) / len(self.training.schema.items)

    def novelty(self) -> Doubles:
        """The mean of `-log2(share of the training users who picked the item)` over a list."""
        picks = self.training.picks
        counts = np.maximum(picks.column_counts()[self.items], 1)
        bits = np.log2(max(np.count_nonzero(picks.counts), 1) / counts)
        return _ratio(self._sums(self.users, bits), self._sums(self.users))

    def diversity(self) -> Doubles:
        """One less the mean cosine between the training users of two items of a list."""
        picks = self.training.picks
        counts = picks.column_counts()
        units = picks.with_values(counts[picks.indices] ** -0.5).matrix().T.tocsr()
        shape = (self.pairs.n_users, picks.n_columns)
        lists = sparse.csr_array((np.ones(len(self.users)), (self.users, self.items)), shape)
        sample = as_codes(np.random.default_rng(0).permutation(shape[0])[:MOST_DIVERSITY_USERS])
        # |sum of unit vectors|^2 is the sum of all cosines, each item's with itself included.
        cosines = np.full(shape[0], np.nan)
        for block in even_ranges(len(sample), CELLS_AT_A_TIME // len(picks) + 1):
            sums = lists[sample[block]] @ units
            cosines[sample[block]] = (sums * sums).sum(axis=1)
        cosines -= self._sums(self.users, counts[self.items] > 0)
        lengths = self._sums(self.users)
        return np.clip(1 - _ratio(cosines, lengths * (lengths - 1)), 0, 1)

    def _sums(self, users: Positions, values: Doubles | Mask | None = None) -> Doubles:
        return np.bincount(users, values, self.pairs.n_users).astype(np.float64)


def _discount(ranks: Positions) -> Doubles:
    return np.asarray(1 / np.log2(ranks + 1))


def _ratio(sums: Doubles, counts: Doubles) -> Doubles:
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
