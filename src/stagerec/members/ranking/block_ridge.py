"""Ridge regression from items to items, in overlapping blocks so that no table is items x items.

A block is a core of similar items and the items most strongly linked to it. Its regression is
exact, and each item keeps the strongest coefficients of the block whose core it is in.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from ..._kernels import select
from ...core.arrays import Codes, Floats, as_codes
from ...core.context import FitContext
from ...core.rows import Rows
from ...core.threads import run
from .base import bounded_picks
from .linked import USUAL_EXPONENTS, two_hops
from .products import dense_product, lengths, packed
from .subspace import sketch

ONE_BLOCK = 4500  # items; up to here the regression is exact for the whole catalogue
CORE, HALO = 500, 1.0  # the most items in a core, and the linked items added for each
SORTING_RANK, HALO_LINKS = 48, 32


@dataclass(frozen=True)
class Block:
    items: Codes  # the core comes first
    n_core: int


def item_blocks(context: FitContext) -> list[Block]:
    """Blocks whose cores hold every picked item once."""

    def find() -> list[Block]:
        picks = bounded_picks(context)
        counts = picks.column_counts()
        picked = as_codes(np.flatnonzero(counts))
        if len(picked) <= ONE_BLOCK:
            return [Block(picked, len(picked))] if len(picked) else []
        axes, _ = sketch(context, SORTING_RANK)
        links = two_hops(picks, counts, USUAL_EXPONENTS, HALO_LINKS)
        cores = _halved(axes / lengths(axes)[:, None], picked)
        return run(lambda core: _with_halo(core, links), cores)

    return context.once("item blocks", find)


def _halved(directions: Floats, items: Codes) -> list[Codes]:
    """Cut the items in two across their principal direction, until the parts are small."""
    if len(items) <= CORE:
        return [items]
    centred = directions[items] - directions[items].mean(axis=0)
    principal = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
    ordered = items[np.argsort(centred @ principal, kind="stable")]
    n_cores = -(-len(items) // CORE)
    cut = len(items) * (n_cores // 2) // n_cores
    return _halved(directions, ordered[:cut]) + _halved(directions, ordered[cut:])


def _with_halo(core: Codes, links: Rows) -> Block:
    outgoing = links.take(core)
    outgoing = outgoing.keep(~np.isin(outgoing.indices, core))
    linked, places = np.unique(outgoing.indices, return_inverse=True)
    strongest = np.argsort(-np.bincount(places, outgoing.values), kind="stable")
    return Block(np.concatenate([core, linked[strongest[: int(HALO * len(core))]]]), len(core))


@dataclass(frozen=True)
class BlockRidge:
    """`W = (G + penalty + dropout * diag G)^-1 inputs' targets`, with `G = inputs' inputs`.

    Without targets, each item is regressed on the others: `W[j, i] = -P[j, i] / P[i, i]`, where P
    is that inverse (EASE; Steck, 2019). Rows are then scaled by `by_source`, and columns by
    `by_target`.
    """

    penalty: float
    dropout: float
    n_links: int
    by_source: Floats
    by_target: Floats

    def links(self, blocks: list[Block], inputs: Rows, targets: Rows | None = None) -> Rows:
        """Each item's strongest coefficients. A row of `inputs` or `targets` is one sample."""
        n_items = inputs.n_columns
        columns = np.full((n_items, min(self.n_links, n_items)), -1, np.int32)
        values = np.zeros(columns.shape, np.float32)
        by_item = inputs.transposed()
        targets_by_item = None if targets is None else targets.transposed()

        def fill(block: Block) -> None:
            core = block.items[: block.n_core]
            weights = self._weights(block, by_item, targets_by_item)
            best = np.empty((len(core), min(columns.shape[1], len(block.items))), np.int32)
            select.best_columns(np.abs(weights), np.zeros_like(block.items), best)
            columns[core, : best.shape[1]] = block.items[best]
            values[core, : best.shape[1]] = np.take_along_axis(weights, best, 1)

        run(fill, blocks)
        return packed(columns, values, n_items)

    def _weights(self, block: Block, inputs: Rows, targets: Rows | None) -> Floats:
        """The rows of W for the block's core."""
        inputs = inputs.take(block.items)
        moments = dense_product(inputs, inputs.transposed())
        np.fill_diagonal(moments, (1 + self.dropout) * moments.diagonal() + self.penalty)
        inverse = scipy.linalg.inv(moments, overwrite_a=True, check_finite=False)
        if targets is None:
            weights = inverse[: block.n_core] / -inverse.diagonal()
        else:
            crossed = dense_product(inputs, targets.take(block.items).transposed())
            weights = inverse[: block.n_core] @ crossed
        np.fill_diagonal(weights, 0)
        weights *= self.by_source[block.items[: block.n_core], None]
        weights *= self.by_target[block.items]
        return np.ascontiguousarray(weights)
