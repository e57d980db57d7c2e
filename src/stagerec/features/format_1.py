"""The feature encoders of models that were saved in format 1, and have been migrated."""

import numpy as np
from scipy import sparse

from ..core.arrays import Array, Floats, Mask
from ..core.inputs.ids import IdIndex
from ..core.parsing.names import split_type
from ..core.records import stored
from ..core.rows import Rows
from ..core.schema import ContentEncoder, Features
from .content import unit_rows
from .encoder import FeatureEncoder
from .encodings import NumberEncoding
from .table import Attributes, by_id, is_row_key


class Format1Encoder(FeatureEncoder, saved_as="format-1-encoder"):
    """It may have learned from columns that tables no longer give, or give in another form."""

    def transform(self, table: Features) -> tuple[IdIndex, Floats]:
        found = by_id(table)
        columns = dict(found.columns)
        for name in {encoding.column for encoding in self.encodings} - columns.keys():
            if (cells := _former_column(name, found)) is not None:
                columns[name] = cells
        return found.ids, self.encode(columns, len(found.ids))


def _former_column(name: str, table: Attributes) -> Array | None:
    if name == table.id_column:
        return table.ids.labels
    if is_row_key(name):
        return np.full(len(table.ids), np.nan)
    # RecBole's names kept their types, and its lists stayed text.
    cells = table.columns.get(split_type(name)[0])
    if cells is None or cells.dtype != object:
        return cells
    texts = [" ".join(map(str, x)) if isinstance(x, np.ndarray) else x for x in cells]
    return np.array(texts, object)


class Format1Content(ContentEncoder, saved_as="format-1-content"):
    """Content made from the dense features, since format 1 kept no table to learn tokens from.

    Each level is a token, and each number two: how far it lies above the average, and below it.
    """

    encoder: FeatureEncoder = stored("encoder")

    @property
    def width(self) -> int:
        return len(self._is_number()) + int(self._is_number().sum())

    def transform(self, table: Features) -> tuple[IdIndex, Rows]:
        ids, features = self.encoder.transform(table)
        return ids, self.from_dense(features)

    def from_dense(self, features: Floats) -> Rows:
        signed = np.hstack([features, -features[:, self._is_number()]])
        return Rows.from_matrix(unit_rows(sparse.csr_array(np.maximum(signed, 0))))

    def _is_number(self) -> Mask:
        """For each dense feature, whether it is a number and not the indicator of a level."""
        encodings = self.encoder.encodings
        return np.array([isinstance(x, NumberEncoding) for x in encodings for _ in x.names], bool)
