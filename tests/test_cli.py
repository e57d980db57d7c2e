import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import stagerec as sr
from stagerec.cli import COMMANDS, main

PROGRAM = [sys.executable, "-m", "stagerec"]
ODD_IDS = ["=1+1", "@a", "-2+3", "[red]x[/b]", "007", "-5", 'é,"', "1" * 25]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("command")
    ratings = sr.datasets.make_ratings(120, 80, 3000)
    ratings.to_frame().to_csv(folder / "ratings.csv", index=False)
    sr.datasets.make_features(120, 85)[1].to_csv(folder / "items.csv")
    sr.BiasBaseline().fit(ratings).save(folder / "baseline")
    sr.Constant().fit(sr.Ratings(ODD_IDS, ODD_IDS, range(8))).save(folder / "odd")
    (folder / "pairs.csv").write_text("item,user\n3,1\n4,new\n3,1\n")
    (folder / "visitor.csv").write_text("user,item,rating\nv,1,5\nv,2,5\nv,unheard of,4\n")
    (folder / "named.csv").write_text("who;what;liking\n1;1;2\n1;2;3\n2;1;4\n")
    (folder / "bad.csv").write_text("user,item,rating\n1,1,3\n1,2,good\n")
    return folder


@pytest.fixture
def command(folder, monkeypatch, capsys):
    """Run a line that must end with this exit code, and return its stdout and stderr."""
    monkeypatch.chdir(folder)

    def run(line, code=0):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        assert status == code, printed.err
        return printed

    return run


def table(printed, **options):
    return pd.read_csv(io.StringIO(printed.out), **options)


@pytest.mark.parametrize("name", [command.__name__ for command in COMMANDS])
def test_every_command_has_help(command, name):
    assert name in command("--help").out
    assert command(f"{name} --help").out.startswith(f"usage: stagerec {name}")


def test_help_imports_nothing_heavy():
    code = (
        "import sys, stagerec.cli\ntry: stagerec.cli.main(['--help'])\nfinally: print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "rich", "scipy", "sklearn"} & set(modules)


@pytest.mark.parametrize(
    ("option", "split"),
    [
        ("", sr.random_split),
        ("--split time", sr.time_split),
        ("--split cold-user", sr.cold_user_split),
    ],
)
def test_evaluate_equals_the_api(command, option, split):
    printed = command(
        f"evaluate ratings.csv --model bias-baseline --param damping=9 --format csv {option}"
    )
    train, test = split(sr.read_ratings("ratings.csv"))
    expected = sr.evaluate(sr.BiasBaseline(damping=9).fit(train), test)
    pd.testing.assert_frame_equal(table(printed), expected)
    assert "took the columns" in printed.err


def test_evaluate_takes_a_test_file_and_scores_lists(command):
    printed = command(
        "evaluate ratings.csv --test visitor.csv --model constant --top-n 5 -q --format json"
    )
    records = json.loads(printed.out)
    assert (records[0]["count"], records[1]["ndcg@5"], printed.err) == (3, None, "")
    assert 0 < records[0]["coverage@5"] < 1


def test_predict_keeps_every_row_in_order(command):
    printed = command("predict baseline --jobs 1 pairs.csv")
    expected = sr.load("baseline").predict([1, "new", 1], [3, 4, 3])
    np.testing.assert_allclose(table(printed)["prediction"], expected)
    assert "does not know 1 of the 3 user ids" in printed.err
    assert table(command("predict baseline --user 1 2 --item 3 4"))["item"].tolist() == [3, 4, 3, 4]


def test_recommend_serves_new_users_and_filters(command):
    best = table(
        command("recommend baseline --ratings visitor.csv --candidates 1 3 4 5 --exclude 4")
    )
    assert (set(best["user"]), set(best["item"])) == ({"v"}, {3, 5})
    assert len(table(command("recommend baseline -n 1"))) == len(sr.load("baseline").recommend(n=1))
    assert len(table(command("recommend baseline --similar-to 1 2 -n 3"))) == 6


def test_odd_ids_survive_every_format(command):
    def items(style):
        return command(f"recommend odd --user x --format {style}")

    assert {record["item"] for record in json.loads(items("json").out)} == set(ODD_IDS)
    assert set(table(items("raw-csv"), dtype=str)["item"]) == set(ODD_IDS)
    assert set(table(items("csv"), dtype=str)["item"]) == {"'=1+1", "'@a", "'-2+3", *ODD_IDS[3:]}
    assert "[red]x[/b]" in items("table").out


def test_an_empty_result_is_still_csv_or_json(command):
    assert table(command("recommend baseline --candidates none")).shape == (0, 5)
    assert json.loads(command("recommend baseline --candidates none --format json").out) == []


def test_columns_can_be_named(command):
    line = "fit named.csv -o named --model constant"
    assert "--user-column" in command(line, 1).err
    command(f"{line} --user-column who --item-column 1 --rating-column liking")
    assert sr.load("named").predict(1, 1) == 3


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("", 2, "required"),
        ("fit ratings.csv", 2, "--output"),
        ("predict baseline --user 1", 2, "both --user and --item"),
        ("fit absent.csv -o model --model constant", 1, "absent.csv"),
        ("fit bad.csv -o model --model constant", 1, "line 3"),
        ("fit ratings.csv -o absent/model", 1, "cannot save"),
        ("fit ratings.csv -o ./ratings.csv", 1, "overwrite an input"),
        ("fit ratings.csv -o model --model guess", 1, "BiasBaseline"),
        ("fit ratings.csv -o model --model constant --effort fast", 1, "effort"),
        ("fit ratings.csv -o model --model bias-baseline --param damping=x", 1, "damping must"),
        ("predict ratings.csv pairs.csv", 1, "not a stagerec model"),
        ("recommend baseline -n 0", 1, "at least 1"),
        ("explain baseline pairs.csv", 1, "needs a blend"),
    ],
)
def test_an_error_is_one_line(command, line, code, message):
    printed = command(f"{line} -q" if line else line, code)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert printed.err.startswith("stagerec: error: ")
    assert message in printed.err


def test_ctrl_c_ends_quietly(command, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(sr.Constant, "learn", interrupt)
    assert command("fit ratings.csv -o m --model constant -q", 130).err == "stagerec: interrupted\n"


def test_a_closed_pipe_ends_quietly(folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*PROGRAM, "recommend", folder / "baseline"], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_blend_is_fitted_served_and_explained(command):
    command("fit ratings.csv -o blend --item-features items.csv --effort fast --seed 3")
    assert sr.load("blend").get_params().items() >= {"effort": "fast", "random_state": 3}.items()
    interval = table(command("predict blend pairs.csv --interval 0.8"))
    assert interval["prediction"].between(interval["low"], interval["high"]).all()
    parts = table(command("explain blend --user 1 --item 3"))
    assert parts["contribution"].sum() == pytest.approx(interval["prediction"][0], abs=1e-4)
    assert command("explain blend").out.strip() == sr.load("blend").describe().strip()
    assert table(command("recommend blend --user 1 --candidates 84"))["item"].tolist() == [84]


def test_the_demo_says_that_its_ratings_are_generated(command):
    printed = command("demo").out
    assert printed.startswith("These ratings are generated")
    assert "StagewiseBlend" in printed
    assert "BayesianMF" in printed
    assert "StagewiseRanker" in printed


def test_a_log_without_ratings_gets_the_ranker(command, folder):
    events = sr.datasets.make_interactions(150, 80, 2000, kinds=True).to_frame()
    events.to_csv(folder / "log.csv", index=False)
    events[["user", "item"]].to_csv(folder / "picks.csv", index=False)
    assert "so the model is StagewiseRanker" in command("fit log.csv -o log --effort fast").err
    assert len(table(command("recommend log --user 3 new -n 4"))) == 8
    assert "predicts the next pick" in command("explain log").out
    command("fit log.csv -o log --effort fast --kind buy")
    assert sr.load(folder / "log").kind == "buy"
    for name in "log.csv", "picks.csv":
        scores = table(command(f"evaluate {name} --effort fast --format csv"), index_col="model")
        assert scores["recall@10"]["StagewiseRanker"] > scores["recall@10"]["Popularity"] > 0.1
    assert "StagewiseRanker" in command("fit picks.csv -o log --model BayesianMF", 1).err
    assert "recall@5" in command("evaluate ratings.csv --model ease --top-n 5").out


@pytest.fixture(scope="module")
def shop(folder):
    events = sr.datasets.make_ratings(120, 80, 3000).to_frame().drop(columns="rating")
    sr.StagewiseRanker(effort="fast", random_state=0).fit(events).save(folder / "shop")
    rows = [f"{k},Film {k},{'ab'[k % 2]},{50 if k == 79 else ''}" for k in range(80)]
    (folder / "titles.csv").write_text("\n".join(["movieId,Title,kind,boost", *rows]))
    (folder / "views.csv").write_text("user,item\nv,1\nv,2\n")


@pytest.mark.usefixtures("shop")
def test_lists_show_titles_and_reasons_and_obey_controls(command):
    line = "recommend shop --events views.csv --titles titles.csv"
    found = table(command(f"{line} --reasons 2"))
    assert found["Title"].tolist() == [f"Film {k}" for k in found["item"]]
    assert set("; ".join(found["because"].dropna()).split("; ")) <= {
        "Film 1",
        "Film 2",
        "popular now",
    }
    capped = table(
        command(f"{line} --show kind --categories kind --max-per-category 2 --boosts boost")
    )
    assert (sorted(capped["kind"]), 79 in capped["item"].tolist()) == (list("aabb"), True)
    similar = table(command("recommend shop --similar-to 3 --exclude 4 -n 99 --titles titles.csv"))
    assert list(similar)[:4] == ["item", "Title", "similar_item", "similar_Title"]
    assert len(similar) == 78
    assert "StagewiseRanker of" in command("explain shop").out
    assert "predicts no ratings" in command("predict shop pairs.csv", 1).err


@pytest.mark.usefixtures("shop")
def test_a_visitor_needs_no_file_and_explanations_have_titles(command):
    found = table(command("recommend shop --visitor 1 2"))
    expected = table(command("recommend shop --events views.csv"))
    pd.testing.assert_frame_equal(found, expected.assign(user="visitor"))
    pair = f"--user v --item {found['item'][0]} --events views.csv"
    because = table(command(f"explain shop {pair} --titles titles.csv"))["because"]
    assert because[0] in ("Film 1", "Film 2")


@pytest.mark.parametrize("text", ["3\n4\n", "item\r\n3\r\n\r\n4", "3, 4", "sku,left\n3,0\n4,0\n"])
def test_a_file_stands_for_its_ids(command, folder, text):
    (folder / "stock.txt").write_text(text)
    found = table(command("recommend baseline --user x --candidates 3 4 5 --exclude stock.txt"))
    assert found["item"].tolist() == [5]


def test_a_missing_or_foreign_file_of_ids_is_an_error(command, folder):
    assert "absent.txt" in command("recommend baseline --exclude absent.txt", 1).err
    (folder / "foreign.txt").write_text("apple\npear\n")
    assert "knows none" in command("recommend baseline --exclude foreign.txt", 1).err


def test_a_dash_is_standard_input(command, folder, monkeypatch):
    def piped(line, text, code=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return command(line, code)

    assert (
        piped("predict baseline -", (folder / "pairs.csv").read_text()).out
        == command("predict baseline pairs.csv").out
    )
    assert table(piped("recommend baseline --user x --candidates -", "7\n"))["item"].tolist() == [7]
    assert "standard input, line 3" in piped("fit - -o m", (folder / "bad.csv").read_text(), 1).err


def test_a_model_is_updated_exported_and_described(command):
    command("update baseline visitor.csv --forget-users 1 2 --forget-items 5 -o newer")
    command("update newer pairs.csv")
    schema = sr.load("newer").state_.schema
    assert (schema.users.lookup(["v", "new", 2]) >= 0).tolist() == [True, True, False]
    assert schema.items.lookup([5]) == -1
    command("export newer -o serving")
    assert json.loads(command("info serving --format json").out)[0]["events"] == "0"
    assert "BiasBaseline" in command("info newer").out
    assert len(table(command("recommend serving --events visitor.csv"))) == 10
    for line in ("recommend serving", "recommend serving --user 3", "predict serving pairs.csv"):
        assert "holds no users" in command(line, 1).err
    assert "cannot be updated" in command("update serving visitor.csv", 1).err
    assert "overwrite an input" in command("export newer -o newer", 1).err


def test_every_blend_is_explained(command):
    sr.ConstantBlend([sr.UserAverage(), sr.ItemAverage()], lists=False).fit(
        sr.read_ratings("ratings.csv")
    ).save("const")
    assert len(table(command("explain const --user 1 --item 3"))) == 3
