import numpy as np
import pytest

import stagerec as sr

RATINGS = sr.datasets.make_ratings(80, 60, 2000)


def pairs(ratings):
    frame = ratings.to_frame()
    return set(zip(frame["user"], frame["item"], strict=True))


@pytest.mark.parametrize(
    "split", [sr.random_split, sr.time_split, sr.cold_user_split, sr.cold_item_split]
)
def test_splits_are_partitions(split):
    train, test = split(RATINGS)
    assert pairs(train) | pairs(test) == pairs(RATINGS)
    assert len(train) + len(test) == len(RATINGS)
    with pytest.raises(ValueError, match="test_size"):
        split(RATINGS, 20)


def test_random_split_tests_the_start_of_a_permutation():
    rows = np.random.default_rng(3).permutation(2000)[:580]
    assert pairs(sr.random_split(RATINGS, 0.29, 3)[1]) == pairs(RATINGS.take(rows))


def test_folds_test_each_rating_once():
    tests = [test for _, test in sr.kfold_splits(RATINGS, 4)]
    assert [len(test) for test in tests] == [500] * 4
    assert set.union(*map(pairs, tests)) == pairs(RATINGS)


def test_time_split_keeps_equal_times_together():
    ratings = sr.Ratings(range(5), range(5), [1] * 5, [7, 9, 1, 9, 1])
    assert sr.time_split(ratings)[1].timestamps.tolist() == [9, 9]
    with pytest.raises(ValueError, match="needs timestamps"):
        sr.time_split(sr.Ratings([1, 2], [1, 2], [1, 2]))


def test_cold_ids_are_unseen():
    train, test = sr.cold_user_split(RATINGS)
    assert train.users.lookup(test.users.labels).tolist() == [-1] * 16
    train, test = sr.cold_item_split(RATINGS)
    assert train.items.lookup(test.items.labels).tolist() == [-1] * 12


def test_weak_split_gives_each_user_the_same_count_in_any_row_order():
    train, test = sr.weak_split(RATINGS, 10)
    assert np.bincount(train.user_codes).tolist() == [10] * sum(
        np.bincount(RATINGS.user_codes) >= 20
    )
    assert not pairs(train) & pairs(test)
    assert pairs(sr.weak_split(RATINGS[::-1], 10, inverted=True)[1]) == pairs(train)


def test_strong_split_holds_out_the_most_active_users():
    train, revealed, test = sr.strong_split(RATINGS, 5, n_test_users=8, min_item_ratings=20)
    assert np.bincount(revealed.user_codes).tolist() == [5] * 8
    assert train.users.lookup(test.users.labels).tolist() == [-1] * 8
    assert np.bincount(test.user_codes).min() + 5 >= np.bincount(train.user_codes).max()
    counts = np.bincount(RATINGS.item_codes)
    assert len(train) + len(revealed) + len(test) == counts[counts >= 20].sum()


def test_subsample_fills_the_block_of_the_most_active():
    sample = sr.subsample_active(RATINGS, 20, 10, 0.5)
    assert len(sample) == 100
    counts = np.bincount(RATINGS.item_codes)
    assert counts[RATINGS.items.lookup(sample.items.labels)].min() >= np.sort(counts)[-10]
    with pytest.raises(ValueError, match="density"):
        sr.subsample_active(RATINGS, 80, 60, 0.9)


def test_published_sizes_of_the_movielens_protocols(real_data):
    ratings = sr.read_ratings(real_data / "ml-100k/u.data")
    assert [sr.weak_split(ratings, n)[0].n_users for n in (10, 20, 50)] == [943, 744, 497]
    assert sum(map(len, sr.strong_split(ratings, 10))) == 83_715
