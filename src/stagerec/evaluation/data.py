"""What is evaluated on: ratings, or a log of events."""

import numpy as np

from ..core.arrays import Mask
from ..core.checks import NoRatingsError
from ..core.inputs.interactions import Interactions, InteractionsLike, as_interactions
from ..core.inputs.ratings import Ratings, as_ratings

Data = Ratings | Interactions
Parts = tuple[Data, Data]  # train and test


def as_data(data: InteractionsLike) -> Data:
    """`Ratings` from a frame or a matrix that holds ratings, and otherwise `Interactions`."""
    if isinstance(data, Ratings | Interactions):
        return data
    try:
        return as_ratings(data)
    except NoRatingsError:
        return as_interactions(data)


def are_picks(data: Data) -> Mask:
    """Which rows are not returns."""
    if isinstance(data, Interactions) and data.counts is not None:
        return data.counts > 0
    return np.ones(len(data), bool)
