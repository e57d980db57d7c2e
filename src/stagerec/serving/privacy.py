"""Take users or items out of a fitted model."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..core.arrays import Codes
from ..core.checks import ColumnLike
from ..core.contract import Part, UserStates
from ..core.rows import ITEM, SIDE_NAMES, USER, Rows
from ..core.tables import Table, blanked
from .state import ModelState
from .updates import without_users

logger = logging.getLogger("stagerec")


def forget(state: ModelState, side: int, ids: ColumnLike) -> ModelState:
    """Their ids and events go, and their rows become blank. All other codes stay as they are."""
    codes = state.schema.encode(side, ids)
    if n_unknown := np.count_nonzero(codes == 0):
        logger.warning(
            "the model does not know %d of the %ss to forget", n_unknown, SIDE_NAMES[side]
        )
    codes, log = np.unique(codes[codes > 0]), state.data.log
    if not len(codes):
        return state
    theirs = np.isin(log.owners() if side == USER else log.indices, codes)
    partners = np.unique((log.indices if side == USER else log.owners())[theirs])
    data = state.data.keep(~theirs).without_features(side, codes)
    state = replace(state, schema=state.schema.without(side, codes), data=data)
    if side == USER:
        users = {
            part: table.map(lambda c: blanked(c, codes)) for part, table in state.users.items()
        }
        state = replace(state, users=users).with_parts(lambda part, _: part.forgetting(USER, codes))
        return _items_without(state, partners)

    def without_items(part: Part, _: UserStates) -> Part:
        items = part.items.map(lambda column: blanked(column, codes))
        return replace(part, items=items).forgetting(ITEM, codes)

    state = replace(state, item_counts=blanked(state.item_counts, codes)).with_parts(without_items)
    return _users_without(state, partners)


def for_serving(state: ModelState) -> ModelState:
    """The item side alone, without what only folding in needs."""
    n_users, n_items = state.schema.shape

    def strip(part: Part, _: UserStates) -> Part:
        part = part.for_serving()
        columns = part.items.columns.values()
        if any(isinstance(c, Rows) and c.n_columns == n_users != n_items for c in columns):
            raise ValueError(f"cannot export {type(part).__name__}: its items list their users")
        return part

    state = without_users(state).with_parts(strip)
    return replace(state, data=state.data.without_item_features())


def _items_without(state: ModelState, codes: Codes) -> ModelState:
    """These items have lost events."""
    if not (len(codes) and state.has_all_users):  # visitors are in no item's row
        return state
    audiences = state.data.audiences(codes)

    def encode(part: Part, users: UserStates) -> Part:
        items = _refreshed(part, part.items, codes, lambda: part.encode_items(audiences, users))
        return replace(part, items=items)

    return state.with_parts(encode)


def _users_without(state: ModelState, codes: Codes) -> ModelState:
    """These users have lost events."""
    histories, users = state.data.histories(codes), dict(state.users)
    for part in state.parts() if len(codes) else []:
        encode = partial(part.encode_users, histories, users)
        users[part] = _refreshed(part, users[part], codes, encode)
    return replace(state, users=users)


def _refreshed(part: Part, table: Table, codes: Codes, encode: Callable[[], Table]) -> Table:
    """Columns that may list events are encoded again. The others are sums over many, and stay."""
    listing = {k: c for k, c in table.columns.items() if part.holds_events or isinstance(c, Rows)}
    if not listing:
        return table
    return Table(**table.columns | Table(**listing).placed(codes, encode()).columns)
