"""A Dask frame of events, as a user hands it over. Importing this module does not import Dask."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, TypeAlias

from ..core.parsing.cells import is_dask_frame
from ..core.parsing.names import Column
from ..core.parsing.roles import LOG_ROLES, Choices
from ..core.parsing.unrated import Unrated

if TYPE_CHECKING:
    from dask.dataframe import DataFrame
    from typing_extensions import TypeIs


@dataclass(frozen=True, eq=False)
class DaskInteractions:
    """A Dask frame of events, with the options of `Interactions.from_frame`. Nothing is loaded.

    `StagewiseRanker.fit` and `recommend` take the bare frame too, if it needs no option.
    """

    frame: "DataFrame"
    _: KW_ONLY
    user: Column = None
    item: Column = None
    timestamp: Column = None
    rating: Column = None
    kind: Column = None
    count: Column = None
    weight: Column = None
    scale: tuple[float, float] | None = None
    unrated: Unrated = None
    dayfirst: bool | None = None

    def __post_init__(self) -> None:
        if not is_dask_frame(self.frame):
            raise ValueError(f"expected a Dask data frame, got {type(self.frame).__name__}")

    @property
    def chosen(self) -> Choices:
        return {role: getattr(self, role) for role in LOG_ROLES}


DaskEvents: TypeAlias = "DaskInteractions | DataFrame"


def is_on_dask(events: object) -> "TypeIs[DaskEvents]":
    return isinstance(events, DaskInteractions) or is_dask_frame(events)


def as_dask_interactions(events: DaskEvents) -> DaskInteractions:
    return events if isinstance(events, DaskInteractions) else DaskInteractions(events)
