import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse

import stagerec as sr


def ranker(**params):
    return sr.StagewiseRanker(**{"random_state": 0, "n_jobs": 1} | params)


def log(*size, **options):
    return sr.datasets.make_interactions(*size, **options).to_frame()


def last_split(events):
    last = events["timestamp"] == events.groupby("user")["timestamp"].transform("max")
    return events[~last], events[last][["user", "item"]]


def recall(model, test, n=10, **filters):
    lists = model.recommend(test["user"].unique(), n, **filters)
    return len(lists.merge(test[["user", "item"]])) / len(test)


def clubs(n_users=400, n_clubs=8, size=20, n_picks=6, seed=0):
    """Each user picks only the items of one club: `item // size` is `user % n_clubs`."""
    rng = np.random.default_rng(seed)
    places = np.argsort(rng.random((n_users, size)))[:, :n_picks]
    users = np.arange(n_users)
    items = users[:, None] % n_clubs * size + places
    return pd.DataFrame({"user": users.repeat(n_picks), "item": items.ravel()})


def share_in_own_club(lists):
    return (lists["item"] // 20 % 8 == lists["user"] % 8).mean()


@pytest.mark.parametrize("n_events", [2000, 6000])
def test_the_blend_is_no_worse_than_its_best_member(n_events):
    train, test = last_split(log(n_events // 10, 200, n_events))
    model = ranker().fit(train)
    best = max(recall(member, test) for member in model.members_)
    assert recall(model, test) > best - np.sqrt(best * (1 - best) / len(test))


def test_stages_are_chosen_described_and_saved(tmp_path):
    model = ranker(effort="fast").fit(log(2500, 300, 25_000))
    stages = model.stages_
    assert len(stages) >= 3
    assert stages["validation_loss"].idxmin() == len(stages)
    assert f"{stages['term'][1]}: {stages['where'][1]}" in model.describe()
    assert "predicts the next pick" in model.describe()
    model.save(tmp_path / "model")
    assert_frame_equal(sr.load(tmp_path / "model", mmap=True).recommend(), model.recommend())
    constant = ranker(effort="fast", max_stages=0).fit(log(2500, 300, 25_000))
    assert constant.stages_.empty
    assert not constant.recommend().equals(model.recommend())


def test_the_order_of_events_counts_only_for_the_next_pick():
    train, test = last_split(log(600, 300, 8000))
    following, anything = (ranker(target=t, effort="fast").fit(train) for t in ("auto", "any"))
    assert recall(following, test, 1) > 1.5 * recall(anything, test, 1)
    timeless = ranker(effort="fast").fit(train[["user", "item"]])
    assert_frame_equal(anything.recommend(), timeless.recommend())
    with pytest.raises(ValueError, match="needs times"):
        ranker(target="next").fit(train[["user", "item"]])


@pytest.mark.parametrize(
    ("share", "repeats", "listed"),
    [(0, "auto", False), (0.4, "auto", True), (0.4, False, False)],
)
def test_own_items_are_listed_if_people_return_to_them(share, repeats, listed):
    events = log(300, 200, 5000, repeats=share)
    lists = ranker(repeats=repeats, effort="fast").fit(events).recommend(n=5)
    own = len(lists.merge(events[["user", "item"]].drop_duplicates())) / len(lists)
    assert own > 0.5 if listed else own == 0


def test_rated_items_never_repeat_by_default():
    events = log(300, 200, 5000, repeats=0.4)
    events["rating"] = np.where(events["item"] % 2, 1.0 + events["user"] % 5, np.nan)
    own = ranker(effort="fast").fit(events).recommend().merge(events)
    assert len(own) > 300
    assert own["rating"].isna().all()


def test_lists_aim_at_liked_items_and_weights_do_not_weaken_picks():
    events = clubs(n_picks=10)
    events["rating"] = np.where(events["item"] % 2, 5, 2)
    lists = ranker().fit(events).recommend(n=3)
    assert (lists["item"] % 2).mean() > 0.9
    weights = np.where(events["item"] % 4 < 2, 1, 0.001)
    weighted = sr.Ratings(events["user"], events["item"], events["rating"], weights=weights)
    light = ranker().fit(weighted).recommend(n=3)["item"] % 4 >= 2
    assert light.mean() == pytest.approx(0.5, abs=0.1)


def test_the_worth_of_each_kind_is_learned_for_the_named_kind():
    bought, viewed = clubs().assign(event="buy"), clubs(seed=1).assign(event="view")
    viewed["user"] = np.random.default_rng(0).permutation(400).repeat(6)
    events = pd.concat([bought, viewed])
    shares = [share_in_own_club(ranker(kind=k).fit(events).recommend(n=5)) for k in ("Buy", "view")]
    assert shares[0] > 0.9 > 0.25 > shares[1]
    with pytest.raises(ValueError, match=r"only \['buy', 'view'\]"):
        ranker(kind="cart").fit(events)


def test_a_user_without_history_gets_what_is_popular_now():
    events = log(600, 100, 6000)
    late = events["timestamp"] > events["timestamp"].quantile(0.7)
    events = events.assign(item=events["item"] + 100 * late, user=events["user"] + 600 * late)
    assert (ranker(effort="fast").fit(events).recommend("stranger")["item"] >= 100).all()


@pytest.mark.parametrize("layout", ["tags", "matrix", "embedding"])
def test_new_items_are_listed_by_their_features(layout):
    items = pd.RangeIndex(320, name="item")
    noise = np.random.default_rng(0).normal(0, 0.1, (320, 8))
    marks = np.eye(8)[items // 20 % 8]
    table = {
        "tags": pd.DataFrame({"tag": [f"club{k}" for k in items // 20 % 8]}, items),
        "matrix": sparse.csr_array(marks),
        "embedding": pd.DataFrame({"vector": list(marks + noise)}, items),
    }[layout]
    at_fit = ranker().fit(clubs(), item_features=table)
    later = ranker().fit(clubs(), item_features=table[:160]).fold_in(item_features=table)
    for model in at_fit, later:
        assert share_in_own_club(model.recommend(n=5, candidates=items[160:])) > 0.95
        assert (model.recommend(n=25)["item"] >= 160).mean() > 0.3
        assert (model.similar_items(165, 5)["similar_item"] // 20 % 8 == 0).all()


def test_new_users_are_served_by_their_features():
    users = pd.RangeIndex(440, name="user")
    table = pd.DataFrame({"town": [f"town{k}" for k in users % 8]}, users)
    model = ranker().fit(clubs(), user_features=table[:400])
    assert share_in_own_club(model.fold_in(user_features=table).recommend(users[400:])) > 0.95


def test_a_sparse_matrix_is_read_as_a_frame_is():
    events = clubs()
    matrix = sparse.coo_array((np.ones(len(events)), (events["user"], events["item"])))
    assert share_in_own_club(ranker().fit(matrix).recommend()) > 0.95


class Oracle(sr.Ranker):
    n_items: int = sr.stored("n_items")

    def score_items(self, histories, users):
        clubs = (histories.events.matrix(np.ones_like(histories.events.values))).toarray()[:, 1:]
        scores = clubs.reshape(-1, 8, 20).sum(axis=2).repeat(20, axis=1)
        return np.pad(scores, [(0, 0), (1, 0)])


class OracleModel(sr.Recommender):
    def learn(self, context):
        return Oracle(context.data.shape[1])


def test_an_outside_ranker_can_be_a_member():
    model = ranker(members=[OracleModel()]).fit(clubs())
    assert share_in_own_club(model.recommend()) == 1
    assert [type(member) for member in model.members_] == [sr.Popularity, OracleModel]
    with pytest.raises(ValueError, match="BiasBaseline"):
        ranker(members=[sr.BiasBaseline()]).fit(sr.datasets.make_ratings(30, 20, 200))


def test_popularity_alone_can_be_blended():
    model = ranker(members=[sr.Popularity()]).fit(events := log(300, 200, 5000))
    assert model.recommend("stranger", 1)["item"][0] in events["item"].value_counts().index[:3]


def test_the_rating_blend_names_the_ranker_when_there_are_no_ratings():
    with pytest.raises(ValueError, match="StagewiseRanker"):
        sr.StagewiseBlend().fit(clubs())


def test_a_large_log_is_served_by_the_members_of_its_fold(monkeypatch):
    train, test = last_split(log(1500, 200, 15_000))
    whole = ranker(effort="fast").fit(train)
    monkeypatch.setattr("stagerec.blend.lists.ranker.LARGE_LOG", 1000)
    assert_frame_equal(ranker(effort="fast").fit(train).recommend(), whole.recommend())
    monkeypatch.setattr("stagerec.blend.lists.ranker.NEGLIGIBLE_SHARE", 0.5)
    reused = ranker(effort="fast").fit(train)
    counts, *others = zip(reused.members_, whole.members_, strict=True)
    assert_frame_equal(*(member.recommend() for member in counts))
    assert not any(a.recommend().equals(b.recommend()) for a, b in others)
    assert recall(reused, test) > 0.8 * recall(whole, test)


def test_without_evidence_a_stranger_gets_what_is_popular_now_and_not_what_once_was():
    """So few users hold out no newcomer. Item 0 has 20 old picks, and item 1 has 3 new ones."""
    old = [(user, item, item) for user in range(20) for item in (0, 2 + user)]
    new = [(user, 1, 1000 + user) for user in range(9, 12)]
    new += [(user, 30 + user, 1000 + user) for user in range(9)]
    events = pd.DataFrame(old + new, columns=["user", "item", "timestamp"])
    ranker = sr.StagewiseRanker(effort="fast", random_state=0).fit(events)
    assert ranker.recommend("a stranger", 1)["item"].tolist() == [1]


def test_where_people_return_a_visitor_s_one_item_is_still_the_reason_for_its_relatives():
    """That item takes most of the shortlist, and taking it out frees that share for the others."""
    shop = sr.datasets.make_interactions(repeats=0.6)
    ranker = sr.StagewiseRanker(effort="fast", random_state=0).fit(shop)
    visitors = ranker.for_visitors({item: [item] for item in shop.to_frame()["item"].unique()[:30]})
    popular = ranker.recommend("a stranger", 30)["item"]
    lists = visitors.recommend(n=6, exclude=popular).query("user != item")
    reasons = visitors.reasons(lists).query("user == because")
    assert len(reasons) >= 0.75 * len(lists)
