"""A few users' histories and lists, with titles, to be judged by eye."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.checks import ColumnLike, as_column
from ...core.columns import is_frame, named_columns
from ...core.ids import IdIndex, canonical
from ...core.names import title_columns
from ...core.rows import USER
from ...core.schema import Features
from ...features.table import by_id
from ..data import Data, are_picks
from ..list_metrics import Listed

Titles = Features | Mapping[Hashable, str]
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
    titles: Titles | None

    def draw(self, count: int, models: list[str], titles: Titles | None) -> list[Sample]:
        """Users at even steps from light to heavy, whatever the models made of them."""
        if not self.lists:
            return []
        names = _title_of(self.titles if titles is None else titles, self.train.items)
        listed = next(iter(self.lists.values()))
        codes = listed.training.schema.encode(USER, listed.pairs.users.labels)
        activity = listed.training.picks.counts[codes]
        order = np.argsort(activity, kind="stable")
        order = order[activity[order] > 0] if activity.any() else order
        places = np.unique(((np.arange(count) + 0.5) / max(count, 1) * len(order)).astype(int))
        return [self._sample(int(user), models, names) for user in order[places]]

    def _sample(self, user: int, models: list[str], names: dict[int | str, str]) -> Sample:
        def titled(items: ColumnLike) -> list[str]:
            return [names.get(canonical(item), str(item)) for item in as_column(items, "item")]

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
            lists[model] = list(zip(titled(own["item"]), own["hit"], strict=True))
        shown = titled(history[:N_SHOWN]), titled(relevant[:N_SHOWN])
        return Sample(label.item(), len(history), *shown, len(relevant), lists)


def titles_among(features: Features | None) -> Features | None:
    """The item features, if a column of them is named like a title."""
    is_titled = is_frame(features) and title_columns(named_columns(features)[0])
    return features if is_titled else None


def _title_of(titles: Titles | None, items: IdIndex) -> dict[int | str, str]:
    if titles is None:
        return {}
    if isinstance(titles, Mapping):
        given = pd.Series(titles, dtype=object)
    else:
        ids, columns, _ = by_id(titles, items)
        if not (names := list(columns)):
            raise ValueError("the table of titles has only ids")
        given = pd.Series(columns[names[next(iter(title_columns(names)), 0)]], ids.labels)
    return {canonical(item): str(title) for item, title in given.dropna().items()}
