"""Events and tables of attributes, as users give them, become a schema and a data set."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Codes, Floats
from ..core.dataset import Dataset
from ..core.event_log import EventLog
from ..core.inputs.base import SparseMatrix
from ..core.inputs.ids import IdIndex
from ..core.inputs.interactions import Interactions
from ..core.parsing.names import id_columns, usual_columns
from ..core.rows import ITEM, SIDE_NAMES, USER, Rows, opposite
from ..core.scale import Scale
from ..core.schema import Features, Schema
from ..core.tables import grown, placed
from .content import TfIdfEncoder
from .encoder import FeatureEncoder


class Forms(NamedTuple):
    """The forms in which a model takes its features; see `Dataset`."""

    dense: bool = True
    content: bool = False


DENSE_ONLY = Forms()


def encode_training(
    events: Interactions,
    user_features: Features | None = None,
    item_features: Features | None = None,
    forms: Forms = DENSE_ONLY,
    scale: Scale | None = None,
) -> tuple[Schema, Dataset]:
    """Learn the schema of these data, and code them with it. A sample brings its log's `scale`."""
    user_dense, user_content = _learn_encoders(user_features, events.users, USER, forms)
    item_dense, item_content = _learn_encoders(item_features, events.items, ITEM, forms)
    encoders = user_dense, item_dense, user_content, item_content
    scale = scale or measure_scale(events)
    schema = Schema(events.users, events.items, scale, events.kinds, *encoders)
    sides = []
    for side, table in ((USER, user_features), (ITEM, item_features)):
        encoder, content_encoder = schema.encoder(side), schema.content_encoder(side)
        n_active = len(schema.ids(side))
        blank = np.zeros((1, len(encoder.groups) if encoder else 0), np.float32)
        no_content = Rows.empty(1, content_encoder.width) if content_encoder else None
        schema, described = with_features(schema, side, blank, no_content, table)
        if table is not None and not (described.given <= n_active).any():
            name = SIDE_NAMES[side]
            raise ValueError(f"no id in {name}_features has any event; index it by {name} id")
        sides.append(described)
    return schema, dataset(with_blank_user(schema.event_log(events), len(schema.users)), *sides)


def with_blank_user(log: EventLog, n_users: int) -> EventLog:
    """The blank row goes before the users who have events, and those known by features after."""
    return replace(log, indptr=np.pad(log.indptr, (1, n_users - len(log)), mode="edge"))


class SideFeatures(NamedTuple):
    """One side's features in both forms, with the codes that a table gave and those it changed."""

    features: Floats
    content: Rows | None
    given: Codes
    changed: Codes


def dataset(log: EventLog, users: SideFeatures, items: SideFeatures) -> Dataset:
    return Dataset(log, users.features, items.features, users.content, items.content)


def with_features(
    schema: Schema, side: int, features: Floats, content: Rows | None, table: Features | None
) -> tuple[Schema, SideFeatures]:
    """Add a table, or None, to one side's features. An id that they lacked counts as changed."""
    n_before = len(features)
    encoder, content_encoder = schema.encoder(side), schema.content_encoder(side)
    codes, fresh_features, fresh_content = np.zeros(0, np.int32), None, None
    if table is not None:
        if encoder is None and content_encoder is None:
            raise ValueError(f"the model was fitted without {SIDE_NAMES[side]}_features")
        if encoder is not None:
            ids, fresh_features = encoder.transform(table)
        if content_encoder is not None:
            ids, fresh_content = content_encoder.transform(table)
        schema = schema.with_ids(side, ids)
        codes = schema.encode(side, ids.labels)
    features, changed = grown(features, schema.shape[side]), codes >= n_before
    if fresh_features is not None:
        changed |= (features[codes] != fresh_features).any(axis=1)
        features = placed(features, codes, fresh_features)
    content = None if content is None else grown(content, schema.shape[side])
    if content is not None and fresh_content is not None:
        changed |= abs(content.take(codes).matrix() - fresh_content.matrix()).sum(axis=1) > 0
        content = placed(content, codes, fresh_content)
    return schema, SideFeatures(features, content, codes, np.sort(codes[changed]))


def _learn_encoders(
    table: Features | None, known: IdIndex, side: int, forms: Forms
) -> tuple[FeatureEncoder | None, TfIdfEncoder | None]:
    if table is None:
        return None, None
    # Only content can hold a sparse matrix, so a model that takes both forms gets that one.
    is_dense = forms.dense and not (forms.content and isinstance(table, SparseMatrix))
    dense = FeatureEncoder.learn(table, known) if is_dense else None
    content = TfIdfEncoder.learn(table, known) if forms.content else None
    # Users and items are often both numbered from 1, so only a name can reveal a mix-up.
    names = [encoder.id_column for encoder in (dense, content) if encoder is not None][:1]
    other = SIDE_NAMES[opposite(side)]
    if id_columns(names) and usual_columns(names, other):
        message = "the %s features have the id column %r; are they %s features?"
        logging.getLogger("stagerec").warning(message, SIDE_NAMES[side], names[0], other)
    return dense, content


def measure_scale(events: Interactions) -> Scale | None:
    ratings, weights = events.ratings, events.weights
    if ratings is None:
        return None
    if (unrated := np.isnan(ratings)).any():
        ratings, weights = ratings[~unrated], None if weights is None else weights[~unrated]
    if weights is not None and not weights.any():
        raise ValueError("the weights of all ratings are zero")
    return Scale.measure(ratings, weights, events.scale)
