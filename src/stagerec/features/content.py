"""Tags, text, numbers and embeddings of users or items, as sparse rows of length 1."""

import logging
from typing import Self, cast

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ..core.arrays import Codes, Floats, as_codes, as_floats
from ..core.inputs.base import SparseMatrix
from ..core.inputs.ids import IdIndex
from ..core.records import stored
from ..core.rows import Rows
from ..core.schema import ContentEncoder, Features
from .table import Columns, by_id, describing, require
from .tokens import Tokens, learn_tokens
from .vectors import VectorEncoding, learn_vectors, stacked

LEAST_IDS, MOST_TOKENS = 2, 100_000  # a token that describes one id says nothing of any other
IDF_POWER = 2.0  # of the inverse document frequency
LEAST_COORDINATES = 8  # so many columns of fractions are taken for one embedding


class TfIdfEncoder(ContentEncoder, saved_as="tf-idf-encoder"):
    """Each id's tokens, weighted by `(1 + log(ids / ids with it))^2`, beside its embeddings.

    The tokens together count as much as each embedding.

    Attributes
    ----------
    sources : tuple of Tokens, or None
        None for a sparse matrix, whose columns are the tokens and whose row k describes the id k.
    kept, weights : ndarray
        Which of all the sources' tokens are used, and their weights.
    """

    sources: tuple[Tokens, ...] | None = stored("sources")
    embeddings: tuple[VectorEncoding, ...] = stored("embeddings")
    id_column: str | None = stored("id_column")
    n_tokens: int = stored("n_tokens")
    kept: Codes = stored("kept")
    weights: Floats = stored("weights")

    @classmethod
    def learn(cls, table: Features, known: IdIndex | None = None) -> Self:
        sources, embeddings, id_column = None, [], None
        if isinstance(table, SparseMatrix):
            tokens = _checked(table)
        else:
            ids, columns, id_column = describing(table, known)
            embeddings = _learn_embeddings(columns)
            embedded = {name for embedding in embeddings for name in embedding.columns}
            plain = [name for name in columns if name not in embedded]
            sources = tuple(found for name in plain for found in learn_tokens(name, columns[name]))
            tokens = _tokens(sources, columns, len(ids))
        used, counts = np.unique(tokens.indices, return_counts=True)
        common = np.sort(np.argsort(-counts, kind="stable")[:MOST_TOKENS])
        common = common[counts[common] >= LEAST_IDS]
        if not len(common) and not embeddings:
            logging.getLogger("stagerec").warning("no feature is shared by two ids; none is used")
        weights = as_floats((1 + np.log(tokens.shape[0] / counts[common])) ** IDF_POWER)
        n_tokens = int(tokens.shape[1])
        return cls(sources, tuple(embeddings), id_column, n_tokens, as_codes(used[common]), weights)

    @property
    def width(self) -> int:
        return len(self.kept) + sum(len(embedding.names) for embedding in self.embeddings)

    def transform(self, table: Features) -> tuple[IdIndex, Rows]:
        if isinstance(table, SparseMatrix):
            tokens, embedded = _checked(table), []
            if self.sources is not None or tokens.shape[1] != self.n_tokens:
                raise ValueError("these features do not have the columns that the fit had")
            # An empty row describes nothing, so a later matrix can leave the known ids empty.
            described = np.flatnonzero(np.diff(tokens.indptr))
            ids, tokens = IdIndex(described), tokens[described]
        else:
            if self.sources is None:
                raise ValueError("the fit had its features as a sparse matrix; give these as one")
            ids, columns, _ = by_id(table, id_column=self.id_column)
            require(columns, (source.column for source in self.sources))
            require(columns, (name for embedding in self.embeddings for name in embedding.columns))
            tokens = _tokens(self.sources, columns, len(ids))
            embedded = [
                sparse.csr_array(embedding.encode(columns)) for embedding in self.embeddings
            ]
        blocks = [sparse.csr_array(tokens[:, self.kept] * self.weights), *embedded]
        return ids, Rows.from_matrix(
            unit_rows(sparse.hstack(list(map(unit_rows, blocks)), format="csr"))
        )


def _tokens(sources: tuple[Tokens, ...], columns: Columns, n_ids: int) -> sparse.csr_array:
    blocks = [source.encode(columns[source.column]) for source in sources]
    return sparse.hstack([sparse.csr_array((n_ids, 0)), *blocks], format="csr")


def _learn_embeddings(columns: Columns) -> list[VectorEncoding]:
    """Cut into ranges, the coordinates of even a short embedding would swamp all other tokens."""
    embeddings = learn_vectors(columns)
    taken = {name for embedding in embeddings for name in embedding.columns}
    floats = {k: v for k, v in columns.items() if k not in taken and v.dtype.kind == "f"}
    fractions = [name for name, cells in floats.items() if (cells[np.isfinite(cells)] % 1).any()]
    if len(fractions) >= LEAST_COORDINATES:
        embeddings.append(VectorEncoding.learn(fractions, stacked([columns[k] for k in fractions])))
    return embeddings


def _checked(table: SparseMatrix) -> sparse.csr_array:
    matrix = sparse.csr_array(cast(sparse.csr_array, table)).astype(np.float64)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if matrix.ndim != 2 or not np.isfinite(matrix.data).all():
        raise ValueError("a sparse matrix of features must have two axes and finite values")
    return matrix


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    return matrix if 0 in matrix.shape else sparse.csr_array(normalize(matrix))
