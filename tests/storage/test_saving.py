import os

import pytest

import stagerec as sr


@pytest.fixture
def model():
    return sr.Constant().fit(sr.Ratings([1], [2], [3]))


def test_the_home_folder_is_expanded(model, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    model.save("~/model")
    assert (tmp_path / "model").exists()
    assert sr.load("~/model").predict(1, 2) == 3


def test_a_read_only_file_is_left_alone(model, tmp_path):
    path = tmp_path / "model"
    path.write_text("precious")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        model.save(path)
    assert path.read_text() == "precious"


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs the superuser")
def test_a_file_keeps_its_owner(model, tmp_path):
    path = tmp_path / "model"
    path.touch(0o640)
    os.chown(path, 1234, 5678)
    model.save(path)
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (
        1234,
        5678,
        0o640,
    )
