"""Events and tables of attributes, as users give them, become a schema and a data set."""

import logging
from dataclasses import replace

import numpy as np

from ..core.arrays import Codes, Floats
from ..core.dataset import Dataset
from ..core.ids import IdIndex
from ..core.interactions import Interactions
from ..core.names import id_columns, usual_columns
from ..core.rows import ITEM, SIDE_NAMES, USER
from ..core.scale import Scale
from ..core.schema import Encoder, Features, Schema
from ..core.tables import grown, placed
from .encoder import FeatureEncoder


def encode_training(
    events: Interactions,
    user_features: Features | None = None,
    item_features: Features | None = None,
) -> tuple[Schema, Dataset]:
    """Learn the schema of these data, and code them with it."""
    encoders = (
        _learn_encoder(user_features, events.users, USER),
        _learn_encoder(item_features, events.items, ITEM),
    )
    schema = Schema(events.users, events.items, _measure_scale(events), events.kinds, *encoders)
    matrices = []
    for side, table in ((USER, user_features), (ITEM, item_features)):
        encoder, n_active = schema.encoder(side), len(schema.ids(side))
        blank = np.zeros((1, len(encoder.groups) if encoder else 0), np.float32)
        schema, matrix, codes = with_features(schema, side, blank, table)
        if encoder and not (codes <= n_active).any():
            name = SIDE_NAMES[side]
            raise ValueError(f"no id in {name}_features has any event; index it by {name} id")
        matrices.append(matrix)
    log = schema.event_log(events)
    # The blank row goes before the users who have events, and those known by features after them.
    indptr = np.pad(log.indptr, (1, len(schema.users) - events.n_users), mode="edge")
    return schema, Dataset(replace(log, indptr=indptr), *matrices)


def with_features(
    schema: Schema, side: int, matrix: Floats, table: Features | None
) -> tuple[Schema, Floats, Codes]:
    """Add a table, or None, to one side's features. Also returns the codes of the table's ids."""
    if table is None:
        return schema, grown(matrix, schema.shape[side]), np.zeros(0, np.int32)
    encoder = schema.encoder(side)
    if encoder is None:
        raise ValueError(f"the model was fitted without {SIDE_NAMES[side]}_features")
    ids, fresh = encoder.transform(table)
    schema = schema.with_ids(side, ids)
    codes = schema.encode(side, ids.labels)
    return schema, placed(grown(matrix, schema.shape[side]), codes, fresh), codes


def _learn_encoder(table: Features | None, known: IdIndex, side: int) -> Encoder | None:
    if table is None:
        return None
    encoder = FeatureEncoder.learn(table, known)
    # Users and items are often both numbered from 1, so only a name can reveal a mix-up.
    name, other = [encoder.id_column], SIDE_NAMES[ITEM if side == USER else USER]
    if id_columns(name) and usual_columns(name, other):
        message = "the %s features have the id column %r; are they %s features?"
        logging.getLogger("stagerec").warning(message, SIDE_NAMES[side], encoder.id_column, other)
    return encoder


def _measure_scale(events: Interactions) -> Scale | None:
    ratings, weights = events.ratings, events.weights
    if ratings is None:
        return None
    if (unrated := np.isnan(ratings)).any():
        ratings, weights = ratings[~unrated], None if weights is None else weights[~unrated]
    if weights is not None and not weights.any():
        raise ValueError("the weights of all ratings are zero")
    return Scale.measure(ratings, weights, events.scale)
