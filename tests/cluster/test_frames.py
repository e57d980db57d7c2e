"""A Dask frame means what the same pandas frame does. These run on Dask's plainest scheduler."""

import subprocess
import sys
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import stagerec as sr
from stagerec.blend.lists import ranker as ranker_module
from stagerec.features.coding import Forms, encode_training

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
from stagerec.cluster import census, listing, probe, training  # noqa: E402

PLAIN = sr.datasets.make_interactions(150, 60, 2000, repeats=0.1, kinds=True).to_frame()
ROWS = np.arange(len(PLAIN))
STARS = 1.0 + (PLAIN["user"] + 3 * PLAIN["item"]) % 5
DAYS = pd.to_datetime(PLAIN["timestamp"], unit="s")
PAIRS = PLAIN[["user", "item"]]
LOGS = {
    "pairs": PAIRS,
    "text ids": PLAIN.assign(user="u" + PLAIN["user"].astype(str), item=PLAIN["item"].map(hex)),
    "spellings of ids": PAIRS.assign(user=PLAIN["user"].astype(str) + np.where(ROWS % 2, ".0", "")),
    "other names": PAIRS.set_axis(["CustomerID", "StockCode"], axis=1).assign(InvoiceDate=DAYS),
    "user in the index": PLAIN.set_index("user"),
    "categories": PLAIN.astype({"user": "category", "item": "category", "event": "category"}),
    "counts and returns": PLAIN.assign(quantity=ROWS % 7 - 1),
    "ratings with gaps": PLAIN.assign(rating=STARS.where(ROWS % 3 > 0), sample_weight=ROWS % 4),
    "one rating": PAIRS.assign(rating=STARS.where(ROWS == 77)),
    "ratings that are counts": PAIRS.assign(rating=(300 / (1 + ROWS % 200)).astype(int)),
    "kinds in two cases": PLAIN.assign(event=PLAIN["event"].where(ROWS > 900, "View")),
    "day first in some rows": PAIRS.assign(date=np.where(ROWS < 900, "01/02/2024", "13/02/2024")),
    "decimal comma in some rows": PAIRS.assign(count=np.where(ROWS < 900, "1,500", "2,5")),
    "a column of lists": PAIRS.assign(tags=[[k] for k in ROWS]),
}


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_USERS", 60)
    monkeypatch.setattr(training, "SHARD_EVENTS", 500)
    monkeypatch.setattr(listing, "SHARD_EVENTS", 700)
    monkeypatch.setattr(probe, "PROBE_ROWS", 300)
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


def lazy(frame, n=4):
    return dd.from_pandas(frame, npartitions=n, sort=False)


def ranker():
    return sr.StagewiseRanker(effort="fast", max_stages=3, random_state=0, n_jobs=1)


def encoded(frame, **options):
    return training.encode_on_cluster(sr.DaskInteractions(frame, **options), None, None, Forms())


def histories(*datasets):
    """Each user's events as bytes, in an order that does not depend on who they are."""
    return sorted(
        b"".join(log.filled(name)[a:b].tobytes() for name in ("indices", *log.ENTRY_FIELDS))
        for log in (data.log for data in datasets)
        for a, b in zip(log.indptr, log.indptr[1:], strict=False)
        if a < b
    )


def by_user(lists):
    return lists.sort_values(["user", "rank"], ignore_index=True)


@pytest.fixture(scope="module")
def model():
    return ranker().fit(LOGS["text ids"])


@pytest.mark.parametrize("name", LOGS)
def test_the_sample_and_the_shards_hold_the_histories_of_the_pandas_frame(name):
    expected, whole = encode_training(sr.Interactions.from_frame(LOGS[name]))
    schema, sample, others = encoded(lazy(LOGS[name]))
    shards = others.total(lambda shard: [shard])
    assert len(schema.users) == 60
    assert len(shards) > 1
    assert histories(sample, *shards) == histories(whole)
    assert schema.items.labels.tolist() == expected.items.labels.tolist()
    assert repr(schema.kinds and schema.kinds.labels) == repr(
        expected.kinds and expected.kinds.labels
    )
    assert (schema.scale and vars(schema.scale)) == (expected.scale and vars(expected.scale))


def test_options_name_columns_and_codes():
    frame = PAIRS.set_axis(["a", "b"], axis=1).assign(c=STARS.where(ROWS % 4 > 0, 99), time="?")
    options = {"user": "a", "item": "b", "rating": "c", "timestamp": False, "unrated": 99}
    _, whole = encode_training(sr.Interactions.from_frame(frame, scale=(0, 5), **options))
    schema, sample, others = encoded(lazy(frame), scale=(0, 5), **options)
    assert histories(sample, *others.total(lambda shard: [shard])) == histories(whole)
    assert (schema.scale.low, schema.scale.declared) == (0, True)


def test_the_scale_of_sampled_ratings_has_the_ends_of_all(monkeypatch):
    monkeypatch.setattr(census, "MEASURED_RATINGS", 200)
    frame = PAIRS.assign(rating=STARS.mask(ROWS == 5, 0.5).mask(ROWS == 1500, 6))
    first, second = (encoded(lazy(f, n))[0].scale for f, n in ((frame, 3), (frame[::-1], 5)))
    assert (first.low, first.high) == (0.5, 6)
    assert first.mean == pytest.approx(STARS.mean(), abs=0.3)
    assert vars(first) == vars(second)


def test_the_sample_is_bounded_in_events_and_leaves_out_huge_histories(monkeypatch):
    monkeypatch.setattr(training, "SAMPLE_EVENTS", 300)
    _, sample, others = encoded(lazy(PLAIN))
    assert 270 < len(sample.log.indices) <= 300
    assert sample.log.counts.max() <= 30
    assert others.total(lambda shard: len(shard.log.indices)) + len(sample.log.indices) == len(ROWS)
    with pytest.raises(ValueError, match="every user has more than 30 events"):
        encoded(lazy(PLAIN.assign(user=ROWS % 2)))


BAD = {
    "missing user": PAIRS.assign(user=PAIRS["user"].where(~np.isin(ROWS, [1200, 1700]))),
    "blank item": PAIRS.assign(item=PAIRS["item"].astype(str).mask(ROWS == 1300, " ")),
    "bad time": PAIRS.assign(timestamp=DAYS.astype(str).mask(ROWS == 1400, "soon")),
    "many bad times": PAIRS.assign(timestamp=DAYS.astype(str).mask(ROWS > 1100, "soon")),
    "ambiguous dates": PAIRS.assign(date="01/02/2024"),
    "infinite rating": PAIRS.assign(rating=STARS.mask(ROWS == 800, np.inf)),
    "code for unrated": PAIRS.assign(rating=STARS.mask(ROWS > 1600, 99)),
    "negative weight": PAIRS.assign(sample_weight=np.where(ROWS == 1000, -1, 1)),
    "no weight": PAIRS.assign(sample_weight=0),
    "only returns": PAIRS.assign(quantity=-1),
    "no item column": PLAIN[["user", "timestamp"]],
    "no rows": PLAIN[:0],
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_log_gets_the_error_of_the_pandas_frame(name):
    errors = []
    for frame in (BAD[name], lazy(BAD[name])):
        with pytest.raises(ValueError, match=r"\w") as caught:
            ranker().fit(frame)
        errors.append(str(caught.value))
    assert errors[0] == errors[1]


def test_a_log_that_fits_in_the_sample_gives_the_exported_local_model(monkeypatch, tmp_path):
    monkeypatch.setattr(training, "SAMPLE_USERS", 1000)
    frame, (users, items) = LOGS["ratings with gaps"], sr.datasets.make_features(150, 70)
    ranker().fit(frame, users, items).export(tmp_path / "local")
    ranker().fit(lazy(frame), users, items).export(tmp_path / "dask")
    local, spread = (
        sr.load(tmp_path / name).for_visitors(frame, users).recommend()
        for name in ("local", "dask")
    )
    assert_frame_equal(spread, local, check_exact=True)


def test_partitions_and_row_order_leave_no_trace(tmp_path):
    frame = LOGS["text ids"].assign(rating=STARS.where(ROWS % 3 > 0))
    features = sr.datasets.make_features(150, 70)[1].rename(index=hex)
    shuffled = lazy(frame.sample(frac=1, random_state=0), 3)
    with_empty = dd.concat([shuffled[shuffled["rating"] > 9], shuffled])
    first, second = (ranker().fit(log, item_features=features) for log in (lazy(frame), with_empty))
    assert_frame_equal(
        first.recommend(lazy(frame)).compute(),
        second.recommend(with_empty).compute(),
        check_exact=True,
    )
    state = first.fitted_state()
    assert (len(state.schema.users), len(state.data.log.indices)) == (0, 0)
    assert len(state.schema.items) == 70
    counts = frame["item"].value_counts()
    assert_array_equal(state.item_counts[state.schema.encode(1, counts.index)], counts)
    first.save(tmp_path / "model")
    assert_frame_equal(sr.load(tmp_path / "model").similar_items("0x5"), first.similar_items("0x5"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n": 3, "include_seen": True, "exclude": ["0x1", "0x2"], "boosts": {"0x9": 5}},
        {"n": 2, "titles": {"0x1": "One"}, "reasons": 1},
        {"candidates": {"u3": ["0x4", "0x30"]}},
    ],
    ids=["plain", "controls", "titles and reasons", "one user's candidates"],
)
def test_lazy_lists_are_those_of_visitors(model, options, tmp_path):
    frame = LOGS["text ids"]
    lists = model.recommend(lazy(frame), **options)
    assert lists.npartitions == 3
    lists.to_parquet(tmp_path, write_index=False)
    found = by_user(pd.read_parquet(tmp_path))
    expected = by_user(model.for_visitors(frame).recommend(**options))
    assert len(expected)
    assert found.iloc[:, :3].to_numpy().tolist() == expected.iloc[:, :3].to_numpy().tolist()
    assert_allclose(found["score"], expected["score"], rtol=1e-4)


def test_a_model_of_ratings_lists_lazily_too():
    frame = PAIRS.assign(rating=STARS).drop_duplicates()
    model = sr.BiasBaseline(lists=False).fit(frame)
    found = model.recommend(lazy(frame), min_rating=3).compute()
    assert_frame_equal(by_user(found), model.for_visitors(frame).recommend(min_rating=3))


def test_binary_ids_are_listed_as_the_text_that_names_them():
    frame = PAIRS.map(lambda k: UUID(int=2**127 + k).bytes)
    model = sr.Popularity().fit(frame)
    found, expected = by_user(model.recommend(lazy(frame)).compute()), model.recommend()
    for side in ("user", "item"):
        assert found[side].tolist() == [str(UUID(bytes=label)) for label in expected[side]]


def test_lists_refuse_bad_options_at_once_and_bad_rows_when_computed(model):
    with pytest.raises(ValueError, match="n must be"):
        model.recommend(lazy(PAIRS), n=0)
    with pytest.raises(ValueError, match=r"row 1[27]00: the user id is missing"):
        model.recommend(lazy(BAD["missing user"])).compute()


@pytest.mark.parametrize(
    "call",
    [
        lambda _, frame: sr.EASE().fit(frame),
        lambda _, frame: sr.StagewiseBlend().fit(frame),
        lambda _, frame: sr.StagewiseBlend().fit(sr.DaskInteractions(frame)),
        lambda _, frame: sr.BiasBaseline().fit(PAIRS.assign(rating=STARS)[:9]).predict(frame),
        lambda _, frame: sr.Interactions.from_frame(frame),
        lambda _, frame: sr.random_split(frame),
        lambda _, frame: sr.compare([sr.EASE()], frame),
        lambda _, frame: ranker().fit(PAIRS, item_features=frame),
        lambda model, frame: model.fold_in(frame),
        lambda model, frame: model.reasons(frame),
        lambda model, frame: model.similar_items(frame),
        lambda model, frame: model.for_visitors(frame),
        lambda model, frame: model.recommend(frame, exclude=frame),
    ],
)
def test_no_other_call_loads_a_dask_frame(model, call):
    unloadable = lazy(PAIRS).map_partitions(lambda _: pytest.fail("loaded"), meta=PAIRS[:0])
    with pytest.raises(ValueError, match=r"recommend\(frame\)|got DaskInteractions"):
        call(model, unloadable)


def test_a_local_fit_does_not_import_dask():
    program = (
        "import sys, stagerec as sr; sr.Popularity().fit(sr.datasets.make_interactions());"
        "sys.exit('dask' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_fit_before_any_client_leaves_dask_s_settings_whole():
    program = (
        "import dask.dataframe as dd, stagerec as sr\n"
        "events = dd.from_pandas(sr.datasets.make_interactions(30, 20, 200).to_frame())\n"
        "sr.StagewiseRanker([sr.Popularity()]).fit(events).recommend(events).compute()\n"
        "import distributed; distributed.Security()"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_a_fold_hides_its_new_items_from_all_shards_and_lists_any_picked_item(monkeypatch):
    asked, collect = [], ranker_module.collect

    def recording(fold, shortlister, repeats, never_picked, rng):
        asked.append((fold, shortlister.members[0].items["count"], never_picked))
        return collect(fold, shortlister, repeats, never_picked, rng)

    monkeypatch.setattr(ranker_module, "collect", recording)
    frame = PAIRS.assign(item=PAIRS["item"].mask(ROWS % 100 == 0, 60 + ROWS // 100))  # rare items
    ranker().fit(lazy(frame), item_features=sr.datasets.make_features(150, 85)[1])
    assert asked
    for fold, counts, never_picked in asked:
        assert fold.hidden_items.any()
        assert not counts[fold.hidden_items].any()
        assert len(counts) - len(never_picked) == frame["item"].nunique()
