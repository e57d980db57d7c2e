"""A `BayesianMF` fitted with the ordinal likelihood: from latent scores to ratings, and back."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from ...._kernels import ordinal
from ....core.arrays import Doubles, Floats, Positions, as_codes, as_floats
from ....core.contract import Pairs, UserStates
from ....core.dataset import Batch
from ....core.records import Record, stored
from ....core.rows import USER, Rows, opposite
from ....core.tables import Table
from ...shared.factors import solve_rows
from ...shared.levels import Levels, nearest_levels
from ...shared.linalg import pair_products
from ...shared.subsets import without_empty_columns
from .chain import design_and_shift
from .constants import FOLD_IN_CAUTION, FOLD_IN_ROUNDS
from .factors import BayesianFactors

OPEN = 1e3  # stands for the missing end of an outer level
FAR = 8.0  # standard deviations; a score further from its level is taken to lie there


class Uncertainty(Record, saved_as="ordinal-uncertainty"):
    """How unsure a row's score is against a typical rater, given how many ratings it has."""

    spectrum: Doubles = stored("spectrum")  # prior variances along independent directions
    information: float = stored("information")  # the precision that a rating adds to each
    largest: float = stored("largest")

    def of(self, ratings: Rows) -> Floats:
        totals, inverse = np.unique(ratings.sums(), return_inverse=True)
        variances = (1 / (1 / self.spectrum + self.information * totals[:, None])).sum(axis=1)
        return as_floats(np.minimum(variances, self.largest)[inverse])


class OrdinalFactors(BayesianFactors, saved_as="ordinal-factors"):
    """Users have a column "edges" for their levels, and all rows a "variance" of their score."""

    levels: Floats = stored("levels")
    edges: Floats = stored("edges")  # of a typical user
    uncertainties: list[Uncertainty] = stored("uncertainties")  # of each side
    caution: float = stored("caution", default=FOLD_IN_CAUTION)
    n_rounds: int = stored("n_rounds", default=FOLD_IN_ROUNDS)

    def to_ratings(self, scores: Floats, users: UserStates, pairs: Pairs) -> Floats:
        """The mean level, over the noise and what is unknown of the user and the item."""
        own, items, rows = users[self], self.items, as_codes(pairs.users)
        noise = own["noise"][rows] * items["noise"][pairs.items] / self.noise_precision
        spreads = np.sqrt(noise + own["variance"][rows] + items["variance"][pairs.items])
        scores, out = super().to_ratings(scores, users, pairs), np.empty(len(pairs), np.float32)
        ordinal.expected_ratings(rows, scores, as_floats(spreads), own["edges"], self.levels, out)
        return out

    def solve(
        self, batch: Batch, prior_mean: Floats, users: UserStates, near: Floats | None = None
    ) -> Table:
        """Newton steps to the most probable state. A user gets the typical cut points."""
        prior, ratings, owners = self.priors[batch.side], batch.ratings, batch.ratings.owners()
        rows, used = without_empty_columns(ratings)
        other, columns = self.table(opposite(batch.side), users).take(used), rows.indices
        design, shift = design_and_shift(other["state"])
        levels, doubt = nearest_levels(self.levels, ratings.values), other["variance"][columns]
        if batch.side == USER:
            lower, upper = level_ends(self.edges[None], np.zeros_like(owners), levels)
        else:
            lower, upper = level_ends(other["edges"], columns, levels)
        state, n_rounds = (prior_mean, self.n_rounds) if near is None else (near, 1)
        noise = np.ones(len(batch))
        for step in range(n_rounds):
            scores = pair_products(state, design, owners, columns) + shift[columns]
            variances = noise[owners] * other["noise"][columns] / self.noise_precision + doubt
            slopes, curvatures, squares = level_terms(scores, np.sqrt(variances), lower, upper)
            # A Newton step is a least-squares fit to these targets, with these weights.
            weights = as_floats(ratings.filled("weights") * curvatures)
            working = replace(rows, values=as_floats(scores + slopes / curvatures), weights=weights)
            state = solve_rows(
                working,
                design,
                prior.precision,
                shift=shift,
                prior_mean=prior_mean,
                row_weight=1 / (1 + self.caution * working.sums(doubt)),
            ).mean
            if 0 < step < n_rounds - 1:  # the first scores knew nothing of the row
                noise = prior.noise(noise * ratings.sums(squares), ratings)
        variance = self.uncertainties[batch.side].of(ratings)
        edges = {"edges": np.tile(self.edges, (len(batch), 1))} if batch.side == USER else {}
        return Table(state=state, noise=as_floats(noise), variance=variance, **edges)

    def check(self) -> None:
        if len(self.edges) != len(self.levels) + 1:
            raise ValueError("the cut points do not match the levels")


def level_ends(edges: Floats, users: Positions, levels: Levels) -> tuple[Floats, Floats]:
    """Where each rating's level starts and ends on the latent scale."""
    lower = np.where(levels > 0, edges[users, levels], -OPEN)
    upper = np.where(levels < edges.shape[1] - 2, edges[users, levels + 1], OPEN)
    return as_floats(lower), as_floats(upper)


def level_terms(
    scores: Floats, spreads: Doubles, lower: Floats, upper: Floats
) -> tuple[Doubles, Doubles, Doubles]:
    """For a Gaussian value known to lie in a level: the slope and minus the curvature of that log
    probability in the score, and the expected square of the standardized error."""
    a, b = (lower - scores) / spreads, (upper - scores) / spreads
    offset = np.maximum(a - FAR, 0) + np.minimum(b + FAR, 0)
    a, b = a - offset, b - offset
    sign = np.where(a + b > 0, -1, 1)  # the lower tail keeps its precision
    mass = np.maximum(sign * (ndtr(sign * b) - ndtr(sign * a)), 1e-300) * np.sqrt(2 * np.pi)
    at_a, at_b = np.exp(-a * a / 2) / mass, np.exp(-b * b / 2) / mass
    # The first two moments of a standard normal value truncated to [a, b].
    error, square = at_a - at_b, 1 + a * at_a - b * at_b
    return error / spreads, np.clip(1 - square + error**2, 1e-6, 1) / spreads**2, square
