"""What a time with no zone means."""

import time
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pyrec import Recommender
from pyrec.core.arguments import as_time, as_times
from pyrec.evaluate.study import _plain
from pyrec.run import main
from pyrec.tables import read_log

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

MAY = datetime(2024, 5, 1, tzinfo=UTC).timestamp()
NINE = datetime(2024, 5, 1, 9)  # the same moment, in Tokyo


@pytest.fixture
def live_in():
    with pytest.MonkeyPatch.context() as patch:

        def live_in(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        yield live_in
    time.tzset()


@pytest.mark.parametrize("moment", [NINE, pd.Timestamp(NINE), np.datetime64(NINE)])
def test_an_object_is_local_by_every_route(live_in, moment):
    live_in("JST-9")
    column = pd.Series([moment, None], dtype="datetime64[us]")
    for times in ([moment, None], column, column.to_numpy(), pd.DatetimeIndex(column), pa.array(column)):
        np.testing.assert_array_equal(as_times(times), [MAY, np.nan])
    assert as_time(moment) == _plain({"time": moment})["time"].timestamp() == MAY


def test_a_zone_is_kept_and_text_is_in_utc(live_in):
    live_in("JST-9")
    column = pd.Series([datetime.fromtimestamp(MAY, UTC)]).dt.tz_convert("America/Lima")
    for times in (column, pa.array(column), pa.chunked_array([pa.array(column)]), ["2024-05-01"]):
        assert as_times(times).tolist() == [MAY]
    assert as_times([date(2024, 5, 1)]).tolist() == [MAY - 9 * 3600]
    assert as_times([datetime.min, datetime.max]).tolist() == [-62135596800, 1e11 - 1]


def test_the_present_holds_nothing_back(live_in):
    live_in("JST-9")
    for times in ([datetime.now()], [pd.Timestamp.now()], pd.DataFrame({"at": [datetime.now()]})["at"]):
        assert Recommender([[1]], times=times).recommend("ann") == [0]


def test_an_array_follows_summer_time(live_in):
    live_in("CET-1CEST,M3.5.0,M10.5.0/3")
    starts = datetime(2024, 3, 31), datetime(2024, 10, 27)
    moments = [start + timedelta(minutes=minutes) for start in starts for minutes in range(0, 300, 7)]
    assert as_times(np.array(moments, "datetime64[s]")).tolist() == [moment.timestamp() for moment in moments]


def test_numpys_own_present_is_remarked_on(live_in):
    live_in("EST5")
    with pytest.warns(UserWarning, match="taken for local time: 1"):
        as_times([np.datetime64("now")])


def test_text_that_holds_an_item_for_hours_is_remarked_on_until_the_model_has_a_zone():
    def ahead(hours):
        return (datetime.now(UTC) + timedelta(hours=hours, minutes=-1)).strftime("%Y-%m-%d %H:%M")

    rec = Recommender(np.eye(3), times=[ahead(0), ahead(15), f"{ahead(9)}Z"])
    with pytest.warns(UserWarning, match="under 14 hours.*: 1"):
        rec.update_items([1], times=[ahead(9)])
    rec.metadata["pyrec.timezone"] = "Asia/Tokyo"
    rec.update_items([1], times=[ahead(9)])
    rec.add_items([3], [[1, 1, 1]], times=[ahead(9)])
    assert sorted(rec.recommend("ann")) == [0, 1, 3]
    assert as_time("2024-05-01 09:00", "now", rec.metadata) == MAY


@pytest.mark.parametrize(
    ("zone", "header", "cells"),
    [
        ("Asia/Tokyo", "time", ["2024-05-01 09:00", "2024-05-01T01:00Z"]),
        ("JST", "date,time", ["2024-05-01,9", "2024-05-01,10"]),
        ("CET", "date,time", ["2024-05-01,2:00", "2024-05-01,3:00"]),
        ("-05:00", "time", ["2024-04-30 19:00", "2024-04-30 20:00"]),
    ],
)
def test_a_log_takes_a_zone(tmp_path, zone, header, cells):
    (path := tmp_path / "log.csv").write_text(f"user,item,{header}\n" + "".join(f"u,1,{cell}\n" for cell in cells))
    assert read_log(path, [1], timezone=zone).times == [MAY, MAY + 3600]


@pytest.mark.parametrize("zone", ["Mars/Olympus", "IST", "+99", "", "Asia"])
def test_a_wrong_zone_is_refused(zone, capsys):
    with pytest.raises(SystemExit):
        main(["build", "a.csv", "--model", "m", f"--timezone={zone}"])
    assert "--timezone: the" in capsys.readouterr().err
