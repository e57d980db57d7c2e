import contextlib
import json
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from archives import answers, pack, unpack
from custom_members import ShiftedItemMean
from hypothesis import given, settings
from hypothesis import strategies as st

import stagerec as sr
from stagerec.core import registry
from stagerec.core.records import Record, stored_fields
from stagerec.storage.container import DTYPES
from stagerec.storage.files import write_model

EXPORTS = [getattr(sr, name) for name in sr.__all__]
MODELS = [kind for kind in EXPORTS if isinstance(kind, type) and sr.Model in kind.__mro__[1:]]
FUZZ_EXAMPLES = int(os.environ.get("STAGEREC_FUZZ_EXAMPLES", "15"))  # for each model
UNITS = {"SECONDS_PER_YEAR"}
TESTS = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def ratings():
    return sr.datasets.make_ratings(40, 30, 600)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, ratings):
    """A file for every model, each beside its answers."""
    folder = tmp_path_factory.mktemp("models")
    for kind in MODELS:
        model = kind(random_state=0, n_jobs=1).fit(ratings, *sr.datasets.make_features(40, 30))
        model.save(folder / f"{kind.__name__}.stagerec")
        (folder / f"{kind.__name__}.json").write_text(json.dumps(answers(model)))
    return folder


def expected(path):
    return json.loads(path.with_suffix(".json").read_text())


def test_every_model_answers_identically_in_a_new_process_from_a_mapped_file(folder):
    files = sorted(folder.glob("*.stagerec"))
    code = (
        "import json, sys, stagerec, archives\n"
        "print(json.dumps([archives.answers(stagerec.load(p, mmap=True)) for p in sys.argv[1:]]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, *files], cwd=TESTS)
    assert json.loads(printed) == [expected(path) for path in files]


def test_a_mapped_model_copies_no_array_and_survives_a_new_save(tmp_path, ratings):
    sr.PMF(random_state=0).fit(ratings).save(tmp_path / "model")
    model = sr.load(tmp_path / "model", mmap=True)
    factors = model.state_.predictor.items["factors"]
    assert not factors.flags.writeable
    assert not factors.flags.owndata
    before = model.predict(ratings)
    if os.name == "posix":
        sr.Constant().fit(ratings).save(tmp_path / "model")
    np.testing.assert_array_equal(model.predict(ratings), before)


def changed(value):
    if isinstance(value, tuple):
        return tuple(map(changed, value))
    if type(value) is int and value > 4:  # smaller ones number sides and columns
        return value + 1
    return 1.3 * value if type(value) is float else value


@pytest.mark.parametrize("kind", MODELS)
def test_no_constant_in_the_code_changes_what_a_saved_model_answers(folder, kind, monkeypatch):
    path = folder / f"{kind.__name__}.stagerec"
    model = sr.load(path)
    for name, module in list(sys.modules.items()):
        if name.startswith(("stagerec.members", "stagerec.blend", "stagerec.paper")):
            for constant, value in vars(module).items():
                if constant.isupper() and isinstance(value, int | float | tuple) and value:
                    monkeypatch.setattr(
                        module, constant, changed(value) if constant not in UNITS else value
                    )
    found, before = answers(model), expected(path)
    for name in ("predictions", "timed", "items", "similar"):
        assert found[name] == before[name]
    assert found["scores"] == pytest.approx(before["scores"], rel=1e-4)
    # A solver's tolerance may move a newcomer a little.
    assert found["visitor"] == pytest.approx(before["visitor"], abs=0.01)


def test_the_names_in_a_file_do_not_follow_the_code(tmp_path, ratings):
    def saved_as(kind):
        return registry.name_of(kind), list(stored_fields(kind))

    class Before(Record, saved_as="thing"):
        size: int = sr.stored("n")

    class After(Record, saved_as="thing"):
        length: int = sr.stored("n")

    assert saved_as(Before) == saved_as(After) == ("custom:thing", ["n"])
    renamed = type("Renamed", (sr.PMF,), {})
    predictions = [kind(random_state=0).fit(ratings).predict(ratings) for kind in (sr.PMF, renamed)]
    np.testing.assert_array_equal(*predictions)


@pytest.mark.parametrize("kind", MODELS)
def test_a_loaded_model_saves_to_the_same_bytes(folder, tmp_path, kind):
    original = folder / f"{kind.__name__}.stagerec"
    model = sr.load(original)
    answers(model)
    model.save(tmp_path / "again")
    assert type(model) is kind
    assert (tmp_path / "again").read_bytes() == original.read_bytes()


def test_ids_come_back_as_given(tmp_path):
    ids = ["007", 7, "é", "=1+1", 10**30, 2.5, "NA"]
    model = sr.BiasBaseline().fit(sr.Ratings(ids, ids, range(7)))
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(sr.load(tmp_path / "model").recommend(), model.recommend())


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_generator_is_saved_as_a_seed(tmp_path, ratings, make):
    model = sr.BiasBaseline(random_state=make(0)).fit(ratings)
    model.save(tmp_path / "model")
    loaded = sr.load(tmp_path / "model")
    assert isinstance(loaded.random_state, int)
    np.testing.assert_array_equal(loaded.predict(ratings), model.predict(ratings))


def test_a_custom_member_is_saved_with_its_parameters(tmp_path, ratings):
    model = sr.StagewiseBlend([ShiftedItemMean(2.0), sr.Constant()]).fit(ratings)
    model.save(tmp_path / "model")
    loaded = sr.load(tmp_path / "model")
    assert loaded.members_[0].damping == 2
    assert answers(loaded) == answers(model)


def test_only_fitted_models_are_saved_and_only_models_loaded(tmp_path, ratings):
    path = tmp_path / "model"
    with pytest.raises(ValueError, match="not fitted"):
        sr.BiasBaseline().save(path)
    write_model(sr.Constant(), sr.Constant().fit(ratings).state_.schema, path)
    with pytest.raises(ValueError, match="not a model"):
        sr.load(path)
    path.write_bytes(pickle.dumps(sr.BiasBaseline().fit(ratings)))
    with pytest.raises(ValueError, match="not a stagerec model file"):
        sr.load(path)


def places(node):
    """Every (container, key) in a JSON value."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def forge(content, random):
    """Change one thing in a file, mostly in a way that leaves it well formed."""
    header, body = unpack(content)
    body, layout = bytearray(body), random.choice(header["arrays"])
    number = random.choice([-(2**31), -1000, -1, 0, 1, 2, 17, 1000])
    size = np.dtype(layout["dtype"]).itemsize
    match random.randrange(6):
        case 0:  # overwrite one cell of an array
            start = 0
            for earlier in header["arrays"]:
                length = int(np.prod(earlier["shape"]))
                if earlier is layout:
                    break
                start += -(-length * np.dtype(earlier["dtype"]).itemsize // 64) * 64
            wild = [np.nan, np.inf, 1e30] if "float" in layout["dtype"] else [2**31 - 1, 10**6]
            cell = np.array(random.choice([number, *wild])).astype(layout["dtype"])
            if length:
                start += random.randrange(length) * size
                body[start : start + size] = cell.tobytes()
        case 1:
            layout["dtype"] = random.choice(
                [t for t in sorted(DTYPES) if np.dtype(t).itemsize == size]
            )
        case 2:
            layout["shape"] = random.choice([layout["shape"][::-1], [*layout["shape"], 1]])
        case 3:  # put another array, perhaps a narrower or an empty one, in the place of one
            shape = [random.choice([side, side // 2, 0]) for side in layout["shape"]]
            body += bytes(-len(body) % 64 + int(np.prod(shape)) * size)
            header["arrays"].append(layout | {"shape": shape})
            old = next(k for k, other in enumerate(header["arrays"]) if other is layout)
            for node, key in places(header["records"]):
                if key == "array" and node[key] == old:
                    node[key] = random.choice(
                        [len(header["arrays"]) - 1, random.randrange(old + 1)]
                    )
        case 4:
            numbers = [(n, key) for n, key in places(header) if isinstance(n[key], int | float)]
            node, key = random.choice(numbers)
            node[key] = random.choice([number, node[key] + 1, node[key] - 1])
        case 5:
            node, key = random.choice(list(places(header)))
            node[key] = random.choice([None, "x", [], {}, 0.5, {"record": 0}, {"array": 0}, "rows"])
    return pack(header, bytes(body))


@pytest.mark.parametrize("kind", MODELS)
@settings(max_examples=FUZZ_EXAMPLES, deadline=None, derandomize=True, database=None)
@given(random=st.randoms(use_true_random=True))
def test_a_forged_file_with_a_fresh_checksum_never_crashes(folder, kind, random):
    path = folder / "forged"
    with warnings.catch_warnings(action="ignore"):
        path.write_bytes(forge((folder / f"{kind.__name__}.stagerec").read_bytes(), random))
        try:
            model = sr.load(path)
        except ValueError:
            return
        newcomers = sr.Ratings(["new", "new", 1], [0, "new", 29], [5, 1, 3], [1.6e9] * 3)
        for use in (
            lambda: model.predict(*np.indices((41, 31)).reshape(2, -1), 1.6e9),
            lambda: model.recommend(order="rating"),
            lambda: model.recommend(order="picks"),
            lambda: model.similar_items(0),
            lambda: model.fold_in(newcomers).recommend("new"),
            lambda: model.for_visitors(newcomers).recommend("new"),
        ):
            with contextlib.suppress(Exception):
                use()
