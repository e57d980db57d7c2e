"""Learn a kernel's scales by marginal likelihood, on a sample of short rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ....core.arrays import Array, Doubles, Floats, Mask
from ....core.rows import Rows
from ...shared.process_rows import NOISE_FLOOR
from .constants import NEWTON_STEPS


@dataclass
class Sample:
    """Rows padded to one length. The kernel of a row, with parameters (s, a, c), is

        a * exp(-sqrt(sum_b s[b] * distances[b])) + sum_j c[j] * terms[j]

    where the last term is the diagonal noise.
    """

    values: Floats  # (rows, length), 0 in the padding
    present: Mask
    distances: list[Floats]  # squared, each (rows, length, length)
    terms: list[Floats]

    @classmethod
    def of(cls, rows: Rows, blocks: list[Floats], noise: Floats, seconds: Doubles) -> Self:
        """`blocks` and `noise` hold one row per entry. The terms are a constant, a drift for
        each time scale in `seconds`, and the noise."""
        present = np.arange(rows.counts.max()) < rows.counts[:, None]
        both = (present[:, :, None] & present[:, None, :]).astype(np.float32)
        eye = np.eye(present.shape[1], dtype=np.float32)

        def padded(entries: Array) -> Array:
            table = np.zeros(present.shape + entries.shape[1:], entries.dtype)
            table[present] = entries
            return table

        distances = []
        for block in map(padded, blocks):
            norms = (block * block).sum(axis=2, keepdims=True)
            squares = norms + norms.transpose(0, 2, 1) - 2 * block @ block.transpose(0, 2, 1)
            distances.append(np.maximum(squares, 0) * (1 - eye))
        terms = [both]
        if len(seconds):
            times = padded(rows.filled("times"))
            apart = np.abs(times[:, :, None] - times[:, None, :]).astype(np.float32)
            # The cap on the exponent avoids denormal numbers, which are slow.
            terms += [np.exp(-np.minimum(apart / np.float32(s), 30)) * both for s in seconds]
        terms.append(padded(noise)[:, :, None] * eye)
        return cls(padded(rows.values), present, distances, terms)


def likelihood_terms(sample: Sample, parameters: Doubles) -> tuple[Doubles, Doubles]:
    """The gradient of the log marginal likelihood in the log parameters, and its information."""
    n_blocks, diagonal = len(sample.distances), np.arange(sample.values.shape[1])
    values = parameters.astype(np.float32)
    scales, height, amplitudes = values[:n_blocks], values[n_blocks], values[n_blocks + 1 :]
    both = sample.present[:, :, None] & sample.present[:, None, :]
    distance = np.sqrt(sum(s * d for s, d in zip(scales, sample.distances, strict=True)) + 1e-12)
    decayed = height * np.exp(-distance) * both
    kernel = decayed + sum(c * term for c, term in zip(amplitudes, sample.terms, strict=True))
    kernel[:, diagonal, diagonal] += ~sample.present  # keeps the padding invertible
    kernel[:, diagonal, diagonal] += NOISE_FLOOR
    inverse = np.linalg.inv(kernel)
    solution = inverse @ sample.values[:, :, None]

    def derivatives() -> Iterator[tuple[float | np.float32, Floats]]:
        slope = decayed / (-2 * distance)
        yield from ((s, slope * d) for s, d in zip(scales, sample.distances, strict=True))
        yield 1.0, decayed
        yield from zip(amplitudes, sample.terms, strict=True)

    traces, images = zip(
        *((c * np.vdot(inverse, d), c * (d @ solution)) for c, d in derivatives()), strict=True
    )
    image = np.concatenate(images, axis=2)
    gradient = ((solution * image).sum(axis=(0, 1), dtype=np.float64) - traces) / 2
    # The average of observed and expected information (Gilmour et al. 1995) needs no more traces.
    information = (image.transpose(0, 2, 1) @ (inverse @ image)).sum(axis=0, dtype=np.float64) / 2
    return gradient, information


def learn(sample: Sample, start: Doubles, spread: Doubles) -> Doubles:
    """Newton steps towards the most probable parameters, under log-normal priors at `start`."""
    shift = np.zeros(len(start))
    for _ in range(NEWTON_STEPS):
        gradient, information = likelihood_terms(sample, start * np.exp(shift))
        information += np.diag(spread**-2)
        step = np.linalg.solve(information, gradient - shift / spread**2)
        shift += step / max(np.abs(step).max(), 1)
    return start * np.exp(shift)
