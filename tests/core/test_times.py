from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import stagerec as sr
from stagerec.core.parsing.times import as_optional_timestamps, as_timestamps

MOMENT = datetime(2024, 1, 31, tzinfo=UTC)
SECONDS = 1_706_659_200


@pytest.mark.parametrize(
    "value",
    [
        *(SECONDS * 1000**power for power in range(4)),
        str(SECONDS),
        MOMENT,
        date(2024, 1, 31),
        np.datetime64("2024-01-31"),
        pd.Series([MOMENT]).dt.tz_convert("Asia/Tokyo"),
        pl.Series([MOMENT]),
        "2024-01-31T02:00:00+02:00",
        "2024/01/31",
        "31/01/2024",
        "1/31/24 12:00 AM",
        "31.1.2024 00:00",
        "31-Jan-2024",
        "January 31, 2024",
        "Wed Jan 31 01:00:00 +0100 2024",
        "2024/01/31 1:00:00 AM GMT+1",
        "Jan 30, 2024 at 7:00 p.m. UTC-05:00",
        "Wed Jan 31 2024 05:30:00 GMT+0530 (India Standard Time)",
        "20240131T000000Z",
        np.array([20240131], np.uint32),
        20240131000000,
        "Wed, 31 Jan 2024 00:00:00 GMT",
    ],
)
def test_every_form_of_a_moment_agrees(value):
    assert as_timestamps(value).tolist() == [SECONDS]


def test_a_number_does_not_depend_on_its_neighbours():
    assert as_timestamps([5, SECONDS * 1000, "2024-01-31"]).tolist() == [5, SECONDS, SECONDS]


def test_day_order_is_settled_by_other_dates_or_the_option():
    february = SECONDS + 86_400
    assert as_timestamps(["01/02/2024", "31/01/2024"])[0] == february
    assert as_timestamps(["02/01/2024", "01/31/2024"])[0] == february
    assert as_timestamps("01/02/2024", dayfirst=True)[0] == february
    with pytest.raises(ValueError, match="row 1: the date '01/02/2024' is ambiguous"):
        as_timestamps(["01/01/2024", "01/02/2024"])


@pytest.mark.parametrize(
    "value",
    [
        None,
        np.inf,
        1e30,
        pd.NaT,
        "",
        "now",
        "10:30",
        "May",
        "2024-02-30",
        "01/31/2024",
        "2024-01-31 25:00",
        "2024-01-31 10:00 CST",
    ],
)
def test_other_values_are_refused(value):
    with pytest.raises(ValueError, match="row 1: the timestamp"):
        as_timestamps(["31/01/2024", value])


def test_a_time_without_a_zone_does_not_take_its_neighbours():
    times = ["2024-01-31T02:00:00+02:00", "2024-01-31T00:00:00", "2024-01-31 00:00:00.25"]
    assert as_timestamps(times).tolist() == [SECONDS, SECONDS, SECONDS + 0.25]


@pytest.mark.parametrize("layout", ["%m/%d/%Y %I:%M:%S %p", "%d %b %Y, %H:%M:%S", "%d.%m.%Y %X"])
def test_written_times_are_read_back(layout):
    seconds = np.random.default_rng(0).integers(-(10**8), 2 * 10**9, 300)
    assert as_timestamps(pd.to_datetime(seconds, unit="s").strftime(layout)).tolist() == [*seconds]


@pytest.mark.parametrize("text", ["24-01-31", "24/01/31", "24.01.31"])
def test_a_short_year_that_may_come_first_is_refused(text):
    with pytest.raises(ValueError, match=r"ambiguous.*dayfirst="):
        as_timestamps([text])
    assert as_timestamps([text, "24-01-99"])[0] == as_timestamps("2031-01-24")


@pytest.mark.parametrize("kind", [sr.Ratings, sr.Interactions])
def test_frames_take_dayfirst(kind):
    frame = pd.DataFrame({"user": [1], "item": 2, "rating": 3, "date": "01/02/2024"})
    assert kind.from_frame(frame, dayfirst=True).timestamps.tolist() == [SECONDS + 86_400]


@pytest.mark.parametrize("known", ["2024-01-31", "31/01/2024", "20240131", SECONDS])
def test_pairs_may_have_gaps(known):
    times = as_optional_timestamps(["", known, None, "NA"])
    np.testing.assert_array_equal(times, [np.nan, SECONDS, np.nan, np.nan])


def test_positions_that_pass_through_the_size_of_dates_stay_positions():
    assert as_timestamps([20240131, 20240132]).tolist() == [20240131, 20240132]
