import numpy as np
import pytest

import stagerec as sr

RNG = np.random.default_rng(0)
USERS, ITEMS = np.divmod(RNG.choice(2000 * 3000, 24_000, replace=False), 3000)


def test_it_learns_which_levels_tell_something():
    # Items differ only in how often they break, which earns one star; the rest is noise.
    broken = RNG.random(len(ITEMS)) < RNG.beta(0.3, 3, 3000)[ITEMS]
    values = np.where(broken, 1, RNG.integers(2, 6, len(ITEMS)))
    train, test = sr.random_split(sr.Ratings(USERS, ITEMS, values))
    plain, by_level = (sr.LevelBiases(degree).fit(train).score(test) for degree in (1, 4))
    assert by_level > plain + 0.015


def test_it_finds_the_damping_of_gaussian_biases():
    biases = RNG.normal(0, 0.5, 3000)
    ratings = sr.Ratings(USERS, ITEMS, biases[ITEMS] + RNG.normal(size=len(ITEMS)))
    train, test = sr.random_split(ratings)
    model, frame = sr.LevelBiases().fit(train), train.to_frame()
    sums = frame.groupby("item")["rating"].agg(["sum", "count"])
    best = test.to_frame()["item"].map(sums["sum"] / (sums["count"] + 1 / 0.5**2)).fillna(0)
    assert -model.score(test) == pytest.approx(sr.rmse(test, best), abs=0.006)
