"""Ridge regression from items to items, in overlapping blocks so that no table is items x items.

A block is a core of similar items and the items most strongly linked to it. Its regression is
exact, and each item keeps the strongest coefficients of the block whose core it is in.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..._kernels import select
from ...core.arrays import Codes, Floats, as_codes, as_floats
from ...core.context import FitContext
from ...core.rows import Rows
from ...core.runtime.threads import even_ranges, run
from ...core.shards import Shards
from ..shared.subsets import without_empty_columns
from .dense import invert, times
from .linked import learned_hops, usual_exponents
from .products import dense_product, lengths, packed
from .subspace import sketch
from .training import bounded_counts

ONE_BLOCK = 4500  # items; up to here the regression is exact for the whole catalogue
CORE, HALO = 500, 1.0  # the most items in a core, and the linked items added for each
SORTING_RANK, HALO_LINKS = 48, 32
BLOCKS_AT_A_TIME, ROWS_PER_TASK = 16, 64


@dataclass(frozen=True)
class Block:
    items: Codes  # the core comes first
    n_core: int


def item_blocks(context: FitContext) -> list[Block]:
    """Blocks whose cores hold every picked item once."""

    def find() -> list[Block]:
        picked = as_codes(np.flatnonzero(bounded_counts(context).by_item))
        if len(picked) <= ONE_BLOCK:
            return [Block(picked, len(picked))] if len(picked) else []
        axes, _ = sketch(context, SORTING_RANK)
        links = learned_hops(context, usual_exponents(context), HALO_LINKS)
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
    n_cores = math.ceil(len(items) / CORE)
    cut = len(items) * (n_cores // 2) // n_cores
    return _halved(directions, ordered[:cut]) + _halved(directions, ordered[cut:])


def _with_halo(core: Codes, links: Rows) -> Block:
    outgoing = links.take(core)
    outgoing, linked = without_empty_columns(outgoing.keep(~np.isin(outgoing.indices, core)))
    strongest = np.argsort(-np.bincount(outgoing.indices, outgoing.values), kind="stable")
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

    def links(self, blocks: list[Block], inputs: Shards[Rows], targets: Rows | None = None) -> Rows:
        """Each item's strongest coefficients. A row of `inputs` or `targets` is one sample.

        With targets, all samples must be in this process.
        """
        n_items = inputs.own.n_columns
        columns = np.full((n_items, min(self.n_links, n_items)), -1, np.int32)
        values = np.zeros(columns.shape, np.float32)
        by_item = inputs.map(Rows.transposed)
        targets_by_item = None if targets is None else targets.transposed()

        def fill(block: Block, moments: Floats) -> None:
            weights, scales = self._weights(block, moments, by_item.own, targets_by_item)
            by_target = scales * self.by_target[block.items]
            n_kept = min(columns.shape[1], len(block.items))

            def keep_strongest(rows: slice) -> None:
                sources, scaled = block.items[rows], weights[rows] * by_target
                scaled[np.arange(len(scaled)), np.arange(rows.start, rows.stop)] = 0
                best = np.empty((len(sources), n_kept), np.int32)
                select.unordered_best(np.abs(scaled), best)
                columns[sources, :n_kept] = block.items[best]
                values[sources, :n_kept] = np.take_along_axis(scaled, best, 1)

            run(keep_strongest, even_ranges(block.n_core, ROWS_PER_TASK))

        for some in even_ranges(len(blocks), BLOCKS_AT_A_TIME):
            moments = by_item.total(_moments, blocks[some], add=_add_each)
            run(lambda pair: fill(*pair), list(zip(blocks[some], moments, strict=True)))
        return packed(columns, values * self.by_source[:, None], n_items)

    def _weights(
        self, block: Block, moments: Floats, inputs: Rows, targets: Rows | None
    ) -> tuple[Floats, Floats | float]:
        """The rows of W for the block's core, but for the diagonal, and each column's factor."""
        np.fill_diagonal(moments, (1 + self.dropout) * moments.diagonal() + self.penalty)
        invert(moments)
        if targets is None:
            return moments[: block.n_core], as_floats(-1 / moments.diagonal())
        crossed = dense_product(inputs.take(block.items), targets.take(block.items).transposed())
        return times(moments[: block.n_core], crossed), 1.0


def _moments(by_item: Rows, blocks: list[Block]) -> list[Floats]:
    def of(block: Block) -> Floats:
        inputs = by_item.take(block.items)
        return dense_product(inputs, inputs.transposed(), lower=True)

    return run(of, blocks)


def _add_each(first: list[Floats], second: list[Floats]) -> list[Floats]:
    return [a + b for a, b in zip(first, second, strict=True)]
