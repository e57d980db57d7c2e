"""A small neural network from the end of a history to the next pick, and its gradients."""

from dataclasses import dataclass

import numpy as np

from ...._kernels import listwise
from ....core.arrays import Floats, as_floats
from ....core.records import Record, stored
from ....core.rows import Rows
from ...shared.linalg import sparse_product
from ..history import scaled

Masks = tuple[Floats | float, Floats | float]  # dropout's factors on the input and on the state


class Layers(Record, saved_as="network-layers"):
    """`state = [x, relu(x @ first)] @ second`, whose last element is then set to 1.

    The input x is each window's sum of item vectors, side by side. The last element of an item's
    output vector is therefore its bias.
    """

    first: Floats = stored("first")
    second: Floats = stored("second")

    def forward(
        self, windows: list[Rows], vectors: Floats, masks: Masks = (1.0, 1.0)
    ) -> tuple[Floats, Floats]:
        """`[x, relu(x @ first)]` and the state."""
        sums = [sparse_product(window, vectors, window.values) for window in windows]
        inputs = np.hstack(sums) * masks[0]
        features = np.hstack([inputs, np.maximum(inputs @ self.first, 0)])
        states = features @ self.second * masks[1]
        states[:, -1] = 1
        return features, states


def unit_windows(windows: list[Rows]) -> list[Rows]:
    """Each row at a length of 1, so that long and short histories give sums of one size."""
    return [
        scaled(rows, as_floats((rows.sums(rows.values**2) + 1e-12) ** -0.5)) for rows in windows
    ]


@dataclass(frozen=True)
class Gradients:
    """Of a batch's loss. Those in the items' vectors are still by row of the batch."""

    first: Floats
    second: Floats
    inputs: Floats
    targets: Floats
    negatives: Floats


def gradients(
    layers: Layers,
    windows: list[Rows],
    vectors: Floats,
    targets: Floats,
    negatives: Floats,
    masks: Masks,
) -> Gradients:
    """The loss of a row is `-log softmax` of its target among it and the shared negatives.

    `targets` and `negatives` are those items' output vectors.
    """
    features, states = layers.forward(windows, vectors, masks)
    chances, misses = states @ negatives.T, np.empty((len(states), 1), np.float32)
    listwise.sampled_softmax(np.einsum("ij,ij->i", states, targets), chances, misses[:, 0])

    by_state = (chances @ negatives - misses * targets) * masks[1]
    by_state[:, -1] = 0
    by_feature, n_inputs = by_state @ layers.second.T, len(layers.first)
    by_hidden = by_feature[:, n_inputs:] * (features[:, n_inputs:] > 0)
    return Gradients(
        first=features[:, :n_inputs].T @ by_hidden,
        second=features.T @ by_state,
        inputs=(by_feature[:, :n_inputs] + by_hidden @ layers.first.T) * masks[0],
        targets=-misses * states,
        negatives=chances.T @ states,
    )
