"""The asv suite's calls still run. Nothing is timed."""

from importlib import import_module
from pathlib import Path

import pytest

from stagerec import _kernels, cli


@pytest.fixture(scope="module")
def suite():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1])
        yield lambda name: import_module(f"bench.benchmarks.{name}")


@pytest.fixture(scope="module")
def workload(suite, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    return suite("workloads").Workload(150, 200, 4000, True, cheap_models=True, folder=folder)


@pytest.mark.parametrize("group", ["DATA", "PROTOCOLS", "RANKER", "BLEND", "COMPARISONS"])
def test_every_call_runs(suite, workload, group):
    for prepare in getattr(suite("operations"), group).values():
        prepare(workload)()


def test_every_command_runs(suite, workload, monkeypatch):
    monkeypatch.chdir(workload.folder)
    operations = suite("operations")
    for name in operations.LINES.keys() - {"--help"}:
        assert cli.main(operations.arguments(operations.LINES[name], workload)) == 0, name


def test_every_model_and_kernel_is_found(suite, workload):
    models = suite("models")
    assert {"EASE", "BayesianMF"} < models.Members.operations.keys()
    for benchmark in (models.Blends, models.OtherBlends, models.Members):
        assert all(callable(prepare(workload)) for prepare in benchmark.operations.values())
    for name in suite("kernels").CALLERS:
        module, function = name.split(".")
        assert hasattr(getattr(_kernels, module), function), name


def test_asv_finds_only_the_suites_own_benchmarks(monkeypatch):
    discovery = pytest.importorskip("asv_runner.discovery")
    folder = Path(__file__).parents[1] / "bench"
    monkeypatch.syspath_prepend(folder)
    found = discovery.disc_benchmarks(str(folder / "benchmarks"))
    assert {benchmark.name.rpartition(".")[2] for benchmark in found} == {"time_it", "peakmem_it"}
