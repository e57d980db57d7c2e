"""A few users' histories and lists, with titles, to be judged by eye."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from ...core.parsing.frames import Frame, is_frame, named_columns
from ...core.parsing.names import title_columns
from ...core.rows import USER
from ...core.schema import Features
from ...serving.titles import TitlesLike, as_titles, titles_or_ids
from ..data import Data, are_picks
from ..list_metrics import Listed

N_SHOWN = 10  # items of a history, or of a list


@dataclass(frozen=True)
class Sample:
    user: object
    n_items: int
    history: list[str]
    relevant: list[str]
    n_relevant: int
    lists: dict[str, list[tuple[str, bool]]]  # by model, each title and whether it is a hit


@dataclass(frozen=True)
class Samples:
    train: Data
    lists: dict[str, Listed]
    titles: TitlesLike | None

    def draw(self, count: int, models: list[str], titles: TitlesLike | None) -> list[Sample]:
        """Users at even steps from light to heavy, whatever the models made of them."""
        if not self.lists:
            return []
        names = as_titles(self.titles if titles is None else titles, self.train.items)
        listed = next(iter(self.lists.values()))
        codes = listed.training.schema.encode(USER, listed.pairs.users.labels)
        activity = listed.training.picks.counts[codes]
        order = np.argsort(activity, kind="stable")
        order = order[activity[order] > 0] if activity.any() else order
        places = np.unique(((np.arange(count) + 0.5) / max(count, 1) * len(order)).astype(int))
        return [self._sample(int(user), models, names) for user in order[places]]

    def _sample(self, user: int, models: list[str], titles: pd.Series | None) -> Sample:
        pairs, train = self.lists[models[0]].pairs, self.train
        label = pairs.users.labels[user : user + 1]
        rows = np.flatnonzero((train.user_codes == train.users.lookup(label)) & are_picks(train))
        rows = rows[np.argsort(train.item_codes[rows], kind="stable")]
        if train.timestamps is not None:
            rows = rows[np.argsort(-train.timestamps[rows], kind="stable")]
        history = train.items.labels[pd.unique(train.item_codes[rows])]
        relevant = pairs.items.labels[pairs.item_codes[pairs.user_codes == user]]
        lists = {}
        for model in models:
            listed = self.lists[model]
            own = listed.frame.assign(hit=listed.is_hit)[listed.users == user]
            own = own.sort_values("rank")[:N_SHOWN]
            lists[model] = list(zip(titles_or_ids(titles, own["item"]), own["hit"], strict=True))
        had, wanted = (titles_or_ids(titles, items[:N_SHOWN]) for items in (history, relevant))
        return Sample(label.item(), len(history), had, wanted, len(relevant), lists)


def titles_among(features: Features | None) -> Frame | None:
    """The item features, if a column of them is named like a title."""
    if is_frame(features) and title_columns(named_columns(features)[0]):
        return cast(Frame, features)
    return None
