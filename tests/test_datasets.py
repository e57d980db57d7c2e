import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pooch
import pytest

import stagerec as sr
from stagerec.datasets import behaviour, movielens

ARCHIVES = {
    "ml-100k": {
        "ml-100k/u.data": "1\t5\t4\t900000000\n",
        "ml-100k/u.item": "5|Café (1990)|01-Jan-1990||" + "|0" * 19,
        "ml-100k/u.user": "1|30|F|cook|12345\n",
    },
    "ml-1m": {
        "ml-1m/ratings.dat": "1::5::4::900000000\n",
        "ml-1m/movies.dat": "5::Café (1990)::Drama|War\n",
        "ml-1m/users.dat": "1::F::30::2::12345\n",
    },
    "ml-10m": {
        "ml-10M100K/ratings.dat": "1::5::4::900000000\n",
        "ml-10M100K/movies.dat": "5::Café (1990)::Drama|War\n",
    },
    "ml-32m": {
        "ml-32m/ratings.csv": "userId,movieId,rating,timestamp\n1,5,4.0,900000000\n",
        "ml-32m/movies.csv": "movieId,title,genres\n5,Café (1990),Drama|War\n",
    },
}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A local server of invented archives, in place of GroupLens."""
    for name, members in ARCHIVES.items():
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w") as archive:
            for member, text in members.items():
                archive.writestr(member, text.encode("latin-1" if len(members) == 3 else "utf-8"))
        monkeypatch.setitem(movielens.HASHES, name, pooch.file_hash(archive.filename))
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as http:
        monkeypatch.setattr(movielens, "BASE_URL", f"http://127.0.0.1:{http.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield tmp_path
        http.shutdown()


@pytest.mark.parametrize("name", ARCHIVES)
def test_movielens_is_downloaded_once(server, name):
    sr.datasets.load_movielens(name, cache=server / "cache")
    (server / f"{name}.zip").unlink()
    ratings, users, items = sr.datasets.load_movielens(name, cache=server / "cache")
    assert ratings.to_frame().to_numpy().tolist() == [[1, 5, 4, 9e8]]
    assert items.loc[5, ["title", "year"]].tolist() == ["Café (1990)", 1990]
    if name in ("ml-100k", "ml-1m"):
        assert users.loc[1, ["age", "gender"]].tolist() == [30, "F"]
    else:
        assert users is None


def test_an_altered_archive_is_refused(server):
    (server / "ml-1m.zip").write_bytes(b"altered")
    with pytest.raises(ValueError, match="hash"):
        sr.datasets.load_movielens("ml-1m", cache=server / "cache")


@pytest.mark.parametrize("size", [(1, 1, 1), (7, 5, 35), (900, 40, 50), (100, 80, 3000)])
def test_generated_ratings_have_the_exact_size_in_any_blocks(size, monkeypatch):
    monkeypatch.setattr(behaviour, "_BLOCK", 16)
    ratings = sr.datasets.make_ratings(*size, scale=(0.5, 5), step=0.5)
    assert (len(ratings), ratings.n_duplicates) == (size[2], 0)
    assert set(ratings.values) <= set(np.arange(1, 11) / 2)


def test_generated_ratings_repeat_and_have_a_long_tail():
    ratings, untimed = sr.datasets.make_ratings(), sr.datasets.make_ratings(timestamps=False)
    assert ratings.to_frame().drop(columns="timestamp").equals(untimed.to_frame())
    counts = np.bincount(ratings.item_codes)
    assert counts.max() > 5 * np.median(counts)


def test_generated_features_describe_the_generated_ratings():
    frame = sr.datasets.make_ratings().to_frame()
    users, items = sr.datasets.make_features()
    assert users["age"].corr(frame.groupby("user")["rating"].mean()) > 0.5
    assert items["year"].corr(frame.groupby("item")["rating"].mean()) < -0.5


@pytest.mark.parametrize("step", [0, -1, np.nan, np.inf])
def test_a_step_must_be_positive_and_finite(step):
    with pytest.raises(ValueError, match="step must be positive"):
        sr.datasets.make_ratings(step=step)


def test_a_large_catalogue_has_a_long_tail_and_niches_to_learn(monkeypatch):
    monkeypatch.setattr("stagerec.datasets.behaviour._BLOCK", 20_000)
    events = sr.datasets.make_interactions(3000, 5000, 90_000)
    assert 85_000 < len(events) <= 90_000
    assert not events.to_frame().duplicated(["user", "item"]).any()
    counts = np.sort(np.bincount(events.item_codes))
    assert counts[-500:].sum() > 0.4 * len(events)
    train, test = sr.per_user_split(events)
    popular, similar = (
        sr.top_n_metrics(model.fit(train), test)["recall"]
        for model in (sr.Popularity(), sr.ImplicitALS(random_state=0))
    )
    assert similar > 3 * popular


def test_users_may_rate_nearly_all_of_a_large_catalogue(monkeypatch):
    monkeypatch.setattr(behaviour, "_BLOCK", 10_000)
    ratings = sr.datasets.make_ratings(3, 50_000, 149_990)
    assert (len(ratings), ratings.n_duplicates) == (149_990, 0)
