from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import stagerec as sr


def plain_metrics(items, relevant, n, audiences, n_users):
    """Each metric of one list, as a textbook writes it."""
    ranks = [rank for rank, item in enumerate(items, 1) if item in relevant]
    ideal = sum(1 / np.log2(rank + 1) for rank in range(1, min(n, len(relevant)) + 1))
    sets = [audiences[item] for item in items]
    cosines = [len(a & b) / (len(a) * len(b)) ** 0.5 for a, b in combinations(sets, 2)]
    return {
        "ndcg": sum(1 / np.log2(rank + 1) for rank in ranks) / ideal,
        "recall": len(ranks) / len(relevant),
        "precision": len(ranks) / n,
        "hit_rate": float(bool(ranks)),
        "mrr": 1 / ranks[0] if ranks else 0,
        "map": sum(k / rank for k, rank in enumerate(ranks, 1)) / len(relevant),
        "novelty": np.mean([-np.log2(len(users) / n_users) for users in sets]),
        "diversity": 1 - np.mean(cosines),
    }


@pytest.mark.parametrize(("seed", "n"), [(0, 2), (1, 5), (2, 500)])
def test_metrics_equal_their_definitions(seed, n):
    train, test = sr.time_split(sr.datasets.make_interactions(60, 40, 700, random_state=seed))
    model = sr.ItemNeighbours().fit(train)
    audiences = train.to_frame().groupby("item")["user"].agg(set)
    relevant = test.to_frame().groupby("user")["item"].agg(set)
    lists = model.recommend(relevant.index, n)
    expected = pd.DataFrame(
        {
            user: plain_metrics(list(items), relevant[user], n, audiences, train.n_users)
            for user, items in lists.groupby("user")["item"]
        }
    ).T
    means = expected.mean().to_dict() | {"coverage": lists["item"].nunique() / train.n_items}
    assert sr.top_n_metrics(model, test, n, metrics="all") == pytest.approx(means, abs=1e-6)
    by_user = sr.compare({"lists": lists}, train, test=test, n=n).per_user.set_index("user")
    np.testing.assert_allclose(by_user.loc[expected.index, expected.columns], expected, atol=1e-6)


def found(train, test, **options):
    """The relevant pairs, for which a recall of 1 needs a list of every item."""
    lists = pd.DataFrame({"user": "u", "item": list("abcd"), "rank": [1, 2, 3, 4]})
    listed = sr.compare({"all": lists}, train, test=test, **options).samples.lists["all"]
    return "".join(listed.pairs.to_frame()["item"])


def log(items, start=10, **columns):
    return sr.Interactions(
        ["u"] * len(items), list(items), start + np.arange(len(items)), **columns
    )


OTHERS = sr.Interactions(["v"] * 4, list("abcd"), range(4), ratings=[1, 2, 4, 5])


def test_returns_and_low_counts_are_not_relevant():
    test = log("abccd", counts=[-1, 1, 1, 2, 900])
    assert found(OTHERS, test) == "bcd"
    assert found(OTHERS, test, threshold=3) == "cd"


def test_the_latest_rating_of_a_pair_decides_and_an_unrated_pick_counts():
    test = log("aabbcd", ratings=[5, 1, np.nan, 2, np.nan, 4])
    assert found(OTHERS, test) == "cd"
    assert found(OTHERS, test, threshold=2) == "bcd"


def test_only_the_chosen_kind_is_relevant():
    test = log("abb", kinds=["view", "view", "buy"])
    assert found(OTHERS, test, kind="buy") == found(OTHERS, test, kind="Buy") == "b"
    with pytest.raises(ValueError, match=r"only \['buy', 'view'\]"):
        found(OTHERS, test, kind="cart")


def test_own_items_count_again_only_where_people_return():
    assert found(log("aab", 0), log("ac")) == "ac"
    assert found(log("aab", 0), log("ac"), repeats=False) == "c"
    assert found(log("ab", 0), log("ac")) == "c"
    assert found(log("ab", 0), log("ac"), repeats=True) == "ac"


def test_a_model_of_the_next_pick_on_a_random_split_gets_a_warning(caplog):
    events = sr.datasets.make_interactions(60, 40, 700)
    for split, target in [(sr.last_split, "auto"), (sr.random_split, "any")]:
        train, test = split(events)
        sr.top_n_metrics(sr.Popularity(target=target).fit(train), test)
    assert not caplog.text
    sr.top_n_metrics(sr.Popularity().fit(train), test)
    assert "target='any'" in caplog.text


@pytest.mark.parametrize("repeats", [False, True])
def test_lists_hold_own_items_exactly_when_they_count(repeats):
    train, test = sr.time_split(sr.datasets.make_interactions(60, 40, 900, repeats=0.4))
    found, expected = (
        sr.top_n_metrics(sr.ItemNeighbours(repeats=fitted).fit(train), test, repeats=repeats)
        for fitted in (not repeats, repeats)
    )
    assert found == expected
