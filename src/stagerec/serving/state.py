"""All that a fitted model holds."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self, cast

from ..core.arrays import Codes, ColumnLike
from ..core.context import FitContext
from ..core.contract import Pairs, Part, Predictor, Ranker, UserStates, with_inputs
from ..core.dataset import Dataset
from ..core.records import Record, stored
from ..core.rows import ITEM, USER
from ..core.schema import Schema
from ..core.tables import Table


class ModelState(Record, saved_as="model-state"):
    """The schema and the parts, and beside them the users: their histories and their states."""

    schema: Schema = stored("schema")
    predictor: Predictor | None = stored("predictor")
    ranker: Ranker | None = stored("ranker")
    item_counts: Codes = stored("item_counts")  # events, when each item's rows were last encoded
    data: Dataset = stored("data")
    users: UserStates = stored("users")
    seed: int = stored("seed")
    has_all_users: bool = stored("has_all_users", default=True)  # false for visitors
    needs_visitors: bool = stored("needs_visitors", default=False)  # true for a serving file

    @classmethod
    def learned(
        cls, context: FitContext, predictor: Predictor | None, ranker: Ranker | None
    ) -> Self:
        roots = [part for part in (predictor, ranker) if part is not None]
        users = context.complete(*roots)
        data = replace(context.data)  # without the views that only the fit needed
        counts = data.log.column_counts()
        return cls(context.schema, predictor, ranker, counts, data, users, context.seed)

    def check_serves_users(self) -> None:
        """Refuse to take every user for a stranger, which would look like an answer."""
        if self.needs_visitors:
            raise ValueError(
                "a serving file, or a model fitted on a cluster, holds no users; pass each one's "
                "history, as in model.for_visitors({'ann': [10, 11]}).recommend('ann')"
            )

    def pairs(self, users: ColumnLike, items: ColumnLike, times: ColumnLike | None = None) -> Pairs:
        """The codes of pairs that are asked about."""
        self.check_serves_users()
        return self.schema.pairs(users, items, times)

    def rating_counts(self, side: int, ids: ColumnLike) -> Codes:
        """How many ratings the model has of each of these users, or items."""
        ratings = self.data.ratings()
        if side == USER:
            counts = ratings.counts
        else:
            counts = ratings.column_counts() if self.has_all_users else self.item_counts
        return counts[self.schema.encode(side, ids)]

    def parts(self) -> list[Part]:
        """Every part once, inputs first."""
        return with_inputs(*(part for part in (self.predictor, self.ranker) if part is not None))

    def with_parts(self, change: Callable[[Part, UserStates], Part]) -> Self:
        """A copy in which each part, once its inputs have been changed, is changed too."""
        changed: dict[Part, Part] = {}
        users: dict[Part, Table] = {}
        for old in self.parts():
            rebuilt = old.with_inputs_changed(changed.__getitem__)
            users[rebuilt] = self.users[old]
            new = changed[old] = change(rebuilt, users)
            users.setdefault(new, users[rebuilt])
        predictor = None if self.predictor is None else cast(Predictor, changed[self.predictor])
        ranker = None if self.ranker is None else cast(Ranker, changed[self.ranker])
        state = replace(self, predictor=predictor, ranker=ranker)
        return replace(state, users={part: users[part] for part in state.parts()})

    def check(self) -> None:
        shape = self.schema.shape
        if self.data.shape != shape or self.item_counts.shape != (shape[ITEM],):
            raise ValueError("the ids do not match the events")
        for part in self.parts():
            if not (self.users[part].has_rows(shape[USER]) and part.items.has_rows(shape[ITEM])):
                raise ValueError(f"a table of {type(part).__name__} has the wrong number of rows")
