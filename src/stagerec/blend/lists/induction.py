"""Learn a list blend's weights: a constant start, then stages of triangular features."""

import numpy as np

from ...core.arrays import Floats, as_codes, as_floats
from ...core.threads import run
from ..search import Group, Search, Stage, best_search
from .candidates import TRIANGLES, ListLoss, TrianglePairs
from .examples import Examples
from .inputs import LINEAR
from .loss import constant_weights
from .weights import N_BINS, ListWeights, Stages, binned, prior_weights

START_PENALTY, STAGE_PENALTY = 10.0, 20.0  # 1 / the prior variance of a weight
N_PAIRS = 2  # of spaces, drawn at each stage
SHRINKAGE, PATIENCE, VALIDATION_SHARE = 0.5, 30, 0.2
LEAST_LISTS = 1000  # with fewer, validation cannot tell a good stage from a lucky one
BINNING_ROWS = 20_000

Feature = tuple[int, int, int, int]  # two spaces, and a triangle in each


def learn_weights(parts: list[Examples], max_stages: int, rng: np.random.Generator) -> ListWeights:
    """`parts` hold the examples of all folds."""
    names, n_users = parts[0].names, max(part.users.max(initial=0) for part in parts) + 1
    terms, validates = names[: parts[0].n_terms], rng.random(n_users) < VALIDATION_SHARE
    training = [part.keep(part.has_history & ~validates[part.users]) for part in parts]
    validation = [part.keep(part.has_history & validates[part.users]) for part in parts]
    known = Examples.joined(training + validation)
    unknown = Examples.joined([part.keep(~part.has_history) for part in parts])

    start = constant_weights(known.lists, known.terms, prior_weights(terms), START_PENALTY)
    by_count = prior_weights(terms, popularity=1.0)
    without_history = constant_weights(unknown.lists, unknown.terms, by_count, START_PENALTY)
    stages = None
    if max_stages and len(known.users) >= LEAST_LISTS:
        stages = _induce(known, sum(len(part.users) for part in training), start, max_stages, rng)
    return ListWeights(tuple(names), start, without_history, stages)


def _induce(
    examples: Examples, n_training: int, start: Floats, max_stages: int, rng: np.random.Generator
) -> Stages | None:
    lists, scores = examples.lists, examples.terms @ start
    chances = lists.chances(scores)
    # Centred within its list, a term moves the items apart without moving them all together.
    basis = np.column_stack([examples.terms, scores, scores])
    basis -= lists.spread(lists.means(chances, basis))
    basis[:, -1] = 1

    # Bins are finest where the likely items lie.
    odds = np.sqrt(chances, dtype=np.float64)
    sample = rng.choice(len(scores), BINNING_ROWS, p=odds / odds.sum())
    spaces = [*examples.values, np.log(chances) - lists.offsets]
    quantiles = np.arange(1, N_BINS) / N_BINS
    edges = as_floats([np.quantile(space[sample], quantiles) for space in spaces])
    # A linear term orders a list as its squashed twin does, so it would add no new space.
    drawn = [k for k, name in enumerate([*examples.names, "start"]) if not name.endswith(LINEAR)]
    bins = dict(zip(drawn, run(lambda k: binned(spaces[k], edges[k]), drawn), strict=True))

    def group() -> Group[Feature]:
        a, b = rng.choice(drawn, 2, replace=False).tolist()
        return Group(TrianglePairs(bins[a], bins[b]), lambda k: (a, b, *divmod(k, len(TRIANGLES))))

    # The answers of one list are not independent evidence, so more of them earn no bolder steps.
    penalty = STAGE_PENALTY * len(lists.hits) / len(lists.lengths)
    search = Search[Feature](ListLoss(lists, basis, scores, n_training), penalty, SHRINKAGE)
    kept = best_search(
        [search], lambda: [group() for _ in range(N_PAIRS)], max_stages, PATIENCE
    ).kept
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
