"""One half of the alternation: fit some rows of one side while the other side stays fixed."""

from dataclasses import dataclass

import numpy as np

from ....core.arrays import Codes, Doubles, Floats
from ....core.dataset import Batch
from ....core.rows import ITEM, USER, Rows, opposite
from ....core.runtime.threads import run
from ...shared.factors import solve_rows
from ...shared.linalg import pair_products, row_ranges, sparse_product
from . import bundle
from .constants import L1_STEPS, L1_THRESHOLD, MAX_STEPS, TOLERANCE
from .layout import Layout
from .losses import Loss


@dataclass
class Phase:
    """The loss of a batch as a function of its learned columns, given both sides' tables."""

    batch: Batch
    layout: Layout
    tables: list[Floats]

    def ridge(self, centres: Floats, strengths: Floats, start: Floats) -> Floats:
        """Minimize the loss plus each row's `strength * |w - centre|^2 / 2`."""
        raise NotImplementedError

    def lasso(self, centres: Floats, strengths: Floats, start: Floats) -> Floats:
        """Minimize the loss plus each row's `strength * |w - centre|_1`, by ADMM."""
        sparse, dual, dense = start - centres, np.zeros_like(start), start
        for _ in range(L1_STEPS):
            dense = self.ridge(centres + sparse - dual, strengths / L1_THRESHOLD, dense)
            moved = dense - centres + dual
            dual = np.clip(moved, -L1_THRESHOLD, L1_THRESHOLD)
            sparse = moved - dual
        return centres + sparse

    def _design(self) -> Floats:
        """What the learned columns are multiplied by."""
        side = self.batch.side
        return self.tables[opposite(side)].take(self.layout.learned(side), axis=1)


class SquaredPhase(Phase):
    """Squared loss, in closed form."""

    def ridge(self, centres: Floats, strengths: Floats, start: Floats) -> Floats:
        side, rows, layout = self.batch.side, self.batch.ratings, self.layout
        facing, shift = self.tables[opposite(side)][:, layout.given(side)], None
        if layout.feature_scales[side].any():
            given = layout.table(side, self.batch.features)[:, layout.given(side)]
            known = pair_products(given.copy(), facing.copy(), rows.owners(), rows.indices)
            rows = rows.with_values(rows.values - known)
        elif layout.offsets:
            shift = facing[:, 0]
        identity = np.eye(centres.shape[1])
        return solve_rows(
            rows,
            self._design(),
            identity,
            shift=shift,
            prior_mean=centres,
            row_weight=1 / strengths,
        ).mean


@dataclass
class RowPhase(Phase):
    """One bundle problem for each row."""

    loss: Loss

    def ridge(self, centres: Floats, strengths: Floats, start: Floats) -> Floats:
        side, design = self.batch.side, self._design()
        units = strengths[:, None] ** np.float32(-0.5)  # in these units every strength is 1

        def solve(part: slice) -> Floats:
            rows = self.loss.labelled(self.batch.ratings.take(np.r_[part]))
            table = self.layout.table(side, self.batch.features[part])
            centre, unit = centres[part], units[part]

            def oracle(active: Codes, points: Floats) -> tuple[Doubles, Floats]:
                some, own = rows if len(active) == len(rows) else rows.take(active), table[active]
                own[:, self.layout.learned(side)] = centre[active] + unit[active] * points
                scores = pair_products(
                    own, self.tables[opposite(side)], some.owners(), some.indices
                )
                losses, slopes = self.loss(some, scores)
                return losses, unit[active] * sparse_product(some, design, slopes)

            found = bundle.minimize(oracle, (start[part] - centre) / unit, TOLERANCE, MAX_STEPS)
            return centre + unit * found

        return np.concatenate(run(solve, row_ranges(self.batch.ratings)))


@dataclass
class JointPhase(Phase):
    """One bundle problem for all items of the batch, which a loss per user ties together."""

    loss: Loss
    by_user: Rows

    def ridge(self, centres: Floats, strengths: Floats, start: Floats) -> Floats:
        codes, raters = self.batch.codes, np.unique(self.batch.ratings.indices)
        if not len(raters):
            return centres
        ratings, design = self.loss.labelled(self.by_user.take(raters)), self._design()[raters]
        blocks = [(raters[part], ratings.take(np.r_[part])) for part in row_ranges(ratings)]
        units = strengths[:, None] ** np.float32(-0.5)
        items = self.tables[ITEM].copy()

        def evaluate(block: tuple[Codes, Rows]) -> tuple[Doubles, Floats]:
            users, rows = block
            owners = np.repeat(users, rows.counts)
            return self.loss(rows, pair_products(self.tables[USER], items, owners, rows.indices))

        def oracle(_: Codes, point: Floats) -> tuple[Doubles, Floats]:
            learned = centres + units * point.reshape(start.shape)
            items[codes] = self.layout.table(ITEM, self.batch.features, learned)
            losses, slopes = map(np.concatenate, zip(*run(evaluate, blocks), strict=True))
            gradient = units * (ratings.matrix(slopes).T @ design)[codes]
            return losses.sum(keepdims=True), gradient.reshape(1, -1)

        first = ((start - centres) / units).reshape(1, -1)
        found = bundle.minimize(oracle, first, TOLERANCE, MAX_STEPS).reshape(start.shape)
        # The exact answer for an item without ratings, which the shared steps only approach.
        found[self.batch.ratings.sums() == 0] = 0
        return centres + units * found
