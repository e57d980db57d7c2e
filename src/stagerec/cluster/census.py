"""What a fit must know of the whole log before it can code any part of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.checks import RowError
from .probe import row_hashes

MEASURED_RATINGS = 500_000  # that give the scale its mean and its spread


@dataclass(frozen=True)
class Census:
    """A summary of some rows of the log. Only its list of items grows with them.

    Attributes
    ----------
    items, kinds : series
        The distinct ones.
    activity : series
        The number of events of the users with the least hashes, by ascending hash.
    rated : data frame
        Ratings and any weights, by row number: a sample, a lowest and a highest.
    has_weight : bool
        False if every row has a weight of zero.
    most_users : int
        The length to which `activity` is cut.
    """

    items: pd.Series
    kinds: pd.Series | None
    activity: pd.Series
    rated: pd.DataFrame | None
    has_weight: bool
    most_users: int

    @staticmethod
    def of(parsed: pd.DataFrame | RowError, most_users: int) -> "Census | RowError":
        if isinstance(parsed, RowError):
            return parsed
        rated = None
        if "ratings" in parsed:
            rows = parsed[parsed["ratings"].notna()].drop(columns="user")
            rated = _thinned(rows.filter(["ratings", "weights"]).assign(hash=row_hashes(rows)))
        return Census(
            _distinct(parsed["item"]),
            _distinct(parsed["kind"]) if "kind" in parsed else None,
            parsed["hash"].value_counts(sort=False).sort_index().iloc[:most_users].copy(),
            rated,
            "weights" not in parsed or bool(parsed["weights"].any()),
            most_users,
        )

    def __add__(self, later: "Census") -> "Census":
        # A hash that is among the least of all is so in every partition, so its count is whole.
        activity = pd.concat([self.activity, later.activity]).groupby(level=0).sum()
        return Census(
            _distinct(self.items, later.items),
            None if self.kinds is None else _distinct(self.kinds, later.kinds),
            activity.iloc[: self.most_users],
            None if self.rated is None else _thinned(pd.concat([self.rated, later.rated])),
            self.has_weight or later.has_weight,
            self.most_users,
        )


def add_censuses(first: Census | RowError, later: Census | RowError) -> Census | RowError:
    """Their sum, or else the fault in the earliest row."""
    if isinstance(first, Census):
        return first + later if isinstance(later, Census) else later
    return later if isinstance(later, RowError) and later.row < first.row else first


def _distinct(*columns: pd.Series | None) -> pd.Series:
    return pd.Series(pd.concat(columns).unique())


def _thinned(rated: pd.DataFrame) -> pd.DataFrame:
    """The least hashes, and the ends of the scale. The rows stay in the log's order."""
    if len(rated) <= MEASURED_RATINGS:
        return rated
    hashes = rated["hash"].to_numpy()
    kept = np.zeros(len(rated), bool)
    kept[np.argpartition(hashes, MEASURED_RATINGS)[:MEASURED_RATINGS]] = True
    weighed = rated["ratings"]
    if "weights" in rated:
        weighed = weighed.where(rated["weights"] > 0)
    for extreme in (weighed.min(), weighed.max()):
        if len(rows := np.flatnonzero(weighed == extreme)):
            kept[rows[hashes[rows].argmin()]] = True
    return rated[kept]
