"""Generated ratings and picks that behave like real ones, and attributes to match."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..core.arrays import Array
from ..core.checks import as_scale, check_counts
from ..core.inputs.base import MAX_ROWS
from ..core.inputs.interactions import Interactions
from ..core.inputs.ratings import Ratings
from .behaviour import GENRES, Population, blocks, browse, pick_items, rating_counts, sessions

_KINDS = pd.Index(["view", "buy"])


def _populations(
    n_users: int, n_items: int, random_state: int | None
) -> tuple[Population, Population, np.random.Generator]:
    check_counts(n_users=n_users, n_items=n_items)
    rng = np.random.default_rng(random_state)
    return Population(n_users, rng), Population(n_items, rng), rng


def make_ratings(
    n_users: int = 500,
    n_items: int = 300,
    n_ratings: int = 20_000,
    *,
    scale: tuple[float, float] = (1, 5),
    step: float | None = 1,
    timestamps: bool = True,
    random_state: int | None = 0,
) -> Ratings:
    """Generate ratings from biases, low-rank tastes and noise that varies by user and item.

    Activity and popularity are long-tailed. Users lean towards items of their favourite genre,
    and rate in sessions that share a mood. No pair is repeated.

    Parameters
    ----------
    n_users, n_items : int
        Ids count from 0. Some may get no rating when ratings are few.
    n_ratings : int
        At most ``n_users * n_items``.
    scale : (float, float)
        The lowest and highest rating.
    step : float or None
        The distance between possible ratings; None leaves them unrounded.
    timestamps : bool
        Whether to keep the times. The ratings are the same either way.
    random_state : int or None
    """
    low, high = as_scale(scale)
    check_counts(n_ratings=n_ratings)
    users, items, rng = _populations(n_users, n_items, random_state)
    if n_ratings > (most := min(n_users * n_items, MAX_ROWS)):
        raise ValueError(f"n_ratings must be at most {most:,} here, got {n_ratings:,}")
    if step is not None and not 0 < step < np.inf:
        raise ValueError(f"step must be positive and finite, or None, got {step!r}")
    counts = rating_counts(users.activity, n_items, n_ratings, rng)
    ends = np.cumsum(counts)
    user_ids, item_ids = np.empty((2, n_ratings), np.int32)
    values = np.empty(n_ratings, np.float32)
    times = np.empty(n_ratings, np.uint32) if timestamps else None
    for block in blocks(counts):
        rows = slice(ends[block[0]] - counts[block[0]], ends[block[-1]])
        u, i = pick_items(block, counts[block], users, items, rng)
        seconds, mood = sessions(u, rng)
        # These weights give the score a spread of about 1, and the scale is 4 such units wide.
        score = 0.4 * users.bias[u] + 0.45 * items.bias[i] + 0.2 * mood
        score += 0.2 * np.einsum("nk,nk->n", users.taste[u], items.taste[i])
        score += 0.55 * users.noise[u] * items.noise[i] ** 0.5 * rng.standard_normal(len(u))
        user_ids[rows], item_ids[rows], values[rows] = u, i, 0.6 + score / 4
        if times is not None:
            times[rows] = seconds
    ratings = Ratings(user_ids, item_ids, values, times)  # so far as shares of the scale
    rated = ratings.values  # scaled in place, since there may be 100 million
    rated *= (high - low) / (step or 1)
    if step is not None:
        rated.round(out=rated)
        rated *= step
    rated += low
    rated.clip(low, high, out=rated)
    ratings.scale = low, high
    return ratings


def make_interactions(
    n_users: int = 500,
    n_items: int = 300,
    n_events: int = 10_000,
    *,
    repeats: float = 0.0,
    kinds: bool = False,
    timestamps: bool = True,
    random_state: int | None = 0,
) -> Interactions:
    """Generate a log of picks with long-tailed activity, tastes and an order.

    Users lean towards items of their favourite genre, and a quarter of the picks are of the sequel
    to the item just before. A catalogue of 5,000 items or more also has niches of 100 items: each
    user has a few, and each session dwells on one. `make_features` describes the same users and
    items. Memory peaks at about 35 bytes an event.

    Parameters
    ----------
    n_users, n_items : int
        Ids count from 0. Some may get no event when events are few.
    n_events : int
        At most ``n_users * n_items``. A few are dropped that would repeat a pick by chance.
    repeats : float
        The share of events in which a user returns to an earlier item.
    kinds : bool
        Whether events are a "view" or, more often for an item to the user's taste, a "buy".
    timestamps : bool
        Whether to keep the times. The events are the same either way.
    random_state : int or None
    """
    check_counts(n_events=n_events)
    users, items, rng = _populations(n_users, n_items, random_state)
    if n_events > (most := min(n_users * n_items, MAX_ROWS)):
        raise ValueError(f"n_events must be at most {most:,} here, got {n_events:,}")
    if not 0 <= repeats < 1:
        raise ValueError(f"repeats must be at least 0 and below 1, got {repeats!r}")
    counts = rating_counts(users.activity, n_items, n_events, rng)
    user_ids, item_ids = np.empty((2, n_events), np.int32)
    times, is_bought, n_kept = np.empty(n_events, np.uint32), np.empty(n_events, np.int8), 0
    for block in blocks(counts):
        u, i, seconds = browse(block, counts[block], users, items, repeats, rng)
        rows = slice(n_kept, n_kept + len(u))
        n_kept += len(u)
        user_ids[rows], item_ids[rows], times[rows] = u, i, seconds
        to_taste = users.genre[u] == items.genre[i]
        is_bought[rows] = rng.random(len(u)) < np.where(to_taste, 0.5, 0.1)
    return Interactions(
        user_ids[:n_kept],
        item_ids[:n_kept],
        times[:n_kept] if timestamps else None,
        kinds=pd.Categorical.from_codes(is_bought[:n_kept], _KINDS) if kinds else None,
    )


def make_features(
    n_users: int = 500, n_items: int = 300, *, random_state: int | None = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Generate (user_features, item_features) for `make_ratings` with the same arguments.

    The columns are noisy hints of the biases and tastes behind those ratings.
    """
    users, items, rng = _populations(n_users, n_items, random_state)

    def hint(trait: Array) -> Array:
        return np.asarray(trait + 0.6 * rng.standard_normal(trait.shape))

    user_columns = {
        "age": (18 + 55 * ndtr(hint(users.bias))).astype(int),
        "favourite": GENRES[hint(users.taste).argmax(axis=1)],
        "subscriber": hint(users.taste[:, 0]) > 0,
    }
    item_columns = {
        "year": (2020 - 60 * ndtr(hint(items.bias))).astype(int),
        "genres": ["|".join(GENRES[row >= min(0.8, row.max())]) for row in hint(items.taste)],
    }
    return (
        pd.DataFrame(user_columns).rename_axis("user"),
        pd.DataFrame(item_columns).rename_axis("item"),
    )
