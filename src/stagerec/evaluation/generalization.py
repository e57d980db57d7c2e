"""How well a model orders each user's held-out ratings (Weimer et al., 2008)."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..core.arrays import Array
from ..core.checks import check_counts
from ..core.inputs.ratings import Ratings, RatingsLike, as_ratings
from ..core.schema import Features
from ..members.rating.averages import ItemAverage
from ..members.rating.base import Model
from ..members.rating.hybrid.losses import gains
from .splits import strong_split, weak_split
from .training import Training

DAMPING = 5.0  # the baseline's item means start from this many average ratings


def ndcg(model: Model, ratings: RatingsLike, k: int = 10) -> float:
    """The mean over users of NDCG@k, ranking only the items that each has in `ratings`.

    The gain is `2^rating - 1` and the discount `1 / log2(1 + rank)`. A scale that does not lie
    within 0 to 10 is first mapped to 1 to 5. Items are ranked by unclipped scores, and equal
    scores count as the mean over their orders. Users without any gain are left out.

    Parameters
    ----------
    model : fitted model
    ratings : Ratings or data frame
        Held-out ratings. Their weights are not used.
    k : int, default 10
    """
    check_counts(k=k)
    ratings = as_ratings(ratings)
    Training.of_model(model).check_test(ratings)
    scores = model.predict_scores(ratings)
    values, scale = ratings.values, model.fitted_state().schema.rating_scale()
    gain = gains(values, min(scale.low, values.min()), max(scale.high, values.max()))
    found, ideal = (_dcg(ratings.user_codes, by, gain, k) for by in (scores, gain))
    if not ideal.any():
        raise ValueError("NDCG is undefined, because every held-out rating has a gain of 0")
    return float(np.mean(found[ideal > 0] / ideal[ideal > 0]))


def weak_generalization(
    model: Model,
    ratings: RatingsLike,
    n_train: int,
    n_draws: int = 10,
    *,
    k: int = 10,
    inverted: bool = False,
    random_state: int = 0,
    user_features: Features | None = None,
    item_features: Features | None = None,
) -> pd.DataFrame:
    """Fit on `n_train` random ratings of each user, and rank that user's other ratings.

    Parameters
    ----------
    model : model
        A clone is fitted for each draw.
    ratings : Ratings or data frame
    n_train : int
        Users with fewer than ``n_train + 10`` ratings are left out.
    n_draws : int, default 10
    k : int, default 10
    inverted : bool, default False
        Rank the `n_train` ratings instead, and fit on the others.
    random_state : int, default 0
        The seed of the first draw. Each later draw adds 1.
    user_features, item_features : data frame indexed by id, optional

    Returns
    -------
    data frame
        NDCG@k by draw, in columns "model" and "item_mean" (the damped item mean).
    """
    ratings = as_ratings(ratings)

    def draw(seed: int) -> Iterable[float]:
        train, test = weak_split(ratings, n_train, seed, inverted)
        for fitted in _beside_item_mean(model, train, user_features, item_features):
            yield ndcg(fitted, test, k)

    return _table(draw, n_draws, random_state)


def strong_generalization(
    model: Model,
    ratings: RatingsLike,
    n_train: int,
    n_draws: int = 10,
    *,
    k: int = 10,
    n_test_users: int = 100,
    min_item_ratings: int = 50,
    random_state: int = 0,
    user_features: Features | None = None,
    item_features: Features | None = None,
) -> pd.DataFrame:
    """Fit without the most active users, fold in `n_train` ratings of each, and rank the rest.

    The model is fitted once, since draws differ only in the ratings folded in. The other
    parameters and the result are those of `weak_generalization`.

    Parameters
    ----------
    n_test_users : int, default 100
    min_item_ratings : int, default 50
        Items with fewer ratings are left out.
    """
    ratings = as_ratings(ratings)
    check_counts(n_draws=n_draws, k=k)

    def split(seed: int) -> tuple[Ratings, Ratings, Ratings]:
        return strong_split(
            ratings, n_train, seed, n_test_users=n_test_users, min_item_ratings=min_item_ratings
        )

    models = _beside_item_mean(model, split(random_state)[0], user_features, item_features)

    def draw(seed: int) -> Iterable[float]:
        _, revealed, test = split(seed)
        # Unlike `fold_in`, this leaves every item as it was fitted.
        return (ndcg(fitted.for_visitors(revealed, user_features), test, k) for fitted in models)

    return _table(draw, n_draws, random_state)


def _beside_item_mean(
    model: Model, train: Ratings, users: Features | None, items: Features | None
) -> list[Model]:
    models: list[Model] = [clone(model), ItemAverage(damping=DAMPING)]
    for fresh in models:
        fresh.lists = False  # only rated items are ranked
    return [models[0].fit(train, users, items), models[1].fit(train)]


def _table(draw: Callable[[int], Iterable[float]], n_draws: int, first_seed: int) -> pd.DataFrame:
    check_counts(n_draws=n_draws)
    seeds = pd.RangeIndex(first_seed, first_seed + n_draws, name="draw")
    return pd.DataFrame([list(draw(seed)) for seed in seeds], seeds, ["model", "item_mean"])


def _dcg(users: Array, scores: Array, gain: Array, k: int) -> Array:
    """Each user's discounted gain in the top k, where tied items share their mean gain."""
    order = np.lexsort((gain, -scores, users))
    users, scores = users[order], scores[order]
    ties = np.cumsum(np.r_[False, (np.diff(users) != 0) | (np.diff(scores) != 0)])
    shared = (np.bincount(ties, gain[order]) / np.bincount(ties))[ties]
    places = np.arange(len(users)) - np.searchsorted(users, users)
    return np.bincount(users, shared * (places < k) / np.log2(places + 2))
