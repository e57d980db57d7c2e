"""Learn a list blend's weights: a constant start, then stages of triangular features."""

from collections.abc import Callable

import numpy as np

from ..._kernels import bins as kernel
from ...core.arrays import Bytes, Floats, Mask, Positions, as_codes, as_floats
from ...core.padding import aligned_zeros, whole_vectors
from ...core.runtime.threads import costed_ranges, run
from ..search import Group, Search, Stage, best_search
from .examples import Examples
from .inputs import LINEAR
from .loss import ListLoss, Lists, constant_weights
from .triangles import TRIANGLES, Feature, TrianglePairs
from .weights import N_BINS, ListWeights, Stages, prior_weights

START_PENALTY, STAGE_PENALTY = 10.0, 20.0  # 1 / the prior variance of a weight
N_PAIRS = 2  # of spaces, drawn at each stage
SHRINKAGE, PATIENCE, VALIDATION_SHARE = 0.5, 30, 0.2
LEAST_LISTS = 1000  # with fewer, validation cannot tell a good stage from a lucky one
BINNING_ROWS, BATCH_ROWS = 20_000, 5000


def learn_weights(parts: list[Examples], max_stages: int, rng: np.random.Generator) -> ListWeights:
    """`parts` hold the examples of all folds."""
    names = parts[0].names
    terms = names[: parts[0].n_terms]
    n_users = max(part.users.max(initial=0) for part in parts) + 1
    validates = rng.random(n_users) < VALIDATION_SHARE
    training = _batches(parts, lambda part: part.has_history & ~validates[part.users])
    validation = _batches(parts, lambda part: part.has_history & validates[part.users])
    known, unknown = training + validation, _batches(parts, lambda part: ~part.has_history)

    start = _constant(known, prior_weights(terms))
    without_history = _constant(unknown, prior_weights(terms, popularity=1.0))
    stages = None
    if max_stages and training and sum(len(part.users) for part in known) >= LEAST_LISTS:
        stages = _induce(known, len(training), start, max_stages, rng)
    return ListWeights(tuple(names), start, without_history, stages)


def _batches(parts: list[Examples], wanted: Callable[[Examples], Mask]) -> list[Examples]:
    """The wanted lists, in batches that fit in the cache."""
    masks = [wanted(part) for part in parts]
    costs = [part.lists.lengths[mask].sum() for part, mask in zip(parts, masks, strict=True)]

    def batch(some: slice) -> Examples:
        return Examples.joined(list(map(Examples.keep, parts[some], masks[some])))

    return [part for part in run(batch, costed_ranges(costs, BATCH_ROWS)) if len(part.users)]


def _constant(parts: list[Examples], prior: Floats) -> Floats:
    return constant_weights([(part.lists, part.terms) for part in parts], prior, START_PENALTY)


def _spaces(examples: Examples) -> list[int]:
    """A linear term orders a list as its squashed twin does, so it would add no new space."""
    return [k for k, name in enumerate([*examples.names, "start"]) if not name.endswith(LINEAR)]


def _bin_edges(
    parts: list[Examples],
    bounds: Positions,
    chances: Floats,
    log_chances: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Quantiles of each input and of the start's log chance, finest where the likely items lie.

    Part k holds the rows from `bounds[k]` to `bounds[k + 1]`.
    """
    odds = np.sqrt(chances, dtype=np.float64)
    sample = np.sort(rng.choice(len(chances), BINNING_ROWS, p=odds / odds.sum()))
    by_part = np.split(sample, np.searchsorted(sample, bounds[1:-1]))
    sampled = np.hstack([part.values[:, by_part[k] - bounds[k]] for k, part in enumerate(parts)])
    ordered = np.sort(np.vstack([sampled, log_chances[sample]]), axis=1)
    return as_floats(ordered[:, np.arange(1, N_BINS) * BINNING_ROWS // N_BINS])


def _binned_loss(
    parts: list[Examples], n_training: int, start: Floats, rng: np.random.Generator
) -> tuple[ListLoss, Floats, Bytes]:
    """The loss at the start, the edges of every space, and the rows' bins in each."""
    lists = Lists.joined([part.lists for part in parts])
    scores = np.concatenate([start @ part.terms for part in parts])
    chances = lists.evaluate(scores).chances
    log_chances = np.log(chances) - lists.offsets
    bounds = np.cumsum([0, *(len(part.lists.gains) for part in parts)])
    edges = _bin_edges(parts, bounds, chances, log_chances, rng)

    bins, drawn = np.zeros((len(edges), len(scores)), np.uint8), _spaces(parts[0])
    # The basis: each term, the start's score, and 1.
    columns = np.ones((len(start) + 2, len(scores)), np.float32)
    basis = aligned_zeros(bounds[n_training], whole_vectors(len(columns)))

    def fill(k: int) -> None:
        part, rows = parts[k], slice(bounds[k], bounds[k + 1])
        spaces = [*part.values, log_chances[rows]]
        for space in drawn:
            kernel.find_bins(spaces[space], edges[space], bins[space, rows])
        # Centred within its list, a term moves the items apart without moving them all together.
        columns[:-1, rows] = part.lists.centred(
            chances[rows], np.vstack([part.terms, scores[rows]])
        )
        if k < n_training:
            basis[rows, : len(columns)] = columns[:, rows].T

    run(fill, range(len(parts)))
    n_lists = sum(len(part.users) for part in parts[:n_training])
    return ListLoss(lists, columns, basis, scores, n_lists), edges, bins


def _induce(
    parts: list[Examples], n_training: int, start: Floats, max_stages: int, rng: np.random.Generator
) -> Stages | None:
    """The first `n_training` parts choose the stages, and the others say when to stop."""
    loss, edges, bins = _binned_loss(parts, n_training, start, rng)
    spaces = _spaces(parts[0])

    def draw() -> list[Group[Feature]]:
        pairs = as_codes([rng.choice(spaces, 2, replace=False) for _ in range(N_PAIRS)])
        candidates = TrianglePairs(bins, pairs)
        return [Group(candidates, candidates.name)]

    # The answers of one list are not independent evidence, so more of them earn no bolder steps.
    penalty = STAGE_PENALTY * np.count_nonzero(loss.lists.gains) / len(loss.lists.lengths)
    search = Search[Feature](loss, penalty, SHRINKAGE)
    kept = best_search([search], draw, max_stages, PATIENCE).kept
    return _frozen(kept, edges) if kept else None


def _frozen(stages: list[Stage[Feature]], edges: Floats) -> Stages:
    spaces, triangles = np.hsplit(as_codes([stage.feature for stage in stages]), 2)
    modes, slopes = np.moveaxis(TRIANGLES[triangles], 2, 0)
    return Stages(
        edges,
        as_codes(spaces),
        as_floats(modes),
        as_floats(slopes),
        as_codes([stage.column for stage in stages]),
        as_floats([stage.beta for stage in stages]),
        as_floats([stage.error for stage in stages]),
    )
