"""A ranker has one order, however few of its scores a request needs."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import stagerec as sr
from stagerec.members.ranking import votes
from stagerec.members.ranking.history import PickHistories

EVENTS = sr.datasets.make_interactions(300, 600, 6000, repeats=0.1).to_frame()
EVENTS["rating"] = np.where(EVENTS["user"] % 3, 1 + EVENTS["item"] % 5, np.nan)
ITEMS = pd.DataFrame({"tag": [f"tag{k % 7}" for k in range(640)]}).rename_axis("item")
USERS = pd.DataFrame({"town": [f"town{k % 5}" for k in range(300)]}).rename_axis("user")


@cache
def blend(n_head=10**6):
    """With every kind of member, and shortlists that are a small part of the catalogue."""
    if n_head == 10**6:
        model = sr.StagewiseRanker(random_state=0).fit(EVENTS, USERS, ITEMS)
    else:
        model = blend()
    state = model.fitted_state()
    short = replace(state.ranker.shortlister, length=30, n_new=4, n_head=n_head)
    ranker = replace(state.ranker, shortlister=short)
    users = {**state.users, short: sr.Table(), ranker: sr.Table()}
    return model.with_state(replace(state, ranker=ranker, users=users))


@pytest.mark.parametrize("n_head", [10**6, 100])
@pytest.mark.parametrize("share", [0.03, 0.5])
@pytest.mark.parametrize("keyword", ["candidates", "exclude"])
def test_filters_select_from_the_one_order(n_head, share, keyword):
    whole = blend(n_head).recommend(range(40), n=1000)
    given = whole.sample(frac=share if keyword == "candidates" else 1 - share, random_state=0)
    kept = whole[whole.index.isin(given.index) == (keyword == "candidates")]
    found = blend(n_head).recommend(range(40), n=8, **{keyword: given[["user", "item"]]})
    expected = kept.groupby("user").head(8).reset_index(drop=True)
    assert_frame_equal(found.drop(columns="rank"), expected.drop(columns="rank"), atol=1e-6)


def test_a_wide_catalogue_lists_nearly_the_same_and_also_outside_its_head():
    whole, wide = blend().recommend(), blend(200).recommend()
    assert len(whole.merge(wide, on=["user", "item"])) > 0.85 * len(whole)
    assert not wide.duplicated(["user", "item"]).any()
    assert (~wide["item"].isin(EVENTS["item"].value_counts().index[:220])).sum() > 50


def test_every_member_s_votes_agree_with_themselves():
    state = blend().fitted_state()
    picks = PickHistories(state.data.histories(np.arange(50, dtype=np.int32)), state.users)
    n_items, some = picks.rows.n_columns, np.arange(3, 600, 7, dtype=np.int32)
    found = state.ranker.first_votes(picks)
    assert len({type(kind) for kind in found}) == 6
    for kind in found:
        whole = votes.totals([kind], 50, n_items)[:, some]
        assert whole.any()
        np.testing.assert_allclose(votes.totals([kind], 50, len(some), some), whole, atol=1e-5)
        np.testing.assert_allclose(kind.at(np.tile(some, (50, 1))), whole, atol=1e-5)


@pytest.mark.parametrize("order", ["picks", "rating"])
def test_a_few_candidates_need_no_score_of_every_item(order, monkeypatch):
    model = blend(100) if order == "picks" else sr.BiasBaseline(lists=False).fit(EVENTS.dropna())
    monkeypatch.setattr("stagerec.serving.filters.Filter.best", None)
    lists = model.recommend(range(40), candidates=ITEMS.index[:20], order=order)
    assert lists["user"].nunique() == 40


def test_candidates_that_no_link_reaches_are_ordered_by_taste_and_not_only_by_popularity():
    """Four groups of users pick from a quarter of the items each, and items have few links."""
    rng = np.random.default_rng(0)
    users = np.arange(800).repeat(20)
    events = pd.DataFrame({"user": users, "item": 4 * rng.integers(400, size=16_000) + users % 4})
    members = [sr.ItemNeighbours(2), sr.ImplicitALS(4)]
    model = sr.StagewiseRanker(members, effort="fast", random_state=0).fit(events)
    lists = model.recommend(range(100), n=20, candidates=range(100))
    beyond = lists[lists["score"] < 0]
    assert len(beyond) > 500
    assert (beyond["item"] % 4 == beyond["user"] % 4).mean() > 0.95
