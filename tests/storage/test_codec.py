import errno
import os
import tracemalloc
from functools import cached_property

import numpy as np
import pytest
from archives import pack, unpack
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import stagerec as sr
from stagerec.core.records import Record, stored
from stagerec.core.rows import Rows
from stagerec.storage.container import DTYPES
from stagerec.storage.files import read_model, write_model


class Box(Record, saved_as="box"):
    value: object = stored("value", default=None)

    @cached_property
    def derived(self):
        return object()

    def check(self):
        if isinstance(self.value, str) and self.value == "broken":
            raise ValueError("the box is broken")


def write_box(box, path):
    write_model(sr.Constant(), box, path)


def read_box(path):
    return read_model(path)[1]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("archive") / "box"


def round_trip(box, file):
    write_box(box, file)
    return read_box(file)


dtypes = st.sampled_from(sorted(DTYPES))
leaves = st.one_of(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    arrays(dtypes, array_shapes(min_dims=0, min_side=0)),
    arrays(dtypes, 1).map(lambda array: array[0]),
)
values = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(st.sampled_from(["array", "object", "é"]), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(values)
def test_values_come_back_with_their_types(file, value):
    assert repr(round_trip(Box(value=value), file).value) == repr(value)


def test_arrays_of_any_layout_come_back_aligned_and_writable(file):
    table = np.arange(24.0).reshape(4, 6)
    given = [table.T, table[::2, ::-2], table.T[::2], table.astype(">f4"), np.broadcast_to(1, 5)]
    loaded = round_trip(Box(given), file).value
    for array, original in zip(loaded, given, strict=True):
        np.testing.assert_array_equal(array, original)
        assert array.flags.aligned
        assert array.flags.writeable
    assert loaded[0].flags.f_contiguous


def test_shared_things_are_stored_once_and_stay_shared(file):
    table = np.ones(10_000)
    inner = Box(table)
    root = Box([inner, inner, Box(table.view())])
    assert root.derived
    loaded = round_trip(root, file)
    first, second, third = loaded.value
    assert first is second
    assert first.value is third.value
    assert "derived" not in vars(loaded)
    assert file.stat().st_size < 1.1 * table.nbytes


@pytest.mark.parametrize(
    "value", [len, lambda: 0, {1}, np.array(["a"]), np.array([None]), np.ma.ones(2), 1j]
)
def test_an_unstorable_value_is_named(file, value):
    with pytest.raises(ValueError, match=r"cannot save Box\.value"):
        write_box(Box([Box(value)]), file)


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, step, fault):
    def fail(*_):
        raise fault

    write_box(Box(value="old"), tmp_path / "box")
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(fault)):
        write_box(Box(value="new"), tmp_path / "box")
    assert read_box(tmp_path / "box").value == "old"
    assert os.listdir(tmp_path) == ["box"]


def test_running_out_of_room_midway_leaves_the_old_file(tmp_path):
    resource = pytest.importorskip("resource")
    write_box(Box(value="old"), tmp_path / "box")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match="box"):
            write_box(Box(value=np.ones(100_000)), tmp_path / "box")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read_box(tmp_path / "box").value == "old"
    assert os.listdir(tmp_path) == ["box"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real").touch(0o640)
    (tmp_path / "link").symlink_to("real")
    write_box(Box(value=1), tmp_path / "link")
    assert read_box(tmp_path / "real").value == 1
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640
    with pytest.raises(ValueError, match="folder"):
        write_box(Box(), tmp_path)


def test_every_cut_and_every_changed_byte_is_refused(file):
    write_box(Box(np.arange(4)), file)
    good = file.read_bytes()
    cut = [good[:k] for k in range(len(good))]
    changed = [good[:k] + bytes([good[k] ^ 1]) + good[k + 1 :] for k in range(len(good))]
    for damaged in [*cut, *changed, good + b"\0"]:
        file.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"not a stagerec model|truncated or altered|version"):
            read_box(file)


def test_a_newer_file_asks_for_an_upgrade(file):
    write_box(Box(), file)
    file.write_bytes(pack(*unpack(file.read_bytes()), version=3))
    with pytest.raises(ValueError, match=r"version 3.*upgrade"):
        read_box(file)


@pytest.mark.parametrize(
    ("name", "state", "layouts", "message"),
    [
        ("subprocess.Popen", {}, [], "this version of stagerec lacks"),
        ("custom:Mine", {}, [], "'Mine': define or import it"),
        ("Constant", {}, [], "not a Record"),
        ("custom:box", {"value": "broken"}, [], "the box is broken"),
        ("custom:box", {}, [], "has the fields"),
        ("custom:box", {"value": 1, "__class__": 1}, [], "has the fields"),
        ("custom:box", {"value": {"code": "1"}}, [], "no known kind"),
        ("custom:box", {"value": {"record": 0}}, [], "not a valid"),
        ("custom:box", {"value": {"model": ["rows", {}]}}, [], "not a Learner"),
        ("custom:box", {}, [("object", [0])], "impossible"),
        ("custom:box", {}, [("int8", [-1])], "impossible"),
        ("custom:box", {}, [("int8", [10**10, 0])], "impossible"),
        ("custom:box", {}, [("int8", [50] * 6)], "not a valid"),
    ],
)
def test_a_forged_file_is_refused(file, name, state, layouts, message):
    layouts = [{"dtype": dtype, "shape": shape, "order": "C"} for dtype, shape in layouts]
    header = {"records": [{"type": name, "fields": state}], "arrays": layouts}
    file.write_bytes(pack(header, bytes(0)))
    with pytest.raises(ValueError, match=message):
        read_box(file)


def test_many_objects_on_one_array_do_not_multiply_its_memory(file):
    shared = np.zeros(100_000, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32)
    write_box(Box([Rows(*shared, 1) for _ in range(300)]), file)
    tracemalloc.start()
    try:
        read_box(file)
        assert tracemalloc.get_traced_memory()[1] < 10 * file.stat().st_size
    finally:
        tracemalloc.stop()
