import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import stagerec as sr
from stagerec.core.event_log import EventLog
from stagerec.core.rows import Rows
from stagerec.features.coding import encode_training

SHAPE = (3, 3)
COLUMNS = ["user", "item", "times", "values", "quantities", "kinds"]
events = st.lists(
    st.tuples(
        st.integers(0, 2),
        st.integers(0, 2),
        st.sampled_from([1.0, 2.0, 3.0]),
        st.sampled_from([np.nan, -1.0, 1.0]),
        st.sampled_from([-1.0, 1.0, 5.0]),
        st.integers(1, 2),
    ),
    max_size=12,
)
quick = settings(max_examples=60, deadline=None, derandomize=True)


def log_of(rows):
    table = pd.DataFrame(rows, columns=COLUMNS)
    types = ["int32", "int32", "float64", "float32", "float32", "int32"]
    columns = {name: table[name].to_numpy(kind) for name, kind in zip(COLUMNS, types, strict=True)}
    return EventLog.from_events(columns.pop("user"), columns.pop("item"), SHAPE, **columns)


def listed(log):
    columns = log.owners(), log.indices, *(log.filled(name) for name in COLUMNS[2:])
    return repr([tuple(map(float, row)) for row in zip(*columns, strict=True)])


def cells(rows):
    return dict(zip(zip(rows.owners(), rows.indices, strict=True), rows.values, strict=True))


@quick
@given(events, st.randoms())
def test_repeats_are_kept_and_row_order_leaves_no_trace(rows, random):
    log = log_of(rows)
    assert len(log.indices) == len(rows)
    assert listed(log) == listed(log_of(random.sample(rows, len(rows))))


@quick
@given(events)
def test_the_views_hold_the_latest_rating_and_the_total_of_picks(rows):
    ratings, picks = {}, {}
    for user, item, time, rating, quantity, _ in rows:
        if not np.isnan(rating):
            ratings[user, item] = max(ratings.get((user, item), (0, 0)), (time, rating))
        if quantity > 0:
            picks[user, item] = picks.get((user, item), 0) + quantity
    log = log_of(rows)
    assert cells(log.ratings) == {pair: rating for pair, (_, rating) in ratings.items()}
    assert cells(log.picks) == picks


@quick
@given(events, events)
def test_an_update_equals_the_plain_rule_and_repeating_it_changes_nothing(old, new):
    keys = {(user, item, time, kind) for user, item, time, _, _, kind in new}
    rated = {(row[0], row[1]) for row in new if not np.isnan(row[3])}
    kept = [
        (user, item, time, rating, quantity, kind)
        for user, item, time, rating, quantity, kind in old
        if (user, item, time, kind) not in keys and (np.isnan(rating) or (user, item) not in rated)
    ]
    updated = log_of(old).updated(log_of(new))
    assert listed(updated) == listed(log_of(kept + new))
    assert not updated.updated(log_of(new)).differs_from(updated).any()
    assert updated.differs_from(log_of(old)).any() == (listed(updated) != listed(log_of(old)))


@pytest.mark.parametrize("rated", [0, 1])
def test_holding_out_a_rating_hides_every_event_of_its_pair(rated):
    log = log_of(
        [(0, 0, 1, 1, 1, 1), (0, 0, 2, np.nan, 1, 1), (0, 1, 1, 1, 1, 1), (0, 1, 2, -1, 1, 1)]
    )
    assert log.without_ratings(np.arange(2) == rated).indices.tolist() == [1 - rated] * 2


@pytest.mark.parametrize("rows", [[], [0], [29, 3, 4]])
def test_splicing_a_few_rows_equals_placing_them(rows):
    rng = np.random.default_rng(0)
    dense, fresh = (
        rng.integers(3, size=shape) * rng.integers(2, size=(shape[0], 1))
        for shape in ((30, 8), (len(rows), 8))
    )
    old, new = (Rows.from_matrix(sparse.csr_array(x)) for x in (dense, fresh))
    spliced = old.spliced(np.array(rows, int), replace(new, weights=new.values + 1))
    spliced.check()
    weights = (dense > 0).astype(int)
    dense[rows], weights[rows] = fresh, (fresh + 1) * (fresh > 0)
    assert np.array_equal(spliced.matrix().toarray(), dense)
    assert np.array_equal(spliced.matrix(spliced.weights).toarray(), weights)


def test_coding_a_log_and_finding_its_picks_takes_little_scratch():
    events = sr.datasets.make_interactions(2000, 1000, 200_000, repeats=0.02)
    tracemalloc.start()
    picks = encode_training(events)[1].log.picks
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert picks.values.sum() == len(events)
    assert peak < 42 * len(events)  # the log and its picks keep 16 bytes an event each
