"""Generated ratings and picks that behave like real ones, and attributes to match."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from ..core.arrays import Array
from ..core.checks import as_scale, check_counts
from ..core.events import MAX_ROWS
from ..core.interactions import Interactions
from ..core.ratings import Ratings

_GENRES = np.array(["Action", "Comedy", "Crime", "Drama", "Fantasy", "Horror", "Musical", "War"])
_RANK = len(_GENRES)
_BLOCK = 1 << 20
_START, _YEAR = 1.6e9, 365 * 86_400


class _Population:
    """The hidden traits of the users or of the items."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.taste = rng.standard_normal((size, _RANK), np.float32)
        self.genre = self.taste.argmax(axis=1)
        self.bias = rng.standard_normal(size)
        self.activity = np.exp(rng.standard_normal(size))
        self.noise = np.exp(0.25 * rng.standard_normal(size))


def _populations(
    n_users: int, n_items: int, random_state: int | None
) -> tuple[_Population, _Population, np.random.Generator]:
    check_counts(n_users=n_users, n_items=n_items)
    rng = np.random.default_rng(random_state)
    return _Population(n_users, rng), _Population(n_items, rng), rng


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
    counts = _rating_counts(users.activity, n_items, n_ratings, rng)
    ends = np.cumsum(counts)
    user_ids, item_ids = np.empty((2, n_ratings), np.int32)
    values = np.empty(n_ratings, np.float32)
    times = np.empty(n_ratings, np.uint32) if timestamps else None
    for block in np.split(np.arange(n_users), np.flatnonzero(np.diff(ends // _BLOCK)) + 1):
        rows = slice(ends[block[0]] - counts[block[0]], ends[block[-1]])
        u, i = _pick_items(block, counts[block], users, items, rng)
        seconds, mood = _sessions(u, rng)
        score = 0.4 * users.bias[u] + 0.45 * items.bias[i] + 0.2 * mood
        score += 0.2 * np.einsum("nk,nk->n", users.taste[u], items.taste[i])
        score += 0.55 * users.noise[u] * items.noise[i] ** 0.5 * rng.standard_normal(len(u))
        user_ids[rows], item_ids[rows], values[rows] = u, i, 0.6 + score / 4
        if times is not None:
            times[rows] = seconds
    ratings = Ratings(user_ids, item_ids, values, times)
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
    to the item just before. `make_features` describes the same users and items.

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
    counts = _rating_counts(users.activity, n_items, n_events, rng)
    u, i = _pick_items(np.arange(n_users), counts, users, items, rng)
    seconds, _ = _sessions(u, rng)
    order = np.lexsort((seconds, u))
    i, seconds, rows = i[order], seconds[order], np.arange(n_events)
    n_before = rows - np.repeat(np.cumsum(counts) - counts, counts)

    by_genre = np.argsort(items.genre, kind="stable")
    sequels = np.roll(by_genre, -1)[np.argsort(by_genre)]
    follows = (n_before % 2 == 1) & (rng.random(n_events) < 0.5)
    i[follows] = sequels[i[rows[follows] - 1]]
    is_first = ~pd.Index(u * n_items + i).duplicated()
    returns = (n_before > 0) & (rng.random(n_events) < repeats)
    i[returns] = i[rows[returns] - 1 - rng.integers(n_before[returns])]

    is_bought = rng.random(n_events) < np.where(users.genre[u] == items.genre[i], 0.5, 0.1)
    times = np.floor(seconds) if timestamps else None
    names = np.where(is_bought, "buy", "view") if kinds else None
    return Interactions(u, i, times, kinds=names).take(is_first | returns)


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
        "favourite": _GENRES[hint(users.taste).argmax(axis=1)],
        "subscriber": hint(users.taste[:, 0]) > 0,
    }
    item_columns = {
        "year": (2020 - 60 * ndtr(hint(items.bias))).astype(int),
        "genres": ["|".join(_GENRES[row >= min(0.8, row.max())]) for row in hint(items.taste)],
    }
    return (
        pd.DataFrame(user_columns).rename_axis("user"),
        pd.DataFrame(item_columns).rename_axis("item"),
    )


def _rating_counts(
    activity: NDArray[np.float64], n_items: int, n_ratings: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    counts = np.full(len(activity), int(n_ratings >= len(activity)))
    while left := n_ratings - counts.sum():
        chance = activity * (counts < n_items)
        counts = np.minimum(counts + rng.multinomial(left, chance / chance.sum()), n_items)
    return counts


def _pick_items(
    block: NDArray[np.intp],
    counts: NDArray[np.int64],
    users: _Population,
    items: _Population,
    rng: np.random.Generator,
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Distinct pairs, `counts` of them for the users of `block`, sorted by user."""
    n_items = len(items.bias)
    popularity = items.activity**1.3 * np.exp(0.3 * items.bias)
    keys = np.empty(0, np.intp)
    while (short := counts - np.bincount(keys // n_items, minlength=len(block))).any():
        rows = np.repeat(np.arange(len(block)), short)
        picks, genres = np.empty_like(rows), users.genre[block[rows]]
        for genre in range(_RANK):
            chance = popularity * np.where(items.genre == genre, 5, 1)
            fans = np.flatnonzero(genres == genre)
            picks[fans] = rng.choice(n_items, len(fans), p=chance / chance.sum())
        keys = np.sort(np.append(keys, rows * n_items + picks), kind="stable")
        keys = keys[np.diff(keys, prepend=-1) > 0]
        popularity **= 0.7  # users who have run through the popular items reach for rarer ones
    return block[keys // n_items], keys % n_items


def _sessions(
    users: NDArray[np.intp], rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The time and the mood of each rating; a user's rows are adjacent and about 8 a session."""
    _, first, counts = np.unique(users, return_index=True, return_counts=True)
    session = np.repeat(first, counts) + rng.integers(np.repeat(counts // 8 + 1, counts))
    starts = rng.uniform(_START, _START + 3 * _YEAR, len(users))
    moods = rng.standard_normal(len(users))
    return starts[session] + rng.uniform(0, 600, len(users)), moods[session]
