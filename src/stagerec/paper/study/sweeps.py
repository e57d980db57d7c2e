"""The Netflix study: samples that differ in user count, item count or density."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.inputs.ratings import Ratings

FIXED_SIZE, LARGEST_SIZE = 1000, 3000
DENSITIES = (0.01, 0.015, 0.02, 0.025)


class Sample(NamedTuple):
    """The arguments of `subsample_active`."""

    users: int
    items: int
    density: float


def plan_sweeps(
    ratings: Ratings, sizes: Sequence[int] | None, densities: Sequence[float] | None
) -> tuple[Sample, dict[str, list[Sample]]]:
    """The sample that the sweeps depart from, and for each of its fields those that vary it."""
    densities = DENSITIES if densities is None else densities
    if not len(densities) or (sizes is not None and not len(sizes)):
        raise ValueError("sizes and densities must not be empty")
    users, items = ratings.n_users, ratings.n_items
    base = Sample(min(users, FIXED_SIZE), min(items, FIXED_SIZE), densities[0])

    def counts(available: int) -> list[int]:
        largest = min(available, LARGEST_SIZE)
        steps = np.ceil(largest * np.arange(2, 7) / 6).astype(int)  # from a third, in sixths
        return sorted(set(steps.tolist() if sizes is None else sizes))

    return base, {
        "users": [base._replace(users=n) for n in counts(users)],
        "items": [base._replace(items=n) for n in counts(items)],
        "density": [base._replace(density=d) for d in sorted(set(densities))],
    }
