"""Take users or items out of a fitted model."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..core.arrays import Codes, ColumnLike, Mask
from ..core.contract import Part, UserStates
from ..core.rows import ITEM, SIDE_NAMES, USER, Rows
from ..core.tables import Table, blanked
from .state import ModelState
from .updates import encode_items, without_users


def forget_users(state: ModelState, ids: ColumnLike) -> ModelState:
    """Their ids and events go, and their rows become blank. All other codes stay as they are."""
    if not len(codes := _known(state, USER, ids)):
        return state
    log = state.data.log
    theirs = np.isin(log.owners(), codes)
    items = np.unique(log.indices[theirs])
    state = _without(state, USER, codes, theirs)
    users = {part: _blanked(table, codes) for part, table in state.users.items()}
    state = replace(state, users=users).with_parts(lambda part, _: part.forgetting(USER, codes))
    if not state.has_all_users:  # visitors are in no item's row
        return state
    state = _items_without(state, items)
    # All that is known of an item that only they had picked came from them.
    if len(orphans := items[state.data.log.column_counts()[items] == 0]):
        state = encode_items(_with_blank_items(state, orphans), orphans)
    return state


def forget_items(state: ModelState, ids: ColumnLike) -> ModelState:
    """The same for items."""
    if not len(codes := _known(state, ITEM, ids)):
        return state
    log = state.data.log
    theirs = np.isin(log.indices, codes)
    state = _with_blank_items(_without(state, ITEM, codes, theirs), codes)
    return _users_without(state, np.unique(log.owners()[theirs]))


def for_serving(state: ModelState) -> ModelState:
    """The item side alone, without what only folding in needs."""
    n_users, n_items = state.schema.shape

    def strip(part: Part, _: UserStates) -> Part:
        part = part.for_serving()
        columns = part.items.columns.values()
        # A sparse column as wide as the users lists users, unless the items are as many.
        if any(isinstance(c, Rows) and c.n_columns == n_users != n_items for c in columns):
            raise ValueError(f"cannot export {type(part).__name__}: its items list their users")
        return part

    state = without_users(state).with_parts(strip)
    return replace(state, data=state.data.without_item_features(), needs_visitors=True)


def _known(state: ModelState, side: int, ids: ColumnLike) -> Codes:
    codes = state.schema.encode(side, ids)
    if n_unknown := np.count_nonzero(codes == 0):
        message = "the model does not know %d of the %ss to forget"
        logging.getLogger("stagerec").warning(message, n_unknown, SIDE_NAMES[side])
    return np.unique(codes[codes > 0])


def _without(state: ModelState, side: int, codes: Codes, events: Mask) -> ModelState:
    """Without the ids and the features of these codes, and without the marked events."""
    data = state.data.keep(~events).without_features(side, codes)
    return replace(state, schema=state.schema.without(side, codes), data=data)


def _blanked(table: Table, codes: Codes) -> Table:
    return table.map(lambda column: blanked(column, codes))


def _with_blank_items(state: ModelState, codes: Codes) -> ModelState:
    def blank(part: Part, _: UserStates) -> Part:
        return replace(part, items=_blanked(part.items, codes)).forgetting(ITEM, codes)

    return replace(state, item_counts=blanked(state.item_counts, codes)).with_parts(blank)


def _items_without(state: ModelState, codes: Codes) -> ModelState:
    """These items have lost events."""
    if not len(codes):
        return state
    audiences = state.data.audiences(codes)

    def encode(part: Part, users: UserStates) -> Part:
        items = _refreshed(part, part.items, codes, lambda: part.encode_items(audiences, users))
        return replace(part, items=items)

    return state.with_parts(encode)


def _users_without(state: ModelState, codes: Codes) -> ModelState:
    """These users have lost events."""
    if not len(codes):
        return state
    histories, users = state.data.histories(codes), dict(state.users)
    for part in state.parts():
        encode = partial(part.encode_users, histories, users)
        users[part] = _refreshed(part, users[part], codes, encode)
    return replace(state, users=users)


def _refreshed(part: Part, table: Table, codes: Codes, encode: Callable[[], Table]) -> Table:
    """Columns that may list events are encoded again. The others are sums over many, and stay."""
    listing = {k: c for k, c in table.columns.items() if part.holds_events or isinstance(c, Rows)}
    if not listing:
        return table
    return Table(**table.columns | Table(**listing).placed(codes, encode()).columns)
