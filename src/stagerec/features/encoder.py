"""Tables of user or item attributes, turned into centred numeric columns."""

import logging
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.arrays import Codes
from ..core.checks import refuse_rows
from ..core.columns import is_frame
from ..core.ids import IdIndex
from ..core.names import id_columns, usual_columns
from ..core.records import stored
from ..core.schema import Encoder, Features
from .encodings import LevelEncoding, NumberEncoding, learn_encodings

MAX_WIDTH = 256
logger = logging.getLogger("stagerec")


class FeatureEncoder(Encoder, saved_as="feature-encoder"):
    """Learns from a table of attributes how to turn its rows, and later ones, into numbers.

    Every output is centred, so a row of zeros means "average or unknown". Numbers and dates
    become normal scores of unit variance, and categories become indicators. Constants,
    near-unique text and rare levels are dropped; of the rest, the `MAX_WIDTH` outputs that
    describe the most rows are kept.
    """

    encodings: list[NumberEncoding | LevelEncoding] = stored("encodings")

    @classmethod
    def learn(cls, table: Features) -> Self:
        """`table` is indexed by id, or has an id column of a usual name."""
        _, columns = _by_id(table)
        learned = [found for name in columns for found in learn_encodings(name, columns[name])]
        support = np.array([count for found in learned for count in found.support])
        kept = np.argsort(-support, kind="stable")[:MAX_WIDTH]
        owners = np.repeat(np.arange(len(learned)), [len(found.support) for found in learned])
        widths = np.bincount(owners[kept], minlength=len(learned))
        encodings = [e.first(int(n)) for e, n in zip(learned, widths, strict=True) if n]
        used = {encoding.column for encoding in encodings}
        if unused := [name for name in columns if name not in used]:
            logger.info("ignored constant or near-unique feature columns: %s", unused[:30])
        return cls(encodings)

    @property
    def names(self) -> list[str]:
        """The name of each output column."""
        return [name for encoding in self.encodings for name in encoding.names]

    @property
    def groups(self) -> Codes:
        sources = [encoding.column for encoding in self.encodings for _ in encoding.names]
        return pd.factorize(np.array(sources, object))[0].astype(np.int32)

    def transform(self, table: Features) -> tuple[IdIndex, NDArray[np.float32]]:
        """The ids of a table and their features; row k belongs to code k."""
        index, columns = _by_id(table)
        if absent := sorted({encoding.column for encoding in self.encodings} - set(columns)):
            raise ValueError(f"the feature table lacks the columns {absent}")
        blocks = [encoding.encode(columns[encoding.column]) for encoding in self.encodings]
        return index, np.hstack([np.empty((len(index), 0)), *blocks], dtype=np.float32)


def warn_if_swapped(table: Any, side: str) -> None:
    """Users and items are often both numbered from 1, so only a name can reveal a mix-up."""
    other = "item" if side == "user" else "user"
    index_name = getattr(getattr(table, "index", None), "name", None)
    names = [index_name] if index_name else list(getattr(table, "columns", []))
    names = [names[k] for k in id_columns(names)]
    if names and all(usual_columns([name], other) for name in names):
        message = "the %s features have the id column %r; are they %s features?"
        logger.warning(message, side, names[0], other)


def _by_id(table: Any) -> tuple[IdIndex, dict[str, NDArray[Any]]]:
    """The ids of a table, and its other columns in the order of their codes."""
    if isinstance(table, pd.Series):
        table = table.to_frame()
    if not is_frame(table):
        raise ValueError(f"features must be a data frame indexed by id, got {type(table).__name__}")
    columns = {str(name).strip(): table[name] for name in table.columns}
    if len(columns) < len(table.columns):
        raise ValueError("the feature table has two columns of the same name")
    ids = _pop_ids(columns, getattr(table, "index", pd.RangeIndex(0)))
    index, codes = IdIndex.factorize(ids, "id in the feature table")
    refuse_rows(pd.Index(codes).duplicated(), "the feature table repeats the id {}", ids)
    order = np.argsort(codes)
    return index, {name: np.asarray(cells)[order] for name, cells in columns.items()}


def _pop_ids(columns: dict[str, Any], index: "pd.Index[Any]") -> Any:
    if index.name is not None or index.dtype.kind != "i":
        return index
    # An unnamed integer index may be mere row numbers, so an id column comes first.
    names = list(columns)
    found = [names[k] for k in id_columns(names)]
    distinct = [name for name in found if pd.Index(np.asarray(columns[name])).is_unique]
    numbered = isinstance(index, pd.RangeIndex) and index.start == 0
    if len(distinct) == 1 or (numbered and len(found) == 1):
        return columns.pop((distinct or found)[0])
    if numbered or distinct:
        raise ValueError(
            "cannot tell the ids of the feature table: use table.set_index(column), name the "
            "column 'id', or use table.rename_axis('id') if the row numbers are the ids"
        )
    return index
