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
_KINDS = pd.Index(["view", "buy"])
_RANK = len(_GENRES)
_BLOCK = 1 << 20
_NICHE, _MIN_NICHES = 100, 50  # the items in a niche, and the fewest niches that a catalogue has
_START, _YEAR = 1.6e9, 365 * 86_400


class _Population:
    """The hidden traits of the users or of the items."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.taste = rng.standard_normal((size, _RANK), np.float32)
        self.genre = self.taste.argmax(axis=1)
        self.bias = rng.standard_normal(size)
        self.activity = np.exp(rng.standard_normal(size))
        self.noise = np.exp(0.25 * rng.standard_normal(size))
        self.has_niches = size >= _NICHE * _MIN_NICHES
        # Items stand genre by genre. Roughly sorted by fame, some niches are big and most obscure.
        fame = self.activity * self.noise**2 if self.has_niches else np.zeros(size)
        self.shelf = np.lexsort((fame, self.genre))
        self.places = np.argsort(self.shelf)  # on the shelf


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
    for block in _blocks(counts):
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
    counts = _rating_counts(users.activity, n_items, n_events, rng)
    user_ids, item_ids = np.empty((2, n_events), np.int32)
    times, is_bought, n_kept = np.empty(n_events, np.uint32), np.empty(n_events, np.int8), 0
    for block in _blocks(counts):
        u, i, seconds = _browse(block, counts[block], users, items, repeats, rng)
        rows = slice(n_kept, n_kept := n_kept + len(u))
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


def _blocks(counts: NDArray[np.int64]) -> list[NDArray[np.intp]]:
    """Runs of users with about `_BLOCK` events, which bounds the scratch memory."""
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _BLOCK)) + 1
    return np.split(np.arange(len(counts)), cuts)


def _browse(
    block: NDArray[np.intp],
    counts: NDArray[np.int64],
    users: _Population,
    items: _Population,
    repeats: float,
    rng: np.random.Generator,
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
    """The user, item and time of the events of `block`, by user and then by time."""
    n_items = len(items.bias)
    u, i = _pick_items(block, counts, users, items, rng)
    seconds, moods = _sessions(u, rng)
    order = np.argsort((u - block[0]) * (4.0 * _YEAR) + seconds, kind="stable")
    i, seconds, rows = i[order], seconds[order], np.arange(len(u))
    n_before = rows - np.repeat(np.cumsum(counts) - counts, counts)

    if items.has_niches:
        # A user's niches are those of their first picks, and a session's mood chooses among them.
        n_niches = np.repeat(np.minimum(2 + counts // 25, counts), counts)
        anchors = rows - n_before + (ndtr(moods[order]) * n_niches).astype(int) % n_niches
        dwells = np.flatnonzero(rng.random(len(u)) < 0.7)
        nearby = _from_same_niche(i[anchors[dwells]], items, rng)
        is_new = _are_first(u[dwells] * n_items + nearby)
        i[dwells[is_new]] = nearby[is_new]

    follows = (n_before % 2 == 1) & (rng.random(len(u)) < 0.5)
    i[follows] = items.shelf[(items.places[i[rows[follows] - 1]] + 1) % n_items]  # the sequel
    is_first = _are_first(u * n_items + i)
    returns = (n_before > 0) & (rng.random(len(u)) < repeats)
    i[returns] = i[rows[returns] - 1 - rng.integers(n_before[returns])]
    kept = is_first | returns
    return u[kept], i[kept], seconds[kept]


def _from_same_niche(
    picked: NDArray[np.intp], items: _Population, rng: np.random.Generator
) -> NDArray[np.intp]:
    """For each item, one of its niche, drawn by popularity. A niche is a run of the shelf."""
    before = np.append(0, np.cumsum(items.activity[items.shelf]))
    starts = items.places[picked] // _NICHE * _NICHE
    ends = np.minimum(starts + _NICHE, len(items.shelf))
    drawn = np.searchsorted(before, rng.uniform(before[starts], before[ends]), side="right")
    return items.shelf.take(np.minimum(drawn, ends) - 1)


def _are_first(keys: NDArray[np.intp]) -> NDArray[np.bool_]:
    is_first = np.zeros(len(keys), bool)
    is_first[np.unique(keys, return_index=True)[1]] = True
    return is_first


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
            if len(fans := np.flatnonzero(genres == genre)):
                chance = popularity * (1 + 4 * (items.genre == genre).view(np.int8))
                picks[fans] = _draw(chance, len(fans), rng)
        keys = np.sort(np.append(keys, rows * n_items + picks), kind="stable")
        keys = keys[np.diff(keys, prepend=-1) > 0]
        popularity **= 0.7  # users who have run through the popular items reach for rarer ones
    return block[keys // n_items], keys % n_items


def _draw(chance: NDArray[np.float64], n: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """What `rng.choice` draws, but searched in order, which spares a cache miss at each step."""
    totals, shares = np.cumsum(chance), rng.random(n)
    order, drawn = np.argsort(shares), np.empty(n, np.intp)
    drawn[order] = np.searchsorted(totals[:-1], shares[order] * totals[-1], side="right")
    return drawn


def _sessions(
    users: NDArray[np.intp], rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The time and the mood of each rating; a user's rows are adjacent and about 8 a session."""
    _, first, counts = np.unique(users, return_index=True, return_counts=True)
    session = np.repeat(first, counts) + rng.integers(np.repeat(counts // 8 + 1, counts))
    starts = rng.uniform(_START, _START + 3 * _YEAR, len(users))
    moods = rng.standard_normal(len(users))
    return starts[session] + rng.uniform(0, 600, len(users)), moods[session]
