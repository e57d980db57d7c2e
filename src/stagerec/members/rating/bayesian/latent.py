"""The ordinal part of the chain: a latent value behind each rating, and each user's cut points."""

from typing import Self

import numpy as np
from scipy.special import ndtri

from ...._kernels import cut_points, ordinal
from ....core.arrays import Doubles, Floats
from ....core.padding import padded
from ....core.rows import ITEM, USER, Rows
from ....core.runtime.threads import even_ranges, run
from ...shared.factors import random_bits, task_ranges
from ...shared.levels import Levels, level_counts
from .constants import WIDTH_CONCENTRATION, WIDTH_RATE, WIDTH_SHAPE
from .prior import gamma_draws

N_SUMS = 5  # that the kernel keeps for each user and level
REORDERED_PER_TASK = 1 << 18


def edges_of(widths: Doubles, anchor: int, origin: float) -> Floats:
    """Rows of edges from rows of the inner levels' widths, with edge `anchor` at `origin`."""
    ends = np.cumsum(np.pad(widths, [(0, 0), (2, 1)], constant_values=1), axis=1)
    return np.ascontiguousarray(ends - ends[:, [anchor]] + origin, np.float32)


class LatentRatings:
    """A rating is the level into which its latent value falls (Albert and Chib 1993).

    Level k of user u runs from `edges[u, k]` to `edges[u, k + 1]`; the outer levels are open.
    Widths are sampled with each value's relative position in its level held fixed (Nandram and
    Chen 1996), since given the values themselves they could barely move. Edge `anchor` stays
    put, which fixes the origin, and so does the typical width `unit`, if there are inner levels.
    """

    def __init__(
        self,
        rows: list[Rows],
        levels: Levels,
        edges: Floats,
        typical: Doubles,
        anchor: int,
        unit: int | None,
    ) -> None:
        """`rows` holds the ratings by user and by item, and `levels` follows the first."""
        by_user, n_levels = rows[USER], edges.shape[1] - 1
        self.rows = [side.with_values(np.empty(len(levels), np.float32)) for side in rows]
        self.levels = levels.astype(np.uint8, copy=False)
        self.edges, self.typical, self.anchor = edges, typical, anchor
        self.positions = np.full(len(levels), 0.5, np.float32)
        self.item_order = by_user.matrix(np.arange(len(levels), dtype=np.int32)).T.tocsr().data
        self.sums = np.empty((len(by_user), n_levels, N_SUMS), np.float32)
        self.ranges = task_ranges(by_user)
        inner = level_counts(by_user, levels, n_levels)[:, 1:-1].astype(np.float64)
        # The Gamma shapes of the widths: a row for each user, and one for the typical widths.
        self.shapes = np.vstack([inner + WIDTH_CONCENTRATION, inner.sum(axis=0) + WIDTH_SHAPE])
        self.has_unit = unit is not None
        if self.has_unit:
            self.shapes[-1, unit] = 0  # which tells the kernel to leave that width alone

    @classmethod
    def start(cls, rows: list[Rows], levels: Levels, n_levels: int) -> Self:
        """With the cut points at which a standard normal value gives each level its share."""
        totals = level_counts(rows[USER], levels, n_levels).sum(axis=0, dtype=np.float64) + 1
        cuts = ndtri(np.cumsum(totals)[:-1] / totals.sum())
        typical, anchor = np.maximum(np.diff(cuts), 1e-3), int(np.abs(cuts).argmin()) + 1
        edges = edges_of(np.tile(typical, (len(rows[USER]), 1)), anchor, cuts[anchor - 1])
        unit = int(totals[1:-1].argmax()) if n_levels > 2 else None
        return cls(rows, levels, edges, typical, anchor, unit)

    def sample(
        self,
        tables: list[Floats],
        precisions: list[Floats],
        jitter: float,
        rng: np.random.Generator,
    ) -> None:
        """Draw latent values and cut points, given each side's `[factors, bias]` and precisions."""
        by_user = self.rows[USER]
        bias = tables[USER].shape[1] - 1
        users_table, items_table = (padded(table, spare=1) for table in tables)
        # `[factors, bias, 1]` and `[factors, 1, bias]`, so that one product is the score.
        users_table[:, bias + 1] = items_table[:, bias] = 1
        items_table[:, bias + 1] = tables[ITEM][:, bias]
        roots = [np.sqrt(side) for side in precisions]
        shifts = random_bits(rng, len(self.levels)).view(np.int16)

        def draw(users: slice) -> None:
            self.sums[users] = 0
            ordinal.draw_positions(
                by_user.span(users),
                by_user.indices,
                self.levels,
                by_user.weights,
                users_table[users],
                items_table,
                roots[USER][users],
                roots[ITEM],
                self.edges[users],
                shifts,
                jitter,
                self.positions,
                self.sums[users],
            )

        run(draw, self.ranges)
        gammas = np.empty_like(self.shapes)
        gammas[:-1] = gamma_draws(self.shapes[:-1], rng)
        gammas[-1] = rng.standard_gamma(self.shapes[-1])  # these shapes may be small
        cut_points.sample_widths(
            self.edges,
            self.sums,
            self.typical,
            self.anchor,
            self.shapes,
            gammas,
            rng.standard_exponential(size=(len(gammas), gammas.shape[1])),
            WIDTH_CONCENTRATION,
            WIDTH_RATE,
        )

    def values(self) -> list[Rows]:
        """The latent values, by user and by item. Each call overwrites those of the last."""
        by_user, by_item = (rows.values for rows in self.rows)

        def fill(users: slice) -> None:
            span = self.rows[USER].span(users)
            ordinal.latent_values(span, self.levels, self.positions, self.edges[users], by_user)

        def reorder(entries: slice) -> None:
            ordinal.reorder(by_user, self.item_order[entries], by_item[entries])

        run(fill, self.ranges)
        run(reorder, even_ranges(len(by_item), REORDERED_PER_TASK))
        return self.rows
