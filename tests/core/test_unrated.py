import numpy as np
import pandas as pd
import pytest

import stagerec as sr
from stagerec.core.checks import NoRatingsError

STARS = {1: 6, 2: 11, 3: 27, 4: 34, 5: 22}
PLAYS = dict(
    zip([1, 2, 3, 4, 5, 6, 7, 9, 12, 20, 31, 80], [60, 20, 9, 5, 3, *[1] * 7], strict=True)
)


def frame(tally):
    values = np.repeat(list(tally), list(tally.values()))
    return pd.DataFrame({"user": np.arange(len(values)), "item": 1, "rating": values})


@pytest.mark.parametrize(
    "codes", [{0: 60}, {-1: 2}, {9: 5}, {99: 300}, {999: 1}, {-9: 3}, {50: 20}, {98: 4, 99: 7}]
)
def test_codes_are_refused_until_named(codes):
    table = frame(STARS | codes)
    for kind in (sr.Ratings, sr.Interactions):
        with pytest.raises(ValueError, match=f"unrated={max(codes)} .* scale="):
            kind.from_frame(table)
        assert len(kind.from_frame(table, scale=(-10, 1000))) == len(table)
    assert len(sr.Ratings.from_frame(table, unrated=list(codes))) == 100
    events = sr.Interactions.from_frame(table, unrated=list(codes))
    assert np.isnan(events.ratings).sum() == sum(codes.values())


@pytest.mark.parametrize(
    "tally",
    [
        STARS | {0: 8},
        STARS | {100: 1},
        {0: 90, 1: 10},
        {-1: 30, 0: 50, 1: 20},
        {0: 60, 1: 25, 2: 10, 3: 4, 4: 1},
        {1: 5, 4: 20, 5: 90},
        {1: 50, 2: 20, 10: 9},
        {20: 1, 30: 1, 99: 1},
        dict.fromkeys(range(101), 1),
        dict.fromkeys(range(-5, 6), 5),
    ],
)
def test_ordinary_scales_need_no_option(tally):
    assert len(sr.Ratings.from_frame(frame(tally))) == sum(tally.values())


def test_counts_are_sent_to_interactions():
    with pytest.raises(NoRatingsError, match=r"look like counts.*read_interactions"):
        sr.Ratings.from_frame(frame(PLAYS))
    events = sr.Interactions.from_frame(frame(PLAYS))
    assert (events.ratings, events.counts.max()) == (None, 80)


def test_unrated_rows_go_before_anything_else_is_asked_of_them():
    given = {"users": [1, 1, 2], "items": [5, 5, 5], "timestamps": [1, None, 3]}
    assert sr.Ratings(**given, values=[4, 0, 2], unrated=0).values.tolist() == [4, 2]
    assert sr.Ratings(**given, values=[4, "", 2], unrated=np.nan).values.tolist() == [4, 2]
    with pytest.raises(ValueError, match="row 2: the rating 'good'"):
        sr.Ratings(**given, values=[4, None, "good"], unrated=np.nan)
