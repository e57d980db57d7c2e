"""Train the sequence network on batches of steps, against negatives that a batch shares."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ...._kernels import products
from ....core.arrays import Codes, Floats, as_codes, as_floats
from ....core.lists import from_lists
from ....core.rows import Rows
from ....core.runtime.threads import even_ranges, run
from ..history import power
from ..products import parts_of
from ..steps import Steps
from .layers import Gradients, Layers, gradients, unit_windows

WINDOWS = ((1, 1.0), (6, 1.5), (24, 8.0))  # events back, and the span over which they fade
BATCH, ROWS_PER_TASK, LEAST_BATCH, LEAST_BATCHES = 2048, 1024, 32, 100
LEAST_NEGATIVES, MOST_NEGATIVES, ITEMS_PER_NEGATIVE = 256, 512, 20
SAMPLING = 0.7  # negatives are drawn by this power of their counts
DROPOUT = 0.55  # times (1 - 1 / passes)^2: the more often an event is seen, the more it is masked
ITEM_RATE, LAYER_RATE, FIRST_SQUARES = 0.08, 0.04, 1.0


class BatchPart(NamedTuple):
    windows: list[Rows]
    targets: Codes
    negatives: Codes
    gradients: Gradients


class Trainer:
    """Changes the layers and the items' vectors in place. The two tables may be one array."""

    def __init__(self, layers: Layers, inputs: Floats, outputs: Floats, counts: Codes) -> None:
        self.layers = layers
        self.inputs = Adagrad(inputs, ITEM_RATE)
        self.outputs = self.inputs if outputs is inputs else Adagrad(outputs, ITEM_RATE)
        self.n_negatives = int(
            np.clip(len(counts) // ITEMS_PER_NEGATIVE, LEAST_NEGATIVES, MOST_NEGATIVES)
        )
        self.first = Adagrad(layers.first, LAYER_RATE)
        self.second = Adagrad(layers.second, LAYER_RATE)
        odds = power(counts, SAMPLING)
        self.log_odds, self.cumulative = np.log(odds), np.cumsum(odds * (counts > 0), dtype=float)

    def train(self, steps: Steps, n_samples: int, rng: np.random.Generator) -> None:
        if not n_samples:
            return
        n_passes = math.ceil(n_samples / len(steps))
        order = np.concatenate([as_codes(rng.permutation(len(steps))) for _ in range(n_passes)])
        size = int(np.clip(n_samples // LEAST_BATCHES, LEAST_BATCH, BATCH))
        dropout = DROPOUT * max(1 - len(steps) / n_samples, 0) ** 2
        # A batch's masks are rows of this table, from a random one on.
        width = len(self.layers.first) + self.outputs.table.shape[1]
        masks = as_floats((rng.random((4 * size, width)) >= dropout) / (1 - dropout))
        tables = list(dict.fromkeys([self.inputs, self.outputs, self.first, self.second]))
        for batch in even_ranges(n_samples, size):
            parts = self._gradients(steps.take(order[batch]), masks[rng.integers(3 * size) :], rng)
            fading = min(1, 2 * (1 - batch.start / n_samples))  # to 0 over the second half
            run(partial(self._update, parts=parts, share=fading), tables)

    def _gradients(self, batch: Steps, masks: Floats, rng: np.random.Generator) -> list[BatchPart]:
        targets = batch.items[rng.integers(batch.points, batch.basket_ends[batch.points])]
        n = self.n_negatives  # one from each of n equal strata, short of their very ends
        strata = (np.arange(n) + rng.uniform(0.001, 0.999, n)) / n
        negatives = as_codes(self.cumulative.searchsorted(self.cumulative[-1] * strata))

        def part(rows: slice) -> BatchPart:
            windows = unit_windows([batch.take(rows).before(*window) for window in WINDOWS])
            outputs = self._as_sampled(targets[rows]), self._as_sampled(negatives)
            on_inputs, on_states = np.hsplit(masks[rows], [len(self.layers.first)])
            found = gradients(
                self.layers, windows, self.inputs.table, *outputs, (on_inputs, on_states)
            )
            return BatchPart(windows, targets[rows], negatives, found)

        return run(part, even_ranges(len(batch), ROWS_PER_TASK))

    def _update(self, table: "Adagrad", parts: list[BatchPart], share: float) -> None:
        """One table's step, which no other table's depends on."""
        for windows, targets, negatives, found in parts:
            if table is self.inputs:
                by_window = np.hsplit(found.inputs, len(windows))
                for window, sums in zip(windows, by_window, strict=True):
                    table.add(window, sums)
            if table is self.outputs:
                table.add_rows(targets, found.targets)
                table.add_rows(negatives, found.negatives)
            if table in (self.first, self.second):
                layer = found.first if table is self.first else found.second
                table.add(Rows.identity(len(layer)), layer)
        table.step(share)

    def _as_sampled(self, items: Codes) -> Floats:
        """Output vectors whose bias is less the log odds of being drawn, which undoes the draw."""
        vectors = self.outputs.table[items]
        vectors[:, -1] -= self.log_odds[items]
        return vectors


class Adagrad:
    """Trains a table in place, with a step size for each row. Untouched rows cost nothing."""

    def __init__(self, table: Floats, rate: float) -> None:
        self.table, self.rate, self.gradients = table, rate, np.zeros_like(table)
        self.squares = np.full(len(table), FIRST_SQUARES, np.float32)
        self.touched: list[Codes] = []

    def add(self, rows: Rows, gradients: Floats) -> None:
        """Add `rows.T @ gradients` to the table's gradient."""
        products.add_transposed_product(*parts_of(rows), as_floats(gradients), self.gradients)
        self.touched.append(rows.indices)

    def add_rows(self, rows: Codes, gradients: Floats) -> None:
        self.add(from_lists(rows[:, None], len(self.table)), gradients)

    def step(self, share: float) -> None:
        rows, self.touched = np.concatenate(self.touched), []
        products.adagrad_rows(rows, share * self.rate, self.gradients, self.squares, self.table)
