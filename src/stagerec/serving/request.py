"""The options of a request for lists."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from .filters import ItemsLike
from .titles import TitlesLike

Order = Literal["auto", "picks", "rating"]
ByItem = Mapping[Hashable, object] | pd.Series


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `Recommender.recommend`, by name. `similar_items` lacks the last three."""

    n: int
    candidates: ItemsLike | None
    exclude: ItemsLike | None
    min_rating: float | None
    boosts: ByItem | None
    diversity: float
    categories: ByItem | None
    max_per_category: int | None
    titles: TitlesLike | None
    order: Order = "picks"
    include_seen: bool | None = None
    reasons: int | None = None
