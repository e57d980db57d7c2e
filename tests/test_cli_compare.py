import io

import pandas as pd
import pytest

import stagerec as sr
from stagerec.cli import main

RATINGS = sr.datasets.make_ratings(120, 60, 2500)
LOG = sr.datasets.make_interactions(120, 60, 2000, repeats=0.3, kinds=True)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a line that must end with this exit code, and return its stdout, or else its stderr."""
    monkeypatch.chdir(tmp_path)
    train, test = sr.time_split(RATINGS)
    for name, data in {"ratings": RATINGS, "log": LOG, "train": train, "test": test}.items():
        data.to_frame().to_csv(f"{name}.csv", index=False)

    def run(line, code=0):
        status, printed = main(line.split()), capsys.readouterr()
        assert status == code, printed.err
        return printed.err if code else printed.out

    return run


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_the_default_prints_a_verdict_and_writes_a_report_with_titles(command, tmp_path):
    titles = pd.DataFrame({"movieId": range(60), "title": [f"Film {k}" for k in range(60)]})
    titles.to_csv("films.csv", index=False)
    printed = command("compare log.csv --report page.html --titles films.csv --kind buy")
    assert "StagewiseRanker" in printed
    assert "a 'buy' event" in printed
    assert "Film " in (tmp_path / "page.html").read_text("utf-8")


def test_the_table_equals_the_api(command):
    options = "--split rolling --folds 2 --threshold 3 -n 5 --seed 4 --format csv"
    line = f"compare ratings.csv --model ease(penalty=9) --model popularity {options}"
    settings = {"split": "rolling", "n_splits": 2, "threshold": 3, "n": 5, "random_state": 4}
    expected = sr.compare([sr.EASE(penalty=9), sr.Popularity()], RATINGS, **settings)
    pd.testing.assert_frame_equal(table(command(line)), expected.table)
    assert table(command(f"{line} --per-user"))["user"].tolist() == list(expected.per_user["user"])


def test_another_librarys_files_are_compared(command):
    test = pd.read_csv("test.csv")
    test[["user", "item"]].assign(est=test["rating"] + 0.25).to_csv("good.csv", index=False)
    line = "compare train.csv --model BiasBaseline(lists=False) --predictions good.csv"
    assert command(f"{line} --test test.csv").startswith("good.csv predicts ratings best.")
    assert "--test" in command(line, 1)
    test[["user", "item"]].assign(rank=["first", *range(1, len(test))]).to_csv("bad.csv")
    assert "bad.csv, line 2" in command(f"{line} --test test.csv --lists bad.csv", 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare ratings.csv --test test.csv", "training rows too"),
        ("evaluate ratings.csv --test test.csv", "training rows too"),
        ("compare ratings.csv --report ratings.csv", "overwrite an input"),
        ("compare ratings.csv --report absent/page.html", "cannot save"),
        ("compare ratings.csv --samples -1 --model popularity --report p.html", "n_samples"),
        ("compare ratings.csv --model ease(9)", "such as EASE"),
        ("compare ratings.csv --model ease(penalty=print(1))", "such as EASE"),
        ("compare ratings.csv --model ease(rank=1)", "Invalid parameter"),
    ],
)
def test_mistakes_are_named(command, line, message):
    assert message in command(line, 1)


@pytest.mark.parametrize(
    ("option", "split", "target"),
    [("--split random", sr.random_split, "any"), ("--split last", sr.last_split, "auto")],
)
def test_evaluate_fits_lists_for_the_split_and_takes_a_threshold(command, option, split, target):
    line = f"evaluate ratings.csv --model popularity --threshold 2 --format csv {option}"
    train, test = split(RATINGS)
    expected = sr.top_n_metrics(sr.Popularity(target=target).fit(train), test, threshold=2)
    assert table(command(line))["ndcg@10"].item() == pytest.approx(expected["ndcg"])
