import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import stagerec as sr
from stagerec.cli import main
from stagerec.paper import blends
from stagerec.paper.study.sweeps import plan_sweeps
from stagerec.paper.study.trials import COMBINERS, summarize

RATINGS = sr.datasets.make_ratings(120, 80, 3000)
TIMELESS = sr.Ratings.from_frame(RATINGS.to_frame().drop(columns="timestamp"))
MEMBERS = ["Constant", "UserAvg", "ItemAvg", "Slope1", "RegSVD", "NMF", "PMF", "BPMF", "NLPMF"]


@pytest.fixture
def few_members(monkeypatch):
    members = {"UserAvg": sr.UserAverage(), "ItemAvg": sr.ItemAverage(), "Slope1": sr.SlopeOne()}
    monkeypatch.setattr(blends, "paper_members", lambda: members)


def errors(table):
    return table.set_index("method")["rmse"]


def test_the_command_writes_table_2_and_the_figures(tmp_path, capsys):
    pytest.importorskip("matplotlib")
    RATINGS.to_frame().to_csv(tmp_path / "ratings.csv", index=False)
    out = tmp_path / "new" / "study"
    assert main(["reproduce", str(tmp_path / "ratings.csv"), "--out", str(out), "--splits=2"]) == 0
    table, splits = pd.read_csv(out / "table.csv"), pd.read_csv(out / "splits.csv", index_col=0)
    assert list(table["method"]) == [*MEMBERS, "SINGLE", "CONST", "FWLS", "STAGE", "FEAT"]
    assert list(splits.index) == [0, 1]
    assert np.allclose(table["rmse"], splits.mean())
    last_line = capsys.readouterr().out.splitlines()[-1]
    assert last_line.split()[:2] == ["FEAT", f"{errors(table)['FEAT']:.4f}"]
    assert {path.name for path in out.glob("*.png")} == {"figure1.png", "figure3.png"}


def test_rows_equal_the_public_estimators_fitted_without_timestamps(few_members):
    found = errors(sr.reproduce(RATINGS, n_splits=1, random_state=3, with_default=True))
    train, test = sr.random_split(TIMELESS, 0.2, 3)
    others = {"Slope1": sr.SlopeOne, "StagewiseBlend": sr.StagewiseBlend}
    for name, kind in (COMBINERS | others).items():
        assert found[name] == pytest.approx(-kind(random_state=3).fit(train).score(test), abs=1e-6)
    assert RATINGS.timestamps is not None


def test_the_thread_count_changes_nothing(few_members):
    tables = [sr.reproduce(RATINGS, n_splits=2, n_jobs=n) for n in (1, 3)]
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_in_sample_weights_reward_a_member_that_overfits(monkeypatch):
    members = {"fair": sr.BiasBaseline(), "overfit": sr.PMF(penalty=0.01)}
    monkeypatch.setattr(blends, "paper_members", lambda: members)
    held, seen = (errors(sr.reproduce(RATINGS, n_splits=1, in_sample=x)) for x in (False, True))
    assert seen["CONST"] > held["CONST"] + 0.1
    assert seen["SINGLE"] == held["SINGLE"] == held["fair"]


def test_the_p_value_is_one_sided_and_paired():
    frame = pd.DataFrame({"FWLS": [1.0, 2.0, 3.0], "FEAT": [0.9, 1.8, 2.7]})
    p_values = summarize(frame).set_index("method")["p_value"]
    assert p_values["FEAT"] == pytest.approx(stats.t.cdf(-0.2 / (0.1 / 3**0.5), 2))
    assert np.isnan(p_values["FWLS"])
    assert summarize(frame.assign(FEAT=frame["FWLS"]))["p_value"].isna().all()


def test_the_default_sweeps_are_the_papers():
    base, varied = plan_sweeps(sr.Ratings(range(4000), range(4000), np.ones(4000)), None, None)
    assert base == (1000, 1000, 0.01)
    assert varied["users"] == [(n, 1000, 0.01) for n in (1000, 1500, 2000, 2500, 3000)]
    assert varied["items"] == [(1000, n, 0.01) for n in (1000, 1500, 2000, 2500, 3000)]
    assert varied["density"] == [(1000, 1000, d) for d in (0.01, 0.015, 0.02, 0.025)]


def test_each_point_of_a_sweep_is_the_study_of_its_sample(few_members, tmp_path):
    pytest.importorskip("matplotlib")
    sr.reproduce(RATINGS, tmp_path, n_splits=1, sweeps=True, sizes=[50], densities=[0.1, 0.2])
    points = pd.read_csv(tmp_path / "sweeps.csv").groupby(["varied", "users", "items", "density"])
    assert points.ngroups == 4
    for (_, *sample), table in points:
        alone = sr.reproduce(sr.subsample_active(RATINGS, *sample, 0), n_splits=1)
        assert np.allclose(table["rmse"], alone["rmse"])
    assert (tmp_path / "figure2.png").exists()


def test_tables_are_written_without_matplotlib(few_members, tmp_path, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    sr.reproduce(RATINGS, tmp_path, n_splits=1)
    assert {path.name for path in tmp_path.iterdir()} == {"table.csv", "splits.csv"}
    assert "pip install matplotlib" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_splits": 0}, "n_splits"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "random_state"),
        ({"sizes": [10]}, "only to the sweeps"),
        ({"sweeps": True, "densities": []}, "empty"),
        ({"sweeps": True, "densities": [0.99]}, "density"),
        ({"sweeps": True, "sizes": [500]}, "cannot take 500 users"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        sr.reproduce(RATINGS, tmp_path / "study", **options)
    assert not (tmp_path / "study").exists()


def test_feat_meets_the_papers_figure_on_movielens_100k(real_data):
    ratings = sr.read_ratings(real_data / "ml-100k" / "u.data")
    found = errors(sr.reproduce(ratings, n_splits=1))
    assert found["FEAT"] < min(0.8949, found["SINGLE"])
