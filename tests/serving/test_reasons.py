import numpy as np
import pytest

import stagerec as sr

FRAME = sr.datasets.make_ratings(300, 150, 9000, timestamps=False).to_frame()


@pytest.fixture(scope="module", params=["ratings", "picks"])
def fitted(request):
    if request.param == "ratings":
        return sr.StagewiseBlend(effort="fast", random_state=0).fit(FRAME), FRAME
    picks = sr.datasets.make_interactions(300, 150, 9000).to_frame()[["user", "item"]]
    return sr.StagewiseRanker(random_state=0).fit(picks), picks


def test_removing_the_top_reason_lowers_the_item_more_than_removing_another(fitted):
    model, frame = fitted
    rng, wins = np.random.default_rng(0), []
    counts = frame["user"].value_counts()
    for user in counts.index[counts.between(8, 30)][:25]:
        history = frame[frame["user"] == user]
        item = model.recommend(user, 1)["item"].iloc[0]
        top = model.reasons(user, item)["because"][0]
        if top == "popular now":
            continue
        other = rng.choice(history["item"][history["item"] != top])

        def score(without, history=history, user=user, item=item):
            visitor = model.for_visitors(history[history["item"] != without])
            return visitor.recommend(user, candidates=[item])["score"].iloc[0]

        wins.append(score(top) < score(other))
    assert len(wins) >= 10
    assert np.mean(wins) >= 0.8


def test_reasons_are_the_users_own_items_with_the_strongest_first(fitted):
    model, frame = fitted
    lists = model.recommend([5, 3], 4)
    found = model.reasons(lists, n=2)
    assert list(found.columns) == ["user", "item", "because", "contribution"]
    assert (
        found[["user", "item"]].drop_duplicates().to_numpy().tolist()
        == lists[["user", "item"]].to_numpy().tolist()
    )
    own = found[found["because"] != "popular now"].astype({"because": int})
    assert (
        len(own.merge(frame, left_on=["user", "because"], right_on=["user", "item"]))
        == len(own)
        >= 8
    )
    assert found.groupby(["user", "item"])["contribution"].is_monotonic_decreasing.all()


def test_a_stranger_is_told_what_is_popular_and_only_that(fitted):
    model, _ = fitted
    lists = model.recommend("stranger", 150)
    found = model.reasons("stranger", lists["item"].iloc[[0, -1]])
    assert found[["item", "because"]].to_numpy().tolist() == [[lists["item"][0], "popular now"]]
    assert model.reasons([], []).shape == (0, 4)
    with pytest.raises(ValueError, match="does not know the item"):
        model.reasons(0, "nothing")


def test_no_reason_is_far_weaker_than_the_strongest(fitted):
    model, _ = fitted
    found = model.reasons(model.recommend(range(20)), n=99).groupby(["user", "item"])
    assert (found["contribution"].min() >= 0.1 * found["contribution"].max()).all()
    assert found.size().max() > 3


def test_a_list_shows_the_same_reasons_by_their_titles(fitted):
    model, _ = fitted
    titles = {str(k): f"Film {k}" for k in range(0, 150, 2)}

    def name(item):
        return titles.get(str(item), str(item))

    lists = model.recommend([5, "stranger", 5], 4, titles=titles, reasons=2)
    assert lists["title"].tolist() == list(map(name, lists["item"]))
    found = model.reasons(lists[:8], n=2).groupby(["user", "item"], sort=False)["because"]
    expected = ["; ".join(map(name, own)) for _, own in found]
    assert lists["because"].tolist() == expected + expected[:4]
    assert model.recommend([], titles=titles, reasons=2).empty


@pytest.mark.parametrize("length", [3, 100])
def test_an_item_that_comes_again_was_picked_before(length):
    model = sr.OwnHistory().fit(sr.Interactions([0] * length, range(length), range(length)))
    model = model.fold_in(sr.Interactions([1], [0], [0]))
    assert model.recommend(0, 2, reasons=1)["because"].tolist() == ["picked before"] * 2
