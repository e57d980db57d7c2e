"""The validated log of who did what with which item, and when."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..arrays import Array, Codes, ColumnLike, Doubles
from ..parsing.cells import as_cells
from ..parsing.frames import Frame, event_columns, is_frame
from ..parsing.names import Column
from ..parsing.numbers import as_numbers, parse_numbers
from ..parsing.quantities import as_counts
from ..parsing.roles import Choices
from ..parsing.times import as_timestamps
from ..parsing.unrated import Unrated, check_ratings, find_unrated, look_like_counts
from .base import Events, Selection, SparseMatrix, occurring, stored_entries
from .ids import IdIndex
from .ratings import Ratings


class Interactions(Events):
    """A log of events between users and items, in the order given. Repeats are kept.

    Parameters
    ----------
    users, items : array-like
        Ids: numbers or text. 7, "7" and 7.0 are one id, and "007" is another.
    timestamps : array-like, optional
        Epoch seconds or milliseconds, datetimes, written dates, or positions in a sequence.
    ratings : array-like, optional
        Numbers on any scale. A gap means seen but not rated.
    kinds : array-like, optional
        The kind of each event, such as "view", "cart" or "buy".
    counts : array-like, optional
        Plays or quantities. A gap counts as 1. Zero and negative counts (returns) are not picks.
    weights : array-like, optional
        How much each event counts in a fit: not negative, and not all zero.
    scale : (float, float), optional
        The lowest and highest possible rating. Ratings outside it are refused.
    unrated : float or list of float, optional
        The code for "not rated", such as 0 or 99. Such rows are seen but not rated.

    Attributes
    ----------
    users, items : IdIndex
        The ids that occur; ``users.labels[user_codes]`` is the user of each row.
    user_codes, item_codes : ndarray of int32
    timestamps, ratings, counts, weights : ndarray of float64 or None
        A rating is NaN where the item was seen but not rated.
    kinds : IdIndex or None
        The names of the kinds that occur, sorted.
    kind_codes : ndarray of int32 or None
    """

    noun = "interactions"
    row_arrays = (
        "user_codes",
        "item_codes",
        "timestamps",
        "ratings",
        "kind_codes",
        "counts",
        "weights",
    )

    ratings: Doubles | None = None
    counts: Doubles | None = None
    kinds: IdIndex | None = None
    kind_codes: Codes | None = None

    def __init__(
        self,
        users: ColumnLike,
        items: ColumnLike,
        timestamps: ColumnLike | None = None,
        *,
        ratings: ColumnLike | None = None,
        kinds: ColumnLike | None = None,
        counts: ColumnLike | None = None,
        weights: ColumnLike | None = None,
        scale: tuple[float, float] | None = None,
        unrated: Unrated = None,
    ) -> None:
        given = self.equal_columns(
            {"user": users, "item": items},
            timestamp=timestamps,
            rating=ratings,
            kind=kinds,
            count=counts,
            weight=weights,
        )
        self.set_ids(given["user"], given["item"])
        self.timestamps = None if timestamps is None else as_timestamps(given["timestamp"])
        if ratings is not None:
            self.ratings = as_numbers(given["rating"], "rating", gap=np.nan)
            self.ratings[find_unrated(self.ratings, unrated)] = np.nan
            if scale is None:
                self.check_levels(self.ratings)
            self._forget_empty_ratings()
        if kinds is not None:
            self.kinds, self.kind_codes = factorize_kinds(given["kind"])
        if counts is not None:
            self.counts = as_counts(given["count"])
        self.set_scale(scale, self.ratings)
        self.set_weights(given.get("weight"))
        self.check_weights()

    @classmethod
    def from_frame(
        cls,
        frame: Frame,
        *,
        user: Column = None,
        item: Column = None,
        timestamp: Column = None,
        rating: Column = None,
        kind: Column = None,
        count: Column = None,
        weight: Column = None,
        scale: tuple[float, float] | None = None,
        unrated: Unrated = None,
        wide: bool = False,
        dayfirst: bool | None = None,
    ) -> Interactions:
        """Interactions from a pandas, polars or Arrow table, as `read_interactions` reads a file.

        Columns are found by their usual names unless named here. False ignores a column.
        """
        chosen = {
            "user": user,
            "item": item,
            "timestamp": timestamp,
            "rating": rating,
            "kind": kind,
            "count": count,
            "weight": weight,
        }
        found = event_columns(frame, chosen, wide)
        if "timestamp" in found:
            found["timestamp"] = as_timestamps(found["timestamp"], dayfirst)
        return interactions_from_columns(found, chosen, scale, unrated)

    @classmethod
    def from_sparse(cls, matrix: SparseMatrix) -> Self:
        """Interactions from a sparse users x items matrix, whose stored values are counts."""
        users, items, counts = stored_entries(matrix)
        return cls(users, items, counts=counts)

    @classmethod
    def from_ratings(cls, ratings: Ratings) -> Self:
        """One event for each rating. The arrays are shared, not copied."""
        events = cls.__new__(cls)
        events.users, events.user_codes = ratings.users, ratings.user_codes
        events.items, events.item_codes = ratings.items, ratings.item_codes
        events.timestamps, events.weights = ratings.timestamps, ratings.weights
        events.ratings, events.scale = ratings.values, ratings.scale
        return events

    def take(self, rows: Selection) -> Self:
        """The rows picked by positions, a mask or a slice, with only the ids that occur in them."""
        taken = super().take(rows)
        if taken.kinds is not None and taken.kind_codes is not None:
            taken.kinds, taken.kind_codes = occurring(taken.kinds, taken.kind_codes)
        taken._forget_empty_ratings()
        return taken

    def check_levels(self, ratings: Doubles) -> None:
        """Refuse what looks like a code for "not rated". A part of a log cannot tell."""
        check_ratings(ratings, allow_counts=True)

    def _forget_empty_ratings(self) -> None:
        if self.ratings is not None and np.isnan(self.ratings).all():
            self.ratings = None

    def other_columns(self) -> dict[str, NDArray[np.generic] | None]:
        return {
            "timestamp": self.timestamps,
            "event": None if self.kinds is None else self.kinds.labels[self.kind_codes],
            "count": self.counts,
            "rating": self.ratings,
            "sample_weight": self.weights,  # in a log, a plain "weight" is read as a count
        }


def factorize_kinds(cells: ColumnLike) -> tuple[IdIndex, Codes]:
    """The kinds and their codes. Spellings that differ only in case are one, in lower case."""
    kinds, codes = IdIndex.factorize(cells, "kind of event")
    folded = [str(kind).casefold() for kind in kinds.labels]
    if len(set(folded)) == len(folded):
        return kinds, codes
    names = np.where(pd.Index(folded).duplicated(keep=False), folded, kinds.labels)
    merged, merged_codes = IdIndex.factorize(names, "kind of event")
    return merged, merged_codes[codes]


def find_kinds(known: IdIndex, labels: Array) -> Codes:
    """The code of each label among the known kinds, in whatever case, or -1."""
    spellings = {str(kind).casefold(): kind for kind in known.labels}
    respelled = [spellings.get(str(label).casefold(), label) for label in labels]
    return known.lookup(np.array(respelled, object), "kind of event")


def wanted_kind(known: IdIndex | None, kind: Hashable, source: str) -> int:
    """The code of the kind that a caller has named, among those that `source` have."""
    code = -1 if known is None else int(find_kinds(known, np.array([kind], object))[0])
    if code < 0:
        kinds = "no kinds" if known is None else f"only {known.labels.tolist()[:20]}"
        raise ValueError(f"kind is {kind!r}, but {source} have {kinds}")
    return code


InteractionsLike = Interactions | Ratings | Frame | SparseMatrix


def interactions_from_columns(
    found: dict[str, ColumnLike],
    chosen: Choices,
    scale: tuple[float, float] | None,
    unrated: Unrated,
) -> Interactions:
    """`Interactions` from the column for each role. Counts taken for ratings become counts."""
    ratings, counts = found.get("rating"), found.get("count")
    if ratings_are_counts(found, chosen, scale, unrated):
        ratings, counts = None, ratings
    return Interactions(
        found["user"],
        found["item"],
        found.get("timestamp"),
        ratings=ratings,
        kinds=found.get("kind"),
        counts=counts,
        weights=found.get("weight"),
        scale=scale,
        unrated=unrated,
    )


def ratings_are_counts(
    found: Mapping[str, ColumnLike],
    chosen: Choices,
    scale: tuple[float, float] | None,
    unrated: Unrated,
) -> bool:
    """Whether the column taken for ratings holds counts, and the user has not said otherwise."""
    unasked = all(option is None for option in (chosen["rating"], chosen["count"], scale, unrated))
    if not unasked or "count" in found or "rating" not in found:
        return False
    return look_like_counts(parse_numbers(as_cells(found["rating"], "rating")))


def as_interactions(events: InteractionsLike) -> Interactions:
    """`Interactions`, `Ratings`, a data frame or a sparse matrix as `Interactions`."""
    if isinstance(events, Interactions):
        return events
    if isinstance(events, Ratings):
        return Interactions.from_ratings(events)
    if isinstance(events, sparse.sparray | sparse.spmatrix):
        return Interactions.from_sparse(events)
    if is_frame(events):
        return Interactions.from_frame(events)
    raise ValueError(
        "expected Interactions, Ratings, a data frame or a sparse matrix, got "
        f"{type(events).__name__}; use Interactions(users, items) for arrays and "
        "read_interactions(path) for a file"
    )
