"""Dask frames on a real cluster of two worker processes, of which one may die."""

import itertools
import os
from contextlib import contextmanager

import joblib
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import stagerec as sr
from stagerec.blend.lists import members

dd = pytest.importorskip("dask.dataframe")
from stagerec.cluster import training  # noqa: E402


def ranker():
    return sr.StagewiseRanker(effort="fast", random_state=0)


def tasks_done(client):
    return pd.Series(client.run(lambda dask_worker: dask_worker.state.executed_count))


@contextmanager
def dying_worker(client, at_task, named=""):
    """A worker's process ends as it starts that many tasks of this name. Its nanny replaces it."""

    def arm(dask_worker):
        execute, started = dask_worker.execute, itertools.count(1)

        def execute_or_die(key, **options):
            if named in str(key) and next(started) == at_task:
                os._exit(1)
            return execute(key, **options)

        dask_worker.execute = execute_or_die

    client.wait_for_workers(2)
    victim, pid = client.run(os.getpid).popitem()
    client.run(arm, workers=[victim])
    yield
    assert pid not in client.run(os.getpid).values()


def test_a_fit_and_its_lists_survive_deaths_in_the_shuffle_and_after_it(
    client, monkeypatch, tmp_path
):
    monkeypatch.setattr(training, "SAMPLE_USERS", 100)
    monkeypatch.setattr(members, "MOST_FOLDS", 1)
    monkeypatch.setattr(training, "SHARD_EVENTS", 2000)
    events = sr.datasets.make_interactions(400, 100, 8000, timestamps=False).to_frame()
    events["user"] = "u" + events["user"].astype(str)
    dd.from_pandas(events, npartitions=8).to_parquet(tmp_path / "log")
    log = dd.read_parquet(tmp_path / "log")
    before = tasks_done(client)
    with joblib.parallel_config(backend="dask"):  # which must not make jobs of the folds
        expected = ranker().fit(dd.from_pandas(events[::-1], npartitions=1))
    with dying_worker(client, (tasks_done(client) - before).min() // 2):
        model = ranker().fit(log)
    with dying_worker(client, 1, "shuffle"):
        model.recommend(log).to_parquet(tmp_path / "lists", write_index=False)
    assert_frame_equal(
        pd.read_parquet(tmp_path / "lists").sort_values(["user", "rank"], ignore_index=True),
        expected.for_visitors(events).recommend(),
        check_dtype=False,
    )


def test_a_bad_row_is_named_from_the_cluster(client):
    events = pd.DataFrame({"user": range(90), "item": 1, "count": ["1"] * 70 + ["x"] * 20})
    with pytest.raises(ValueError, match="row 70: the count 'x' is not a finite number"):
        ranker().fit(dd.from_pandas(events, npartitions=5))


def test_workers_too_small_for_the_catalogue_refuse_the_fit(client, monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_USERS", 10)
    limit = max(client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit).values())
    monkeypatch.setattr(sr.StagewiseRanker, "bytes_needed", lambda _, n, __: 0 if n else limit + 1)
    events = pd.DataFrame({"user": range(90), "item": range(90)})
    with pytest.raises(ValueError, match=r"a fit with 90 items needs .* this Dask worker may use"):
        ranker().fit(dd.from_pandas(events, npartitions=2))


def test_gowalla_has_the_local_recall_also_if_a_worker_dies(
    client, real_data, monkeypatch, tmp_path
):
    monkeypatch.setattr(training, "SAMPLE_USERS", 10_000)
    monkeypatch.setattr(training, "SHARD_EVENTS", 300_000)
    train, test = (pd.read_csv(real_data / f"gowalla/{part}.csv.gz") for part in ("train", "test"))
    assert train["user"].nunique() > 2.9 * training.SAMPLE_USERS
    dd.from_pandas(train, npartitions=5).to_parquet(tmp_path, compute_kwargs={"scheduler": "sync"})
    log = dd.read_parquet(tmp_path)

    def recall(lists):
        n_wanted = test.groupby("user").size()
        return (lists.merge(test).groupby("user").size() / n_wanted).sum() / len(n_wanted)

    local = recall(ranker().fit(train).recommend(n=20))
    client.wait_for_workers(2)
    before = tasks_done(client)
    whole = ranker().fit(log)
    n_tasks = (tasks_done(client) - before).min()
    with dying_worker(client, n_tasks // 2):
        survivor = ranker().fit(log)

    assert local > 0.19
    assert recall(survivor.recommend(log, n=20).compute()) == pytest.approx(local, abs=0.002)
    some = train[train["user"] % 20 == 0]
    assert_frame_equal(
        *(model.for_visitors(some).recommend(n=20) for model in (whole, survivor)), check_exact=True
    )
