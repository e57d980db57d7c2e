"""Who picks what, and when: the random draws behind generated ratings and logs."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

GENRES = np.array(["Action", "Comedy", "Crime", "Drama", "Fantasy", "Horror", "Musical", "War"])
_RANK = len(GENRES)
_BLOCK = 1 << 20
_NICHE, _MIN_NICHES = 100, 50  # the items in a niche, and the fewest niches that a catalogue has
_START, _YEAR = 1.6e9, 365 * 86_400
_SESSION_EVENTS, _SESSION_SECONDS = 8, 600
_EVENTS_PER_NICHE = 25  # of a user, beyond the two niches that everyone has
_NICHE_SHARE, _SEQUEL_SHARE = 0.7, 0.5  # of all picks, and of every second one
_FAVOURITE_ODDS = 5  # how many times likelier an item of the user's genre is picked


class Population:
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


def rating_counts(
    activity: NDArray[np.float64], n_items: int, n_ratings: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Each user's share of the ratings: at most one of each item, and one or more if all can."""
    counts = np.full(len(activity), int(n_ratings >= len(activity)))
    while left := n_ratings - counts.sum():
        chance = activity * (counts < n_items)
        counts = np.minimum(counts + rng.multinomial(left, chance / chance.sum()), n_items)
    return counts


def blocks(counts: NDArray[np.int64]) -> list[NDArray[np.intp]]:
    """Runs of users with about `_BLOCK` events, which bounds the scratch memory."""
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _BLOCK)) + 1
    return np.split(np.arange(len(counts)), cuts)


def browse(
    block: NDArray[np.intp],
    counts: NDArray[np.int64],
    users: Population,
    items: Population,
    repeats: float,
    rng: np.random.Generator,
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
    """The user, item and time of the events of `block`, by user and then by time."""
    n_items = len(items.bias)
    u, i = pick_items(block, counts, users, items, rng)
    seconds, moods = sessions(u, rng)
    order = np.argsort((u - block[0]) * (4.0 * _YEAR) + seconds, kind="stable")
    i, seconds, rows = i[order], seconds[order], np.arange(len(u))
    n_before = rows - np.repeat(np.cumsum(counts) - counts, counts)

    if items.has_niches:
        # A user's niches are those of their first picks, and a session's mood chooses among them.
        n_niches = np.repeat(np.minimum(2 + counts // _EVENTS_PER_NICHE, counts), counts)
        anchors = rows - n_before + (ndtr(moods[order]) * n_niches).astype(int) % n_niches
        dwells = np.flatnonzero(rng.random(len(u)) < _NICHE_SHARE)
        nearby = _from_same_niche(i[anchors[dwells]], items, rng)
        is_new = _are_first(u[dwells] * n_items + nearby)
        i[dwells[is_new]] = nearby[is_new]

    follows = (n_before % 2 == 1) & (rng.random(len(u)) < _SEQUEL_SHARE)
    i[follows] = items.shelf[(items.places[i[rows[follows] - 1]] + 1) % n_items]  # the sequel
    is_first = _are_first(u * n_items + i)
    returns = (n_before > 0) & (rng.random(len(u)) < repeats)
    i[returns] = i[rows[returns] - 1 - rng.integers(n_before[returns])]
    kept = is_first | returns
    return u[kept], i[kept], seconds[kept]


def _from_same_niche(
    picked: NDArray[np.intp], items: Population, rng: np.random.Generator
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


def pick_items(
    block: NDArray[np.intp],
    counts: NDArray[np.int64],
    users: Population,
    items: Population,
    rng: np.random.Generator,
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Distinct pairs, `counts` of them for the users of `block`, sorted by user."""
    n_items = len(items.bias)
    popularity = items.activity**1.3 * np.exp(0.3 * items.bias)
    keys, work = np.empty(0, np.intp), 0
    while (short := counts - np.bincount(keys // n_items, minlength=len(block))).any():
        if (work := work + len(keys)) > 30 * _BLOCK:  # draws seldom hit a user's last few items
            keys = _topped_up(keys, short, n_items, rng)
            break
        rows = np.repeat(np.arange(len(block)), short)
        picks, genres = np.empty_like(rows), users.genre[block[rows]]
        for genre in range(_RANK):
            if len(fans := np.flatnonzero(genres == genre)):
                chance = popularity * np.where(items.genre == genre, _FAVOURITE_ODDS, 1)
                picks[fans] = _draw(chance, len(fans), rng)
        keys = np.sort(np.append(keys, rows * n_items + picks), kind="stable")
        keys = keys[np.diff(keys, prepend=-1) > 0]
        popularity **= 0.7  # users who have run through the popular items reach for rarer ones
    return block[keys // n_items], keys % n_items


def _topped_up(
    keys: NDArray[np.intp], short: NDArray[np.int64], n_items: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """The sorted pairs, with as many more for each user as they are `short` of."""
    added = []
    for row in np.flatnonzero(short):
        start, end = np.searchsorted(keys, [row * n_items, (row + 1) * n_items])
        left = np.delete(np.arange(n_items), keys[start:end] % n_items)
        added.append(row * n_items + rng.choice(left, short[row], replace=False))
    return np.sort(np.concatenate([keys, *added]))


def _draw(chance: NDArray[np.float64], n: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """What `rng.choice` draws, but searched in order, which spares a cache miss at each step."""
    totals, shares = np.cumsum(chance), rng.random(n)
    order, drawn = np.argsort(shares), np.empty(n, np.intp)
    drawn[order] = np.searchsorted(totals[:-1], shares[order] * totals[-1], side="right")
    return drawn


def sessions(
    users: NDArray[np.intp], rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The time and the mood of each event, given that a user's rows are adjacent."""
    _, first, counts = np.unique(users, return_index=True, return_counts=True)
    n_sessions = counts // _SESSION_EVENTS + 1
    session = np.repeat(first, counts) + rng.integers(np.repeat(n_sessions, counts))
    starts = rng.uniform(_START, _START + 3 * _YEAR, len(users))
    moods = rng.standard_normal(len(users))
    return starts[session] + rng.uniform(0, _SESSION_SECONDS, len(users)), moods[session]
