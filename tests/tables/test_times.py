import json
from datetime import UTC, date, datetime

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.core.arguments import as_times
from pyrec.serve.errors import Refusal
from pyrec.serve.http import fields
from pyrec.tables import read_log, read_table
from pyrec.tables.values.times import time_keys


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


TWO_PM = utc(2024, 3, 5, 14)
TEXTS = {
    **dict.fromkeys(
        [
            "Tue, 05 Mar 2024 14:00:00 GMT",
            "Tue, 05 Mar 2024 14:00:00 UT",
            "Tue, 05 Mar 2024 14:00:00 -0000",
            "Tue, 05 Mar 2024 15:00:00 +0100 (CET)",
            "5 Mar 24 09:00 EST",
            "Tue, 05 Mar 2024 10:00:00 EDT",
            "Tue, 05 Mar 2024 08:00:00 CST",
            "Tue, 05 Mar 2024 07:00:00 MST",
            "Tue, 05 Mar 2024 06:00:00 PST",
            "2024-03-05 09:00:00 EST",
            "2024-03-05T15:00:00.000 CET",
            "2024-03-05 22:00:00 +0800 CST",
            "2024-03-05 22:00 GMT+8",
            "2024-03-05 19:30 UTC+05:30",
            "2024-03-05 22:00 Asia/Shanghai",
            "2024-03-05T15:00:00+01:00[Europe/Paris]",
            "2024-03-05t14:00:00z",
            "2024-03-05_14:00:00",
            "Tue Mar 05 14:00:00 +0000 2024",
            "Tue Mar  5 09:00:00 EST 2024",
            "Tue Mar 05 2024 15:00:00 GMT+0100 (Central European Standard Time)",
            "05/Mar/2024:14:00:00 +0000",
            "Tuesday, March 5th, 2024 at 9:00 a.m. ET",
            "2 PM March 5, 2024",
            "2024/3/5 2:00\N{NARROW NO-BREAK SPACE}PM",
            "2024年3月5日 14:00",
            "202403051400",
            "20240305140000",
            "1709647200",
        ],
        TWO_PM,
    ),
    "3/15/24 9:05": utc(2024, 3, 15, 9, 5),
    "15/3/24 12:05 AM": utc(2024, 3, 15, 0, 5),
    "3/15/2024 12:05 PM": utc(2024, 3, 15, 12, 5),
    "15.03.2024 9.05": utc(2024, 3, 15, 9, 5),
    "Sept. 3, 2024": utc(2024, 9, 3),
    "2024-03-05 EST": utc(2024, 3, 5, 5),
    "20240501": utc(2024, 5, 1),
}


def over_http(text):
    return fields.seconds(json.loads(text), None, "now")


@pytest.fixture
def in_file(tmp_path):
    def read(cells, form=None):
        (path := tmp_path / "times.csv").write_text("id,at\n" + "".join(f'1,"{cell}"\n' for cell in cells), "utf-8")
        return list(time_keys(read_table(path), "at", form, absolute=True))

    return read


@pytest.mark.parametrize("text", TEXTS)
def test_a_text_means_the_same_everywhere(in_file, text):
    seconds = TEXTS[text]
    assert [*in_file([text]), *as_times([text]), over_http(json.dumps(text))] == [seconds] * 3
    rec = Recommender(np.eye(2), times=[seconds - 1, seconds])
    assert rec.recommend("u", 2, now=text, max_age=0.5) == [1]
    assert rec.remove_older_than(text) == [0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2024-03-05 09:00 IST", "ambiguous time zone IST"),
        ("2024-03-05 09:00 CST", "US Central or China"),
        ("Tue, 05 Mar 2024 14:00:00 XYZ", "unknown time zone XYZ"),
        ("2024-11-03 01:30 America/New_York", "clocks change"),
        ("3/5/24 9:05", "could be"),
        ("24-03-15", "could be"),
        ("2024-03-05 13:00 AM", "a date"),
        ("20241301", "looks like a date"),
        ("45413", "spreadsheet"),
        ("9:05", "a date"),
    ],
)
def test_a_doubtful_text_gets_its_cause_everywhere(in_file, text, cause):
    for read in (lambda: in_file([text]), lambda: as_times([text]), lambda: over_http(json.dumps(text))):
        with pytest.raises((ValueError, Refusal), match=cause):
            read()


def test_a_column_settles_its_order_and_keeps_its_afternoons(in_file):
    assert in_file(["3/5/24 2:00 PM", "3/15/24 9:05 PM"]) == [TWO_PM, utc(2024, 3, 15, 21, 5)]
    assert in_file(["5/3/24 2:00 PM", "15/3/24 9:05 PM"]) == [TWO_PM, utc(2024, 3, 15, 21, 5)]
    with pytest.raises(ValueError, match=r"line 3: .* like those above"):
        in_file(["3/15/24", "15/3/24"])


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("05/03/2024 09:00 EST", "%d/%m/%Y %H:%M %Z"),
        ("05/03/2024 09:00 EST", "%d/%m/%Y %H:%M EST"),
        ("05/03/2024 2:00 PM", "%d/%m/%Y %H:%M %p"),
    ],
)
def test_a_format_drops_neither_zone_nor_afternoon(in_file, text, form):
    assert in_file([text], form) == [TWO_PM]


def test_texts_mix_with_numbers_dates_and_gaps():
    assert np.array_equal(as_times(["20240501", 5, np.nan, ""]), [utc(2024, 5, 1), 5, np.nan, np.nan], equal_nan=True)
    assert as_times([date(2024, 5, 1)]).tolist() == [utc(2024, 5, 1)]


@pytest.mark.parametrize("never", [datetime(9999, 12, 31), np.datetime64("9999-12-31"), "9999-12-31"])
def test_the_last_date_holds_an_item_back(never):
    rec = Recommender(np.eye(3), times=[TWO_PM, never, TWO_PM])
    rec.update_items([2], times=[never])
    assert rec.recommend("u", 3, now=TWO_PM) == [0]
    assert len(rec.recommend("v", 3, now=never)) == 3


@pytest.mark.parametrize("text", ["1709647200000", '"1709647200000"'])
def test_over_http_a_number_is_seconds_and_never_milliseconds(text):
    assert over_http("20240501") == 20240501
    with pytest.raises(Refusal, match="milliseconds"):
        over_http(text)


@pytest.mark.parametrize(
    ("days", "clocks", "first"),
    [
        (["2024-03-06", "2024-03-05", "2024-03-05"], [1, 23, 14], TWO_PM),
        ([20240306, 20240305, 20240305], [1, 23, 14], TWO_PM),
        (["Mar 6 2024", "Mar 5 2024", "Mar 5 2024"], ["1 AM", "11 PM", "2 PM"], TWO_PM),
        ([20240306, 20240305, 20240305], ["1:00", "23:00", "14:00"], TWO_PM),
        (["2024-03-05"] * 3, [1709647202, 1709647201, 1709647200], TWO_PM),
        (["2024-03-06", "2024-03-05", "2024-03-05"], [100, 1400, 930], None),
        ([2, 1, 1], [1, 23, 14], None),
    ],
)
def test_a_date_counts_beside_any_time(tmp_path, days, clocks, first):
    rows = "".join(f"u,{item},{day},{clock}\n" for item, (day, clock) in enumerate(zip(days, clocks, strict=True)))
    (path := tmp_path / "log.csv").write_text("user,item,date,time\n" + rows)
    log = read_log(path, range(3))
    assert [event.item for event in log.events] == [2, 1, 0]
    assert (log.times and log.times[0]) == first
