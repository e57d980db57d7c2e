import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import joblib
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal

import stagerec as sr
from stagerec.core.runtime import blas, limits
from stagerec.core.runtime.limits import check_memory
from stagerec.core.runtime.threads import run, run_jobs, team_size, threads


def blas_counts(_=None):
    return {library.num_threads for library in blas.libraries().lib_controllers}


def on_new_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    return thread


def test_overlapping_calls_leave_blas_as_it_was():
    before, entered, first_ended, seen = blas_counts(), threading.Event(), threading.Event(), []

    def second_call():
        with threads(1):
            entered.set()
            first_ended.wait()
            seen.append(blas_counts())

    with threads(1):
        second = on_new_thread(second_call)
        entered.wait()
    first_ended.set()
    second.join()
    assert (seen, blas_counts()) == ([{1}], before)


def test_the_callers_own_limit_is_lowered_and_given_back():
    with threadpoolctl.threadpool_limits(2, "blas"):
        with threads(2):
            assert run(blas_counts, range(2)) == [{1}, {1}]
        assert blas_counts() == {2}


def test_a_blas_that_counts_for_each_thread_is_limited_on_all(monkeypatch):
    local, both = threading.local(), threading.Barrier(2)
    for kind in {type(library) for library in blas.libraries().lib_controllers}:
        monkeypatch.setattr(kind, "get_num_threads", lambda x: vars(local).get(x.filepath, 8))
        monkeypatch.setattr(kind, "set_num_threads", lambda x, n: setattr(local, x.filepath, n))
    with threads(2):
        assert run(lambda _: blas_counts(both.wait()), range(2)) == [{1}, {1}]
    assert blas_counts() == {8}


def test_threads_follow_joblib(monkeypatch):
    monkeypatch.setattr(limits, "_machine_cores", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [team_size(n_jobs) for n_jobs in (-1, -2, None, 3)] == [8, 7, 1, 3]
    with joblib.parallel_config(n_jobs=4):
        assert [team_size(n_jobs) for n_jobs in (-1, None, 3)] == [4, 4, 3]
    in_workers = joblib.Parallel(2, "threading")(joblib.delayed(team_size)(n) for n in (-1, 3))
    assert in_workers == [1, 3]


def test_jobs_share_the_threads_until_only_one_is_left():
    both_started, first_returned = threading.Barrier(2, timeout=30), threading.Event()

    def job(k):
        shared = team_size(-1)
        both_started.wait()
        if k:
            assert first_returned.wait(30)
            return shared, team_size(-1)
        return shared

    with threads(4):
        results = run_jobs(job, [0, 1])
        assert next(results) == 2
        first_returned.set()
        assert list(results) == [(2, 4)]


def test_a_process_of_joblib_takes_its_share():
    with joblib.parallel_config("loky", inner_max_num_threads=3):
        assert joblib.Parallel(2)([joblib.delayed(limits.usable_cores)()]) == [3]


@pytest.mark.parametrize("backend", ["multiprocessing", "loky"])
def test_a_blend_is_the_same_on_processes(backend):
    ratings = sr.datasets.make_ratings(200, 100, 6000)
    model = sr.StagewiseBlend(max_stages=2, lists=False, random_state=0, n_jobs=2)
    with joblib.parallel_config(backend, max_nbytes=1000):
        spread = model.fit(ratings).predict(ratings)
    assert_array_equal(spread, model.fit(ratings).predict(ratings))


def test_limits_of_containers_and_their_parents_are_found(tmp_path):
    files = {
        "cgroup": "4:memory:/old\n1:cpu:/\n0::/pod/box\n",
        "memory/old/memory.limit_in_bytes": "3000\n",
        "pod/box/memory.max": "max\n",
        "pod/memory.max": "2000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert limits.cgroup_limits(tmp_path / "cgroup", tmp_path) == [3000, 2000]


def test_the_tightest_limit_is_named(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=8e9))
    monkeypatch.setattr(limits, "_container_limits", lambda: [10**9])
    with pytest.raises(ValueError, match=r"2.00 GB, but this container allows 1.00 GB"):
        check_memory(2e9, "this")


def test_threads_count_against_ulimit(monkeypatch):
    monkeypatch.setattr(limits, "_machine_cores", lambda: 64)
    monkeypatch.setattr(limits, "_process_room", lambda: [1_100_000_000])
    assert team_size(-1) == 2
    with pytest.raises(ValueError, match=r"fitting Constant .*ulimit"):
        sr.Constant(n_jobs=8).fit(sr.Ratings([1], [1], [1]))


@pytest.mark.skipif(sys.platform != "linux" or "ASAN_OPTIONS" in os.environ, reason="ulimit -v")
def test_a_bomb_is_refused_under_ulimit(tmp_path):
    script = """
import gzip, resource, sys, psutil
from stagerec import read_ratings
open(sys.argv[1], "wb").write(gzip.compress(b"1,2,3\\n" * 2_000_000) * 100)
limit = psutil.Process().memory_info().vms + 500_000_000
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
read_ratings(sys.argv[1])
"""
    command = [sys.executable, "-c", script, tmp_path / "bomb.gz"]
    last_line = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert last_line.startswith("ValueError")
    assert "ulimit" in last_line
