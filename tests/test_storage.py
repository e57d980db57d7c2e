import contextlib
import json
import os
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import write_model_fixture as fixture
from archives import pack, unpack
from hypothesis import given, settings
from hypothesis import strategies as st

import stagerec as sr
from stagerec.storage.archive import write_archive
from stagerec.storage.graph import DTYPES

EXPORTS = [getattr(sr, name) for name in sr.__all__]
MODELS = [kind for kind in EXPORTS if isinstance(kind, type) and sr.Model in kind.__mro__[1:]]
FUZZ_EXAMPLES = int(os.environ.get("STAGEREC_FUZZ_EXAMPLES", "25"))  # for each model


class Midpoint(sr.Model):
    def _predict(self, pairs):
        return np.full(len(pairs), np.mean(self.data_.scale.bounds), np.float32)


@pytest.fixture(scope="module")
def ratings():
    return sr.datasets.make_ratings(40, 30, 600)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A file for every model, each beside its answers."""
    folder = tmp_path_factory.mktemp("models")
    for kind in MODELS:
        fixture.write(kind(random_state=0, n_jobs=1), folder / f"{kind.__name__}.stagerec")
    return folder


def expected(path):
    return json.loads(path.with_suffix(".json").read_text())


def test_every_model_answers_identically_in_a_new_process(folder):
    files = sorted(folder.glob("*.stagerec"))
    code = (
        "import json, sys, stagerec, write_model_fixture as fixture\n"
        "print(json.dumps([fixture.answers(stagerec.load(path)) for path in sys.argv[1:]]))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code, *files], cwd=fixture.FIXTURES.parent
    )
    assert json.loads(printed) == [expected(path) for path in files]


@pytest.mark.parametrize(
    "path", sorted(fixture.FIXTURES.glob("version-*.stagerec")), ids=lambda path: path.stem
)
def test_files_of_released_versions_still_load(path):
    for name, values in fixture.answers(sr.load(path)).items():
        assert values == pytest.approx(expected(path)[name], abs=2e-3)


@pytest.mark.parametrize("kind", MODELS)
def test_a_loaded_model_saves_to_the_same_bytes(folder, tmp_path, kind):
    original = folder / f"{kind.__name__}.stagerec"
    model = sr.load(original)
    fixture.answers(model)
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


def test_a_custom_member_loads_once_it_is_defined(tmp_path, ratings, monkeypatch):
    Midpoint().fit(ratings).save(tmp_path / "model")
    assert sr.load(tmp_path / "model").predict(0, 0) == pytest.approx(3)
    monkeypatch.delitem(Midpoint.classes, "custom.Midpoint")
    with pytest.raises(ValueError, match="'Midpoint': define or import it"):
        sr.load(tmp_path / "model")


def test_only_fitted_models_are_saved_and_only_models_loaded(tmp_path, ratings):
    path = tmp_path / "model"
    with pytest.raises(ValueError, match="not fitted"):
        sr.BiasBaseline().save(path)
    write_archive(ratings.users, path)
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
            for node, key in places(header["objects"]):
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
            node[key] = random.choice([None, "x", [], {}, 0.5, {"object": 0}, {"array": 0}, "Rows"])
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
