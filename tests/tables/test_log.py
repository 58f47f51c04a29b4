import json
from datetime import UTC, datetime

import pandas as pd
import pytest

from pyrec.tables import read_log

ITEMS = [1, 2, 3, 4]


@pytest.fixture
def read(tmp_path):
    def read(text, name="log.csv", items=ITEMS, **options):
        (tmp_path / name).write_text(text)
        return read_log(tmp_path / name, items, **options)

    return read


def order(read, times, **options):
    """The items 1, 2, 3... as their times sort them."""
    rows = "".join(f'u,{item},"{time}"\n' for item, time in enumerate(times, 1))
    return [event.item for event in read("user,item,time\n" + rows, **options).events]


def test_events_are_sorted_and_ties_keep_file_order(read):
    log = read("userId,movieId,rating,timestamp\n7,4,5.0,100\n8,3,1.0,20\n7,2,3.5,100\n7,4,2.0,9\n")
    assert log.events == [(7, 4, ()), (8, 3, ()), (7, 4, ()), (7, 2, ())]


@pytest.mark.parametrize(
    "times",
    [
        ["1700000000000000002", "1700000000000000003", "1700000000000000001"],
        ["9.5", "1e1", "-3"],
        ["2024-01-02", "2024-01-02 00:00:01", "2023-12-31T23:59"],
        ["2024-01-01T12:00Z", "2024-01-01T08:00-05:00", "2024-01-01 13:00+02:00"],
        ["02/01/2024 09:00", "01/02/2024 08:00", "31/12/2023 10:00"],
        ["1/2/2024 9:00", "2/1/2024 8:00", "12/31/2023 10:00"],
        ["1/2/2024", "1/3/2024", "1/1/2024"],  # either reading gives this order
        ["2024-01-02 9:00", "2024-01-02 10:00", "2024-01-01 11:00"],
        ["2024/01/02", "2024/02/01", "2023/12/01"],
        ["May 3, 2024", "June 1, 2024", "April 9, 2024"],
    ],
)
def test_times(read, times):
    assert order(read, times) == [3, 1, 2]


def test_an_ambiguous_date_needs_a_format(read):
    times = ["01/02/2024", "02/01/2024"]
    with pytest.raises(ValueError, match=r"line 3: .*'02/01/2024' could be .*--time-format"):
        order(read, times)
    assert order(read, times, time_format="%d/%m/%Y") == [2, 1]
    assert order(read, times, time_format="%m/%d/%Y") == [1, 2]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["1", ""], "line 3: time is missing"),
        (["1", "2024-01-01"], "line 3: .* not a number"),
        (["1", "nan"], "line 3: .* not a number"),
        (["1", "1e999"], "line 3: .* not a number"),
        (["1.7E+12", "1.7E+12"], "line 2: .* rounded"),
        (["2024-01-01", "2024-02-30"], "line 3: .* not a date"),
        (["2024-01-01T00:00Z", "2024-01-02"], "line 3: .* time zone"),
        (["soon"], "line 2: .*--time-format"),
    ],
)
def test_bad_times_are_named(read, times, message):
    with pytest.raises(ValueError, match=message):
        order(read, times)


def test_a_date_and_a_time_of_day_in_two_columns(read):
    log = read("user,item,date,time\nu,1,2024-01-02,9:00\nu,2,2024-01-02,10:00\nu,3,2024-01-01,23:00\n")
    assert [event.item for event in log.events] == [3, 1, 2]


def test_three_formats_agree(read, tmp_path):
    rows = [
        {"user": "a", "clicked": 2, "time": 1, "slate": [1, 2]},
        {"user": "b", "clicked": None, "time": 2, "slate": [3, 4]},
        {"user": "b", "clicked": -1, "time": 3, "slate": [1, -1]},
        {"user": "a", "clicked": 4, "time": 4, "slate": None},
    ]
    expected = [("a", 2, (1, 2)), ("b", None, (3, 4)), ("b", None, (1,)), ("a", 4, ())]
    assert read("\n".join(map(json.dumps, rows)), "log.jsonl").events == expected
    frame = pd.DataFrame(rows)
    assert read(frame.to_csv(index=False)).events == expected
    frame["time"] = [datetime(2024, 1, day, tzinfo=UTC) for day in frame["time"]]
    frame[::-1].to_parquet(tmp_path / "log.parquet")
    assert read_log(tmp_path / "log.parquet", ITEMS).events == expected


def test_rows_of_impressions_are_gathered_into_slates(read):
    log = read("user,item,time,clicked\na,1,5,0\nb,1,5,0\na,2,5,1\na,3,5,1\na,4,5,0\na,1,6,0\n")
    assert log.events == [("a", (2, 3), (1, 2, 3, 4)), ("b", None, (1,)), ("a", None, (1,))]


def test_a_slate_may_keep_several_clicks(read):
    text = "user,item,time,clicked\na,1,1700000005,0\na,2,1700000005,1\na,3,1700000005,1\na,1,1700000006,0\n"
    log = read(text)
    assert (log.events, log.times) == ([("a", (2, 3), (1, 2, 3)), ("a", None, (1,))], [1700000005, 1700000006])
    assert read(text, several_clicks=True).events == log.events
    with pytest.raises(ValueError, match="always keeps"):
        read(text, several_clicks=False)


def test_lists_of_clicks_in_three_formats(read, tmp_path):
    frame = pd.DataFrame({"user": "a", "clicked": [[2, 1], [], [3, 9]], "time": [1, 2, 3], "slate": [[1, 2], [4], []]})
    frame.to_parquet(tmp_path / "log.parquet")
    options = {"skip_unknown": True}
    expected = [("a", (2, 1), (1, 2)), ("a", None, (4,)), ("a", 3, ())]
    assert read_log(tmp_path / "log.parquet", ITEMS, **options).events == expected
    assert read(frame.to_csv(index=False), **options).events == expected
    assert read(frame.to_json(orient="records", lines=True), "log.jsonl", **options).events == expected


def test_an_id_that_looks_like_a_list_stays_an_id(read):
    log = read("user,item,time\nu,[a b],1\nu,a b,2\n", items=["[a b]", "a b"])
    assert [event.item for event in log.events] == ["[a b]", "a b"]


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        (["1700000001", "1700000000"], [1700000000, 1700000001]),
        (["1700000000500"], [1700000000.5]),
        (["1700000000500000000"], [1700000000.5]),
        (["1970-01-02"], [86400]),
        (["1", "2"], None),
        (["20240101"], [1704067200]),
        (["20240101120000"], [1704110400]),
        (["1/2/2024", "1/3/2024"], None),
    ],
)
def test_a_clock_is_told_from_a_mere_order(read, times, seconds):
    assert read("user,item,time\n" + "".join(f"u,1,{time}\n" for time in times)).times == seconds


def test_named_columns_and_the_catalogues_spelling_of_ids(read):
    columns = {"user_column": "Who", "item_column": "what", "time_column": "when", "slate_column": "among"}
    log = read("who,what,when,among,item\nu,7,1,7 8,x\n", items=["7", "8", "z"], **columns)
    assert log.events == [("u", "7", ("7", "8"))]


def test_unknown_items_are_named_or_skipped(read):
    text = "user,item,time,slate\na,1,1,1 9\na,9,2,1 9\na,,3,8 9\na,2,4,\n"
    with pytest.raises(ValueError, match=r"line 2: item 9 is not in the catalogue; --skip-unknown"):
        read(text)
    log = read(text, skip_unknown=True)
    assert (log.events, log.skipped_rows) == ([("a", 1, (1,)), ("a", 2, ())], 2)
    with pytest.raises(ValueError, match="none of its items"):
        read(text, items=[100], skip_unknown=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,item\na,1\n", "no column named timestamp"),
        ("user,item,time\n,1,1\n", "line 2: user is missing"),
        ("user,item,time\na,,1\n", "line 2: item is missing"),
        ("user,item,time,slate\na,1,1,2 3\n", "line 2: the clicked item 1 is not in the slate"),
        ("user,item,time,slate\na,1,1,1 1\n", "line 2: .* twice"),
        ("user,item,time,clicked\na,1,1,maybe\n", "line 2: clicked 'maybe' is not 1, 0"),
    ],
)
def test_bad_rows_are_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
