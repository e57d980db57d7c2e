from collections import Counter

import numpy as np
import pandas as pd
import pytest

import stagerec as sr

RNG = np.random.default_rng(0)
LOG = pd.DataFrame(
    {name: RNG.integers(n, size=900) for name, n in [("user", 40), ("item", 25), ("timestamp", 30)]}
)


def rows(data, *columns):
    frame = data if isinstance(data, pd.DataFrame) else data.to_frame()
    return Counter(frame[list(columns or LOG)].itertuples(index=False, name=None))


def first_fold(events):
    return next(sr.kfold_splits(events))


def last_events(events):
    return sr.last_split(events, 3, "event")


BY_PAIR = [sr.random_split, sr.per_user_split, sr.cold_user_split, sr.cold_item_split, first_fold]


@pytest.mark.parametrize("split", [*BY_PAIR, sr.time_split, sr.last_split, last_events])
def test_a_log_is_divided_and_no_event_is_on_both_sides(split):
    train, test = split(LOG)
    assert isinstance(train, sr.Interactions)
    assert rows(train) + rows(test) == rows(LOG)
    columns = ["user", "item"] if split in BY_PAIR else list(LOG)
    assert not rows(train, *columns) & rows(test, *columns)


@pytest.mark.parametrize("split", [sr.per_user_split, sr.last_split, last_events])
def test_row_order_does_not_matter(split):
    assert rows(split(LOG)[1]) == rows(split(LOG[::-1])[1])


def test_last_baskets_equal_their_definition():
    back = LOG.groupby("user")["timestamp"].rank(method="dense", ascending=False)
    assert rows(sr.last_split(LOG, 2)[1]) == rows(LOG[back <= 2])


def test_last_events_are_the_latest():
    train, test = (part.to_frame() for part in last_events(LOG))
    assert set(test.drop_duplicates().groupby("user").size()) == {3}
    assert (test.groupby("user").timestamp.min() >= train.groupby("user").timestamp.max()).all()


def test_a_return_is_no_basket_and_a_lone_basket_stays():
    log = sr.Interactions(list("aaaab"), list("xyxyx"), [1, 2, 3, 4, 9], counts=[1, 1, 1, -1, 1])
    assert sr.last_split(log)[1].timestamps.tolist() == [3, 4]
    with pytest.raises(ValueError, match="no user has the 4 baskets"):
        sr.last_split(log, 3)


def test_each_user_gives_up_a_share_and_keeps_an_item():
    users = np.repeat([0, 1, 2], [1, 2, 20])
    train, test = sr.per_user_split(sr.Ratings(users, range(23), [3] * 23))
    assert isinstance(test, sr.Ratings)
    assert rows(test, "user") == {(1,): 1, (2,): 4}
    assert train.n_users == 3


def test_rolling_periods_follow_each_other_and_never_see_the_future():
    folds = list(sr.rolling_splits(LOG, 3, 0.2))
    for train, test in folds:
        assert rows(train) == rows(LOG[LOG["timestamp"] < test.timestamps.min()])
        assert len(test) == pytest.approx(180, abs=40)
    assert rows(folds[0][0]) + sum((rows(test) for _, test in folds), Counter()) == rows(LOG)
    with pytest.raises(ValueError, match="nothing to train on"):
        sr.rolling_splits(LOG, 5, 0.2)
    with pytest.raises(ValueError, match="equal times"):
        sr.rolling_splits(LOG, 3, 0.005)
