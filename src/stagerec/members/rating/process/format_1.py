"""Users' processes from a file of format 1, solved against item vectors that have since moved."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from ....core.arrays import Codes, Floats
from ....core.contract import Pairs, UserStates
from ....core.dataset import Batch
from ....core.records import stored
from ....core.rows import ITEM, USER
from ....core.tables import Table, blanked
from .predictor import Processes


class Format1Processes(Processes, saved_as="format-1-processes"):
    """A user whose "is_old" is set rests on `old_support`, until they are encoded again."""

    old_support: Floats = stored("old_support", kw_only=True)
    holds_events: ClassVar[bool] = True  # so that `forget` renews "is_old" with the process

    def encode(self, batch: Batch, users: UserStates) -> Table:
        table = super().encode(batch, users)
        if batch.side == USER:
            return Table(**table.columns, is_old=np.zeros(len(batch), bool))
        return table

    def predict(self, users: UserStates, pairs: Pairs) -> Floats:
        is_old, scores = users[self]["is_old"][pairs.users], np.empty(len(pairs), np.float32)
        for part, rows in ((self, ~is_old), (replace(self, support=self.old_support), is_old)):
            scores[rows] = Processes.predict(part, {**users, part: users[self]}, pairs[rows])
        return scores

    def forgetting(self, side: int, codes: Codes) -> Self:
        if side != ITEM:
            return self
        known = codes[codes < len(self.old_support)]
        return replace(self, old_support=blanked(self.old_support, known))
