"""The learned weights of a list blend, and how they score a shortlist."""

import numpy as np
import pandas as pd

from ..._kernels import bins as kernel
from ...core.arrays import Codes, Floats, Mask, as_floats
from ...core.records import Record, stored
from .inputs import LINEAR, Inputs

N_BINS = 16  # as in the kernel
PRIOR_TOTAL = 2.0  # shared evenly by the squashed scores, before any evidence
COUNTS = ("liked count", "recent count", "count")


class Stages(Record, saved_as="list-stages"):
    """Terms `step * h * g`, with h a product of two triangles over binned spaces.

    Attributes
    ----------
    edges : (spaces, 15)
        The spaces are the inputs and then the start's log chance.
    spaces, modes, slopes : (stages, 2)
    columns : (stages,)
        Which g: a term or the start's score, less its mean in the list, or else 1.
    """

    edges: Floats = stored("edges")
    spaces: Codes = stored("spaces")
    modes: Floats = stored("modes")
    slopes: Floats = stored("slopes")
    columns: Codes = stored("columns")
    steps: Floats = stored("steps")
    errors: Floats = stored("errors")

    def region(self, stage: int, names: list[str]) -> str:
        """Where a stage applies, in words."""
        parts = []
        for space, mode, slope in zip(
            self.spaces[stage], self.modes[stage], self.slopes[stage], strict=True
        ):
            if slope:  # the edges within which the triangle has half its height or more
                low, high = int(np.ceil(mode - 0.5 / slope)) - 1, int(mode + 0.5 / slope)
                above = f"above {self.edges[space, low]:.3g}" if low >= 0 else ""
                below = f"up to {self.edges[space, high]:.3g}" if high < N_BINS - 1 else ""
                parts.append(" ".join(filter(None, [f"[{names[space]}]", above, below])))
        return " and ".join(parts) or "everywhere"

    def add_to(self, start: Floats, inputs: Inputs) -> Floats:
        chances = softmax(start, inputs.filled)
        scores = start.copy()
        kernel.add_stages(
            inputs.values,
            start,
            chances,
            np.log(chances + 1e-30),
            inputs.n_terms,
            self.edges,
            self.spaces,
            self.modes,
            self.slopes,
            self.columns,
            self.steps,
            scores,
        )
        return scores


class ListWeights(Record, saved_as="list-weights"):
    """Constant weights on the terms, corrected by stages. An empty history has its own weights."""

    names: tuple[str, ...] = stored("names")
    start: Floats = stored("start")
    without_history: Floats = stored("without_history")
    stages: Stages | None = stored("stages")

    def log_odds(self, inputs: Inputs, has_history: Mask) -> Floats:
        """The blend's score of each place. Only differences within a list mean anything."""
        terms = inputs.values[: inputs.n_terms]
        scores = np.einsum("k,kus->us", self.start, terms)
        if self.stages is not None:
            scores = self.stages.add_to(scores, inputs)
        scores[~has_history] = np.einsum("k,kus->us", self.without_history, terms[:, ~has_history])
        return as_floats(scores)

    def largest(self, n: int) -> dict[str, float]:
        """The `n` constant weights of the largest size, by the names of their terms."""
        return {self.names[k]: float(self.start[k]) for k in np.argsort(-abs(self.start))[:n]}

    def stage_table(self) -> pd.DataFrame:
        rows, stages = [], self.stages
        if stages is not None:
            terms = [*self.names[: len(self.start)], "the start", "(offset)"]
            spaces = [*self.names, "log chance at the start"]
            rows = [
                (terms[column], stages.region(k, spaces), stages.steps[k], stages.errors[k])
                for k, column in enumerate(stages.columns)
            ]
        index = pd.RangeIndex(1, len(rows) + 1, name="stage")
        return pd.DataFrame(rows, index, ["term", "where", "beta", "validation_loss"])


def prior_weights(names: list[str], popularity: float = 0.0) -> Floats:
    """What the weights are shrunk towards: an even mix of the squashed scores.

    The weight `popularity` goes to the first of `COUNTS` that the data allow.
    """
    is_score = np.array([name + LINEAR in names for name in names])
    by_count = [np.array([name.endswith(f": {count}") for name in names]) for count in COUNTS]
    is_count = next(filter(np.any, by_count), by_count[-1])
    scores, counts = (chosen / max(chosen.sum(), 1) for chosen in (is_score, is_count))
    return as_floats(PRIOR_TOTAL * scores + popularity * counts)


def softmax(scores: Floats, filled: Mask) -> Floats:
    """Chances that sum to 1 over the filled places of each row, and are never 0 there."""
    scores = np.where(filled, scores, np.float32(-1e30))
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -60)) * filled
    return as_floats(odds / (odds.sum(axis=1, keepdims=True) + np.float32(1e-30)))
