"""Bring new events and features into a fitted model, without learning its constants again."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Codes, as_codes
from ..core.contract import Part, UserStates, checked_table
from ..core.event_log import EventLog
from ..core.inputs.ids import IdIndex
from ..core.inputs.interactions import Interactions
from ..core.rows import ITEM, USER
from ..core.schema import Features, Schema
from ..core.tables import grown, placed
from ..features.coding import dataset, with_features
from .state import ModelState

# An item is encoded again once it has gained this share of events, and at least this many.
ITEM_GROWTH, LEAST_GAIN = 0.25, 2


def fold_in(
    state: ModelState,
    events: Interactions | None,
    user_features: Features | None,
    item_features: Features | None,
) -> ModelState:
    """Only users and items about which something is new are encoded again."""
    if not state.has_all_users:
        raise ValueError(
            "a serving file, or a model made by for_visitors, cannot fold in; use the full model"
        )
    schema = state.schema
    if events is not None:
        schema = schema.with_ids(USER, events.users).with_ids(ITEM, events.items)
    state, users, items = _merged(state, schema, events, user_features, item_features)
    counts = state.data.log.column_counts()
    gains = counts - state.item_counts
    least = np.where(state.item_counts > 0, LEAST_GAIN, 1)
    outgrown = np.flatnonzero(gains >= np.maximum(ITEM_GROWTH * state.item_counts, least))
    items = np.union1d(items, outgrown).astype(np.int32)
    state = _encode_users(state, users)
    if len(items):  # they learn from the users' new states, and the users then from them
        state = replace(state, item_counts=placed(state.item_counts, items, counts[items]))
        state = _encode_users(encode_items(state, items), users)
    return state


def for_visitors(
    state: ModelState, visitors: IdIndex, events: Interactions | None, features: Features | None
) -> ModelState:
    """The same items with only these users. Events of unknown items are left out."""
    state = without_users(state)
    state, _, _ = _merged(state, replace(state.schema, users=visitors), events, features, None)
    return _encode_users(state, np.arange(1, state.schema.shape[USER], dtype=np.int32))


def without_users(state: ModelState) -> ModelState:
    """A model that has only the blank user, and shares all else."""
    blank = np.zeros(1, np.int32)
    return _with_users(state, blank, state.data.log.take(blank))


def with_histories(state: ModelState, user: int, histories: EventLog) -> ModelState:
    """A model whose users, from code 1 on, have this user's features and these histories."""
    log = state.data.log.take(np.zeros(1, np.int32)).stacked(histories)
    state = _with_users(state, as_codes([0] + [user] * len(histories)), log)
    return _encode_users(state, np.arange(1, len(log), dtype=np.int32))


def _with_users(state: ModelState, sources: Codes, log: EventLog) -> ModelState:
    """Users who start as copies of `sources`, the first of which is the blank one."""
    ids = IdIndex(np.arange(len(sources) - 1))
    return replace(
        state,
        schema=replace(state.schema, users=ids, forgotten_users=None),
        data=state.data.with_users(sources, log),
        users={part: table.take(sources) for part, table in state.users.items()},
        has_all_users=False,
        needs_visitors=False,
    )


def _merged(
    state: ModelState,
    schema: Schema,
    events: Interactions | None,
    user_table: Features | None,
    item_table: Features | None,
) -> tuple[ModelState, Codes, Codes]:
    """The state with new data in its store, the users changed, and the items described anew.

    A new user or item starts as a copy of the blank row.
    """
    old = state.data
    schema, by_user = with_features(schema, USER, old.user_features, old.user_content, user_table)
    schema, by_item = with_features(schema, ITEM, old.item_features, old.item_content, item_table)
    users, items = by_user.changed, by_item.changed
    n_users, n_items = schema.shape
    log = replace(grown(old.log, n_users), n_columns=n_items)
    if events is not None:
        active = schema.encode(USER, events.users.labels)
        before, after = log.take(active), schema.event_log(events)
        if len(before.indices):
            after = before.updated(after)
            changed = np.flatnonzero(after.differs_from(before))
            active, after = active[changed], after.take(changed)
        log, users = placed(log, active, after), np.union1d(users, active)
    state = replace(
        state,
        schema=schema,
        data=dataset(log, by_user, by_item),
        item_counts=grown(state.item_counts, n_items),
        users={part: table.grown(n_users) for part, table in state.users.items()},
    )
    if n_items > old.shape[ITEM]:
        state = state.with_parts(lambda part, _: replace(part, items=part.items.grown(n_items)))
    return state, users, items


def _encode_users(state: ModelState, codes: Codes) -> ModelState:
    if not len(codes):
        return state
    histories, users = state.data.histories(codes), dict(state.users)
    for part in state.parts():
        fresh = checked_table(part, part.encode_users(histories, users), histories, users[part])
        users[part] = users[part].placed(codes, fresh)
    return replace(state, users=users)


def encode_items(state: ModelState, codes: Codes) -> ModelState:
    """With these items' rows made afresh from their events and features."""
    audiences = state.data.audiences(codes)

    def encode(part: Part, users: UserStates) -> Part:
        fresh = checked_table(part, part.encode_items(audiences, users), audiences, part.items)
        return replace(part, items=part.items.placed(codes, fresh))

    return state.with_parts(encode)
