"""Format 2 is frozen: its files must go on opening, and giving the answers recorded with them."""

from importlib import import_module
from pkgutil import walk_packages

import numpy as np
import pytest
from archives import unpack
from version_2 import FOLDER, answers

import stagerec as sr
from stagerec.core import registry
from stagerec.core.records import Record

NAMES = ["members", "blend", "ranker", "paper", "custom", "migrated"]
NAMES += ["members-serving", "blend-serving"]


@pytest.mark.parametrize("name", NAMES)
def test_a_file_answers_as_it_did(name):
    found = answers(sr.load(FOLDER / f"{name}.stagerec"), has_users="serving" not in name)
    with np.load(FOLDER / f"{name}.npz") as recorded:
        assert found.keys() == recorded.keys()
        for question, values in found.items():
            np.testing.assert_allclose(values, recorded[question], atol=1e-3, err_msg=question)


def subclasses(kind):
    return {found for child in kind.__subclasses__() for found in {child} | subclasses(child)}


def test_the_files_hold_every_kind_of_record():
    for package in ("features", "members", "blend", "paper"):
        path = import_module(f"stagerec.{package}").__path__
        for module in walk_packages(path, f"stagerec.{package}."):
            import_module(module.name)
    own = [kind for kind in subclasses(Record) if kind.__module__.startswith("stagerec.")]
    headers = [unpack((FOLDER / f"{name}.stagerec").read_bytes())[0] for name in NAMES]
    held = {record["type"] for header in headers for record in header["records"]}
    assert set(map(registry.name_of, own)) - held == {None}
