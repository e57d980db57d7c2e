"""Files as people publish them, each with its right outcome."""

import json
import re
from pathlib import Path

import pytest

import stagerec as sr

INPUTS = Path(__file__).parent / "layouts"
EXPECTED = json.loads((INPUTS / "expected.json").read_text("utf-8"))
# Of the files that may be read or refused, those in which two readings compete.
REFUSED = {
    *("average-beside-rating.csv", "beer-reviews.csv", "features-surrogate-id.csv"),
    *("feedback-column.dat", "time-is-context.csv", "two-item-ids.csv"),
}


def check(result, expected):
    frame = result.to_frame() if isinstance(result, sr.Ratings) else result
    found = {
        "rows": sorted(frame.iloc[:, :3].to_numpy(object).tolist(), key=str),
        "n_rows": len(frame),
        "ids": frame.index.tolist(),
        "columns": list(frame),
        "timestamps": "timestamp" in frame,
        "cells": [[row, name, frame.loc[row, name]] for row, name, _ in expected.get("cells", [])],
    }
    assert found.keys() & expected.keys()
    for key in found.keys() & expected.keys():
        assert found[key] == (sorted(expected[key], key=str) if key == "rows" else expected[key])


@pytest.mark.parametrize("name", EXPECTED)
def test_sample_files(name):
    expected = EXPECTED[name]

    def read(options):
        return getattr(sr, expected["call"])(INPUTS / name, **options)

    refusal = expected["or_refusal_naming"] if name in REFUSED else expected.get("refusal_naming")
    if refusal is None:
        check(read(expected.get("options", {})), expected)
        return
    with pytest.raises(ValueError, match=f"{name}.*{re.escape(refusal)}"):
        read(expected.get("options", {}))
    if "then" in expected:
        check(read(expected["then"]["options"]), expected["then"])
