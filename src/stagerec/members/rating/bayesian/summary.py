"""Reduce a chain to two factor tables without keeping its samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....core.arrays import Array, Doubles, Floats
from ....core.rows import ITEM, SIDES, USER, opposite
from ...shared.linalg import principal_axes
from .chain import Chain
from .constants import LEAST_WINDOWS, WINDOW_CELLS, WINDOW_COLUMNS, WINDOW_SWEEPS


@dataclass
class Window:
    """One side's state, averaged over a stretch short enough that the factors barely rotate."""

    table: Floats
    prior_weights: Floats
    prior_precision: Doubles


@dataclass
class Averages:
    """What a chain leaves. Lists hold the user side, then the item side."""

    windows: list[list[Window]]
    noise: list[Floats]  # relative variance of each row's ratings
    precision: float
    edges: Floats  # these two are empty without latent values
    widths: Doubles


def average(chain: Chain, n_sweeps: int, sweep: Callable[[], None]) -> Averages:
    """Run the chain by calling `sweep`."""
    windows: list[list[Window]] = [[], []]
    overall = list(map(np.zeros_like, _chain_draws(chain)))
    width, n_cells = chain.samples[USER].shape[1], sum(table.size for table in chain.samples)
    affordable = min(WINDOW_COLUMNS // width, WINDOW_CELLS // n_cells)
    n_windows = max(min(math.ceil(n_sweeps / WINDOW_SWEEPS), affordable), LEAST_WINDOWS)
    for sweeps in np.array_split(range(n_sweeps), min(n_windows, n_sweeps)):
        sums = [list(map(np.zeros_like, _window_draws(chain, side))) for side in SIDES]
        for _ in sweeps:
            sweep()
            _add(overall, _chain_draws(chain))
            for side in SIDES:
                _add(sums[side], _window_draws(chain, side))
        for side in SIDES:
            windows[side].append(Window(*_divided(sums[side], len(sweeps))))
    *noise, precision, edges, widths = _divided(overall, n_sweeps)
    return Averages(windows, noise, float(precision), edges, widths)


def _window_draws(chain: Chain, side: int) -> list[Array]:
    """The draws that are averaged within a window, in the order of the fields of `Window`."""
    return [chain.means[side], chain.priors[side].weights, chain.priors[side].precision]


def _chain_draws(chain: Chain) -> list[Array]:
    """The draws that no rotation changes, and that are averaged over the whole chain."""
    cuts = [chain.latent.edges, chain.latent.typical] if chain.latent else [np.zeros(0)] * 2
    return [*(1 / side for side in chain.row_precisions), np.array(chain.precision), *cuts]


def _divided(totals: list[Array], n: int) -> list[Array]:
    return [total / n for total in totals]


def _add(totals: list[Array], draws: list[Array]) -> None:
    for total, drawn in zip(totals, draws, strict=True):
        total += drawn


def summarize(windows: list[list[Window]], counts: list[Doubles], rank: int) -> list[Floats]:
    """Each side's `[factors, bias]` for the mean prediction of all windows.

    Factors are centred over the ratings, so that the biases are the main effects.
    """
    shares = [(side / side.sum()).astype(np.float32) for side in counts]
    factors: list[list[Floats]] = [[], []]
    biases = [np.zeros(len(side), np.float32) for side in counts]
    for pair in zip(*windows, strict=True):
        means = [share @ window.table for share, window in zip(shares, pair, strict=True)]
        overall = means[USER][:-1] @ means[ITEM][:-1] + means[USER][-1] + means[ITEM][-1]
        for side, window in enumerate(pair):
            centred = (window.table - means[side]) * (counts[side] > 0)[:, None]
            factors[side].append(centred[:, :-1])
            biases[side] += (
                centred[:, -1] + centred[:, :-1] @ means[opposite(side)][:-1] + overall / 2
            )
    products = mean_product(factors[USER], factors[ITEM], rank)
    return [
        np.column_stack([f, b / len(factors[USER])]) for f, b in zip(products, biases, strict=True)
    ]


def mean_product(users: list[Floats], items: list[Floats], rank: int) -> list[Floats]:
    """Two tables of at most `rank` columns whose product is nearest the mean of `u @ v.T`.

    Columns come in order of importance, each with equal length in both tables.
    """
    stacks = [np.hstack(tables) for tables in (users, items)]
    roots = [axes * lengths for lengths, axes in map(principal_axes, stacks)]
    left, values, right = np.linalg.svd(roots[USER].T @ roots[ITEM])
    rank = max(min(rank, int((values > 1e-5 * values[0]).sum())), 1)
    scale = 1 / np.sqrt(len(users) * values[:rank] + 1e-30)
    maps = (roots[ITEM] @ right[:rank].T * scale, roots[USER] @ left[:, :rank] * scale)
    return [stack @ map_.astype(np.float32) for stack, map_ in zip(stacks, maps, strict=True)]
