"""Fits spread over a real Dask cluster of two worker processes."""

import itertools
import os

import joblib
import pytest
from numpy.testing import assert_array_equal

import stagerec as sr
from stagerec.core.runtime.threads import run_jobs, team_size, threads


def predictions(n_jobs):
    train, test = sr.random_split(sr.datasets.make_ratings(200, 100, 6000))
    model = sr.StagewiseBlend(max_stages=5, random_state=0, n_jobs=n_jobs)
    return model.fit(train).predict(test)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_both_workers_fit_and_the_result_is_the_local_one(client, n_jobs):
    def finished():
        return client.run(lambda dask_worker: dask_worker.state.executed_count)

    before = finished()
    with joblib.parallel_config(backend="dask"):
        spread = predictions(n_jobs)
    assert [count > before[worker] for worker, count in finished().items()] == [True, True]
    assert_array_equal(spread, predictions(n_jobs))


def test_the_result_survives_the_death_of_a_worker(client):
    def die_in_second_job(dask_worker):
        execute, jobs = dask_worker.execute, itertools.count(1)
        dask_worker.execute = lambda *a, **k: os._exit(1) if next(jobs) == 2 else execute(*a, **k)

    victim, pid = client.run(os.getpid).popitem()
    client.run(die_in_second_job, workers=[victim])
    with joblib.parallel_config(backend="dask"):
        spread = predictions(2)
    assert pid not in client.run(os.getpid).values()
    assert_array_equal(spread, predictions(2))


def test_a_job_has_the_cores_and_the_memory_of_its_worker(client):
    with joblib.parallel_config(backend="dask"), threads(16):
        assert list(run_jobs(team_size, [-1, -1])) == [1, 1]
        limit = min(
            client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit).values()
        )
        with pytest.raises(ValueError, match="this Dask worker may use"):
            list(run_jobs(team_size, [-1, -1], n_bytes=limit + 1))
