"""The history store: coded events and features, and the views of them that members take."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .arrays import Codes, Floats, Mask, Positions
from .event_log import EventLog
from .records import Record, stored
from .rows import ITEM, USER, Rows
from .tables import blanked


@dataclass(frozen=True)
class Batch:
    """Some users, or some items, with all their ratings and their features."""

    side: int
    codes: Codes
    ratings: Rows
    features: Floats  # zero columns wide when there are none

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def seen(self) -> Rows:
        """Whom each row has any event with, rated or not."""
        return self.ratings


@dataclass(frozen=True)
class Histories(Batch):
    """Some users, with all that they did."""

    events: EventLog
    content: Rows | None = None

    @property
    def seen(self) -> Rows:
        return self.events.seen

    def take(self, rows: Positions) -> "Histories":
        events = self.events.take(rows)
        return replace(
            self,
            codes=self.codes[rows],
            ratings=events.ratings,
            features=self.features[rows],
            content=None if self.content is None else self.content.take(rows),
            events=events,
        )


@dataclass(frozen=True)
class Audiences(Batch):
    """Some items. `data` has the histories of the users who rated or picked them."""

    data: "Dataset"
    content: Rows | None = None

    @cached_property
    def seen(self) -> Rows:
        if self.data.log.seen is self.data.log.ratings:
            return self.ratings
        return self.data.seen(ITEM).take(self.codes)


class Dataset(Record, saved_as="dataset"):
    """An event log and the features of its users and items. It lives beside a model's parts.

    Features come in two forms: a few dense columns for rating models, and sparse rows of any
    width, called content, for ranking models.
    """

    log: EventLog = stored("log")
    user_features: Floats = stored("user_features")
    item_features: Floats = stored("item_features")
    user_content: Rows | None = stored("user_content", default=None)
    item_content: Rows | None = stored("item_content", default=None)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows on each side, the blank one included."""
        return len(self.log), self.log.n_columns

    @property
    def n_ratings(self) -> int:
        return len(self.log.ratings.indices)

    @cached_property
    def _ratings_by_item(self) -> Rows:
        return self.log.ratings.transposed()

    def ratings(self, side: int = USER) -> Rows:
        """The ratings of each user, or of each item."""
        return self._ratings_by_item if side == ITEM else self.log.ratings

    def seen(self, side: int = USER) -> Rows:
        """The pairs of each user, or of each item, rated or not."""
        if self.log.seen is self.log.ratings:
            return self.ratings(side)
        return self._seen_by_item if side == ITEM else self.log.seen

    @cached_property
    def _seen_by_item(self) -> Rows:
        return self.log.seen.transposed()

    def features(self, side: int) -> Floats:
        return self.item_features if side == ITEM else self.user_features

    def content(self, side: int) -> Rows | None:
        return self.item_content if side == ITEM else self.user_content

    def histories(self, users: Codes | None = None) -> Histories:
        """These users, or all of them."""
        if users is None:
            users = np.arange(len(self.log), dtype=np.int32)
            return Histories(
                USER, users, self.log.ratings, self.user_features, self.log, self.user_content
            )
        events = self.log.take(users)
        content = None if self.user_content is None else self.user_content.take(users)
        return Histories(USER, users, events.ratings, self.user_features[users], events, content)

    def audiences(self, items: Codes | None = None) -> Audiences:
        """These items, or all of them."""
        if items is None:
            items = np.arange(self.log.n_columns, dtype=np.int32)
            return Audiences(
                ITEM, items, self.ratings(ITEM), self.item_features, self, self.item_content
            )
        if "_ratings_by_item" in vars(self):  # as during a fit
            ratings = self.ratings(ITEM).take(items)
        else:
            ratings = self.log.ratings
            ratings = ratings.keep(np.isin(ratings.indices, items)).transposed().take(items)
        content = None if self.item_content is None else self.item_content.take(items)
        return Audiences(ITEM, items, ratings, self.item_features[items], self, content)

    def batch(self, side: int, codes: Codes | None = None) -> Batch:
        return self.audiences(codes) if side == ITEM else self.histories(codes)

    def keep(self, events: Mask) -> Self:
        """The same users and items with only the marked events."""
        return replace(self, log=self.log.keep(events))

    def without_ratings(self, dropped: Mask) -> Self:
        """The same users and items with no event of the pairs marked among `ratings()`."""
        return replace(self, log=self.log.without_ratings(dropped))

    def without_features(self, side: int, codes: Codes) -> Self:
        """With blank features for these users, or items."""
        features, content = blanked(self.features(side), codes), self.content(side)
        content = None if content is None else blanked(content, codes)
        if side == ITEM:
            return replace(self, item_features=features, item_content=content)
        return replace(self, user_features=features, user_content=content)

    def without_item_features(self) -> Self:
        return replace(self, item_features=self.item_features[:, :0].copy(), item_content=None)

    def with_users(self, users: Codes, log: EventLog) -> Self:
        """The same items, and users who have the features of `users` and the events of `log`."""
        content = None if self.user_content is None else self.user_content.take(users)
        return replace(self, log=log, user_features=self.user_features[users], user_content=content)

    def check(self) -> None:
        for side, size in enumerate(self.shape):
            content = self.content(side)
            if len(self.features(side)) != size or (content is not None and len(content) != size):
                raise ValueError("the features do not match the events")
