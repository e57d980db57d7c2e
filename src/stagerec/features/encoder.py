"""Tables of user or item attributes, turned into centred numeric columns."""

import logging
from typing import Self

import numpy as np
import pandas as pd

from ..core.arrays import Codes, Floats
from ..core.inputs.ids import IdIndex
from ..core.records import stored
from ..core.schema import Encoder, Features
from .encodings import LevelEncoding, NumberEncoding, learn_encodings
from .table import Columns, by_id, describing, require
from .vectors import VectorEncoding, learn_vectors

MAX_WIDTH = 256
Encoding = NumberEncoding | LevelEncoding | VectorEncoding


class FeatureEncoder(Encoder, saved_as="feature-encoder"):
    """Learns from a table of attributes how to turn its rows, and later ones, into numbers.

    Every output is centred, so a row of zeros means "average or unknown". Numbers and dates
    become normal scores of unit variance, categories become indicators, and embeddings their
    principal components. Constants, near-unique text and rare levels are dropped. Embeddings get
    up to half of the `MAX_WIDTH` outputs, and the rest go to those that describe the most rows.
    """

    encodings: list[Encoding] = stored("encodings")
    id_column: str | None = stored("id_column")

    @classmethod
    def learn(cls, table: Features, known: IdIndex | None = None) -> Self:
        """`table` is indexed by id or has a column of ids, which `known` ids help to find."""
        _, columns, id_column = describing(table, known)
        vectors = learn_vectors(columns)
        embedded = {name for encoding in vectors for name in encoding.columns}
        vectors = [found.first(MAX_WIDTH // 2 // len(vectors)) for found in vectors]
        others = [
            found
            for name, cells in columns.items()
            if name not in embedded
            for found in learn_encodings(name, cells)
        ]
        room = MAX_WIDTH - sum(len(found.names) for found in vectors)
        encodings = [*_best_supported(others, room), *(found for found in vectors if found.names)]
        used = {name for encoding in encodings for name in encoding.columns}
        if unused := [name for name in columns if name not in used]:
            message = "ignored constant or near-unique feature columns: %s"
            logging.getLogger("stagerec").info(message, unused[:30])
        return cls(encodings, id_column)

    @property
    def names(self) -> list[str]:
        """The name of each output column."""
        return [name for encoding in self.encodings for name in encoding.names]

    @property
    def groups(self) -> Codes:
        sources = [encoding.column for encoding in self.encodings for _ in encoding.names]
        return pd.factorize(np.array(sources, object))[0].astype(np.int32)

    def transform(self, table: Features) -> tuple[IdIndex, Floats]:
        """The ids of a table and their features; row k belongs to code k."""
        ids, columns, _ = by_id(table, id_column=self.id_column)
        return ids, self.encode(columns, len(ids))

    def encode(self, columns: Columns, n_ids: int) -> Floats:
        require(columns, (name for encoding in self.encodings for name in encoding.columns))
        blocks = [encoding.encode(columns) for encoding in self.encodings]
        return np.hstack([np.empty((n_ids, 0)), *blocks], dtype=np.float32)


def _best_supported(learned: list[NumberEncoding | LevelEncoding], width: int) -> list[Encoding]:
    """The encodings, cut down to the `width` outputs that describe the most rows."""
    support = np.array([count for found in learned for count in found.support])
    kept = np.argsort(-support, kind="stable")[:width]
    owners = np.repeat(np.arange(len(learned)), [len(found.support) for found in learned])
    widths = np.bincount(owners[kept], minlength=len(learned))
    return [found.first(int(n)) for found, n in zip(learned, widths, strict=True) if n]
