import _thread
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import stagerec as sr
from stagerec.core.runtime.threads import run

RATINGS = sr.datasets.make_ratings(600, 300, 30_000).to_frame()
RATINGS["rating"] += 0.5 * np.sin(RATINGS["user"] + RATINGS["timestamp"] // 86_400)  # daily moods
TRAIN, TEST = (part.to_frame() for part in sr.random_split(RATINGS))
UNTIMED = ["user", "item", "rating"]


@pytest.fixture(scope="module")
def blend():
    return sr.StagewiseBlend(random_state=0).fit(TRAIN)


def test_beats_its_best_member(blend):
    best = min(sr.rmse(TEST["rating"], p) for _, p in blend.predict_members(TEST).items())
    assert -blend.score(TEST) < best


def test_stages_are_the_same_at_any_thread_count_and_row_order(blend):
    other = sr.StagewiseBlend(random_state=0, n_jobs=1).fit(TRAIN.sample(frac=1, random_state=0))
    assert len(blend.stages_) > 0
    pd.testing.assert_frame_equal(other.stages_, blend.stages_)
    assert_array_equal(other.predict(TEST), blend.predict(TEST))


def test_timestamps_help_and_their_absence_does_no_harm(blend):
    never = -sr.StagewiseBlend(random_state=0).fit(TRAIN[UNTIMED]).score(TEST)
    assert -blend.score(TEST) < never - 0.02
    assert -blend.score(TEST[UNTIMED]) < never + 0.002
    future = TEST.assign(timestamp=TRAIN["timestamp"].max() + 1e6)
    assert_array_equal(blend.predict(future), blend.predict(TEST[UNTIMED]))


def test_contributions_add_up_to_the_prediction(blend):
    users, items = [*TEST["user"][:50], "new"], ["unheard of", *TEST["item"][:50]]
    parts = blend.explain(users, items)
    n = len(blend.members_) + 1
    assert_allclose(parts["contribution"], parts["prediction"] * parts["weight"])
    totals = parts["contribution"].to_numpy().reshape(-1, n).sum(axis=1)
    assert_allclose(totals, blend.predict(users, items), atol=1e-5)
    assert parts["user"].tolist()[::n] == users
    assert parts["cold_user"].tolist()[::n] == [False] * 50 + [True]
    assert parts["cold_item"].tolist()[::n] == [True] + [False] * 50
    assert blend.stages_["where"].iloc[0] in blend.describe()


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_are_calibrated(blend, level):
    bounds = blend.predict_interval(TEST, level=level)
    inside = TEST["rating"].between(bounds["low"], bounds["high"])
    assert inside.mean() == pytest.approx(level, abs=0.025)


class Memory(sr.Predictor):
    def encode_users(self, histories, users):
        return sr.Table(ratings=histories.ratings)

    def predict(self, users, pairs):
        return users[self].rows("ratings").matrix()[pairs.users, pairs.items]


class Oracle(sr.Model):
    """Remembers the training ratings and knows nothing else."""

    def learn(self, context):
        return Memory()


def test_a_member_that_overfits_gets_no_weight():
    model = sr.StagewiseBlend([Oracle(), sr.BiasBaseline()], random_state=0).fit(TRAIN[UNTIMED])
    assert -model.score(TEST) < -sr.BiasBaseline().fit(TRAIN).score(TEST) + 0.002


def test_weights_follow_the_region_where_each_model_is_good():
    rest, held = (part.to_frame() for part in sr.random_split(TRAIN, 0.4))
    counts = rest["user"].value_counts()
    rng = np.random.default_rng(0)

    def predictions(frame):
        busy = frame["user"].map(counts).fillna(0).to_numpy() > 50
        noise = rng.normal(size=(2, len(frame))) * np.where([busy, ~busy], 0.2, 1)
        return pd.DataFrame(
            frame["rating"].to_numpy()[:, None] + noise.T, columns=["busy", "quiet"]
        )

    fitting, testing = predictions(held), predictions(TEST)[["quiet", "busy"]]
    constant, local = (
        sr.PredictionBlend(n, random_state=0).fit(rest, held, fitting) for n in (0, 120)
    )
    errors = [
        sr.rmse(TEST["rating"], model.predict(TEST["user"], TEST["item"], testing))
        for model in (constant, local)
    ]
    assert errors[1] < 0.65 * errors[0]
    assert local.stages_["where"].head(3).str.contains("user log count").any()
    with pytest.raises(ValueError, match="PredictionBlend: random_state"):
        sr.PredictionBlend(random_state="a").fit(rest, held, fitting)
    with pytest.raises(ValueError, match="shape"):
        local.predict(TEST["user"], TEST["item"], testing[1:])


def test_features_place_cold_items_even_when_they_arrive_late():
    _, items = sr.datasets.make_features(600, 300)
    train, cold = TRAIN[TRAIN["item"] % 5 > 0], TRAIN[TRAIN["item"] % 5 == 0]
    model = sr.StagewiseBlend(effort="fast", random_state=0)
    without = -model.fit(train).score(cold)
    assert -model.fit(train, item_features=items).score(cold) < without - 0.02
    model.fit(train, item_features=items[items.index % 5 > 0])
    late = model.fold_in(item_features=items[items.index % 5 == 0])
    assert -late.score(cold) < without - 0.02
    assert len(late.recommend(1, candidates=cold["item"].unique())) == 10


def test_visitors_share_the_items_and_cannot_fold_in(blend):
    view = blend.for_visitors(TEST[:20].assign(user="guest"))
    assert view.state_.predictor is blend.state_.predictor
    with pytest.raises(ValueError, match="for_visitors"):
        view.fold_in(TEST[:5])


def test_works_with_scikit_learn_and_polars():
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(sr.ItemAverage(), {"damping": [3, 3000]}, cv=folds).fit(TRAIN)
    assert search.best_params_ == {"damping": 3}
    whole = cross_val_score(sr.BiasBaseline(), sr.Ratings.from_frame(TRAIN), cv=folds)
    apart = cross_val_score(sr.BiasBaseline(), TRAIN[["user", "item"]], TRAIN["rating"], cv=folds)
    assert_allclose(whole, apart)
    from_polars = sr.BiasBaseline().fit(pl.from_pandas(TRAIN)).predict(pl.from_pandas(TEST))
    assert_array_equal(from_polars, sr.BiasBaseline().fit(TRAIN).predict(TEST))


def test_threads_may_predict_at_once(blend):
    with ThreadPoolExecutor(4) as pool:
        for predictions in pool.map(blend.predict, [TEST] * 8):
            assert_array_equal(predictions, blend.predict(TEST))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_works_after_fork(blend):
    expected = blend.predict(TRAIN)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(not np.array_equal(blend.predict(TRAIN), expected)), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.fixture
def interruptible():
    """A shell starts background jobs with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_stops_every_job_and_leaves_the_model_unfitted():
    stopped, running = threading.Semaphore(0), threading.Barrier(2, _thread.interrupt_main)

    class Endless(sr.Constant):
        def learn(self, context):
            running.wait(30)
            try:
                run(threading.Event().wait, [0.01] * 6000)
            finally:
                stopped.release()

    model = sr.StagewiseBlend([Endless()], n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(TRAIN)
    assert stopped.acquire(timeout=20)
    assert stopped.acquire(timeout=20)
    assert not hasattr(model, "members_")


def test_is_silent_off_a_terminal_and_shows_progress_on_one(capfd, monkeypatch):
    model = sr.StagewiseBlend([sr.BiasBaseline()])
    model.fit(TRAIN)
    assert tuple(capfd.readouterr()) == ("", "")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    model.fit(TRAIN)
    assert "Fitting members" in capfd.readouterr().err


def test_movielens_100k(real_data):
    train, test = sr.random_split(sr.read_ratings(real_data / "ml-100k/u.data", timestamp=False))
    assert -sr.StagewiseBlend(random_state=0).fit(train).score(test) < 0.866


def test_a_job_beyond_memory_is_refused_before_it_starts(blend, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=1e6))
    with pytest.raises(ValueError, match=r"fitting StagewiseBlend .* needs about"):
        sr.StagewiseBlend().fit(TRAIN)
    with pytest.raises(ValueError, match="lists needs about"):
        blend.recommend(n=200)
