"""What the command writes is text to a spreadsheet and to a terminal."""

import csv
import errno
import io
import json
import sys

import pandas as pd
import pytest

from stagerec import cli
from stagerec.cli import output

IDS = ["a\r=1+1", "\x1b]0;title\x07", "\x9b2J", "-5", "-5\n"]
FRAME = pd.DataFrame({"item": IDS, "score": 0.5})


def written(capsys, style):
    output.write(FRAME, style)
    return capsys.readouterr().out


def ids_in_csv(text):
    return [row[0] for row in csv.reader(io.StringIO(text, newline=""))][1:]


def test_ids_stay_in_their_cells(capsys):
    assert ids_in_csv(written(capsys, "raw-csv")) == IDS
    safe = ["a\r=1+1", r"\u001b]0;title\u0007", r"\u009b2J", "-5", "'-5\n"]
    assert ids_in_csv(written(capsys, "csv")) == safe
    assert [row["item"] for row in json.loads(written(capsys, "json"))] == IDS


@pytest.mark.parametrize("style", ["csv", "raw-csv", "json", "table"])
def test_no_control_character_reaches_a_terminal(capsys, monkeypatch, style):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert written(capsys, style).replace("\n", "").isprintable()


def test_nor_does_one_in_a_message(capsys):
    assert cli.main(["evaluate", "\x1b[2J.csv"]) == cli.FAILED
    assert capsys.readouterr().err.strip().isprintable()


def test_a_closed_pipe_on_windows_ends_quietly(capsys, monkeypatch):
    def fail(_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr("stagerec.load", fail)
    monkeypatch.setattr("platform.system", lambda: "Windows")
    monkeypatch.setattr(sys.stdout, "fileno", lambda: 1)
    monkeypatch.setattr("os.dup2", lambda *_: None)
    assert cli.main(["recommend", "model"]) == cli.PIPE_CLOSED
    assert capsys.readouterr().err == ""


def test_a_table_has_text_to_the_left_and_numbers_to_the_right(capsys):
    output.write(pd.DataFrame({"n": [1, 100], "title": ["a", "a long one"], "x": None}), "table")
    lines = capsys.readouterr().out.splitlines()
    assert [line[:14] for line in lines] == ["  n title     ", "  1 a         ", "100 a long one"]
