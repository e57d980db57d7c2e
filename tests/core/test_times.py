from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stagerec.core.times import as_timestamps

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
    "value", [None, np.inf, 1e30, pd.NaT, "", "now", "10:30", "May", "2024-02-30", "01/31/2024"]
)
def test_other_values_are_refused(value):
    with pytest.raises(ValueError, match="row 1: the timestamp"):
        as_timestamps(["31/01/2024", value])
