"""The forms that well-known data sets and exports have, each in a made-up file."""

import csv
import json
import random
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.run import main
from pyrec.tables import read_articles, read_log, read_table, read_users
from pyrec.tables.catalogue import CatalogueSource, load_catalogue

ITEMS = [101, 102, 103]
NEWS = (
    'N1\tsports\tgolf\t"Never again"\t"A wet round.\thttps://example.org/1\t[]\t[]\n'
    'N2\tfood\tpies\tA pie\tIt is 9"\thttps://example.org/2\t[{"Label": "Pie", "Forms": [""]}]\t[]\n'
    "N3\tnews\tscience\tA probe\t\thttps://example.org/3\t[]\t[]\n"
    "N4\tnews\tscience\tA moon\t\thttps://example.org/4\t[]\t[]\n"
)
BEHAVIORS = (
    "3\tU7\t11/12/2019 6:11:30 PM\tN1 N2\tN3-1\n"
    "1\tU7\t11/11/2019 9:05:58 AM\tN1\tN2-1 N3-0 N4-1\n"
    "2\tU8\t11/9/2019 1:30:00 PM\t\tN1-0 N4-1\n"
)


@pytest.fixture
def save(tmp_path):
    def save(text, name="a.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return save


def clicks(log):
    return [item for event in log.events for item in event.clicks]


def outcomes(column, *cells):
    return f"user,item,time,{column}\n" + "".join(f"7,{101 + row},{row},{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("label", (1, 0, 1)),
        ("Label", ("1.0", -1, 1)),
        ("clicks", (2, 0, 1)),
        ("isClick", ("TRUE", "False", "true")),
        ("event_type", ("click", "impression", "Click")),
        ("type", ("click", "impression", "click")),
        ("action", ("page_view", "skip", "read")),
    ],
)
def test_usual_outcomes(save, column, cells):
    assert clicks(read_log(save(outcomes(column, *cells)), ITEMS)) == [101, 103]


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("label", ("sport", "news", "sport")),
        ("label", (1, "", 1)),
        ("event", ("click", "view", "click")),
        ("user_clicked", (1, 0, 1)),
        ("y", (1, 0, 1)),
        ("clicked_at", (5, "", 6)),
        ("label,action", ("1,click", "0,click", "1,click")),
    ],
)
def test_an_unclear_outcome_stops_the_reader(save, column, cells):
    path = save(outcomes(column, *cells))
    with pytest.raises(ValueError, match="--outcome-column"):
        read_log(path, ITEMS)
    assert clicks(read_log(path, ITEMS, outcome_column="")) == ITEMS


def test_named_outcomes_and_columns_that_are_none(save):
    assert clicks(read_log(save(outcomes("y", 1, 0, 1)), ITEMS, outcome_column="y")) == [101, 103]
    path = save(outcomes("event", "buy", "view", "cart"))
    assert clicks(read_log(path, ITEMS, click_values=["buy", "cart"])) == [101, 103]
    with pytest.raises(ValueError, match="no row has 'bye'"):
        read_log(path, ITEMS, click_values=["bye"])
    assert clicks(read_log(save(outcomes("click_os,type", "1,a", "2,b", "17,a")), ITEMS)) == ITEMS


def test_a_click_joins_the_slate_that_showed_it(save):
    rows = [(101, 0, "impression"), (102, 0, "impression"), (101, 5, "click"), (103, 60, "click"), (102, 9000, "click")]
    text = "user,item,time,event_type\n" + "".join(f"7,{item},{1710496800 + at},{kind}\n" for item, at, kind in rows)
    log = read_log(save(text), ITEMS)
    assert log.events == [(7, 101, (101, 102)), (7, 103, ()), (7, 102, ())]
    assert log.times == [1710496805, 1710496860, 1710505800]


@pytest.mark.parametrize("fields", [{"clicks": [101, 103]}, {"clicked": "101 103"}, {"labels": [1, 0, 1]}])
def test_lists_of_clicks(save, fields):
    path = save(json.dumps({"user": 7, "time": 1, "shown": ITEMS, **fields}), "a.jsonl")
    assert read_log(path, ITEMS).events == [(7, (101, 103), (101, 102, 103))]


@pytest.mark.parametrize("quoting", [None, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_tab_separated_text_keeps_every_row(tmp_path, quoting):
    rng, path = random.Random(0), tmp_path / "a.tsv"
    cells = ['"open', 'shut"', 'a "b" c', "plain", '"So," he said']
    cells += [] if quoting is None else ["two\nlines", "a\tb", '"whole"']
    for _ in range(150):
        rows = [[str(row), rng.choice(cells), rng.choice(cells)] for row in range(rng.randint(1, 3))]
        with path.open("w", newline="") as file:
            if quoting is None:
                file.writelines("\t".join(row) + "\n" for row in [["id", "a", "b"], *rows])
            else:
                csv.writer(file, delimiter="\t", quoting=quoting).writerows([["id", "a", "b"], *rows])
        assert read_table(path).frame.to_numpy().tolist() == rows


def test_mind(save):
    news = read_articles(save(NEWS, "news.tsv"))
    assert news.texts[:2] == ['"Never again" "A wet round.', 'A pie It is 9"']
    log = read_log(save(BEHAVIORS, "behaviors.tsv"), news.ids)
    assert log.events == [("U8", "N4", ("N1", "N4")), ("U7", ("N2", "N4"), ("N2", "N3", "N4")), ("U7", "N3", ("N3",))]
    assert log.histories == {"U7": ["N1"]}
    assert log.times[0] == datetime(2019, 11, 9, 13, 30, tzinfo=UTC).timestamp()
    with pytest.raises(ValueError, match="no marks"):
        read_log(save(BEHAVIORS.replace("-1", "").replace("-0", "")), news.ids)


@pytest.mark.parametrize("mark", ",;\t")
def test_mind_as_a_spreadsheet_saves_it(save, tmp_path, mark):
    for text in NEWS, BEHAVIORS:
        rows = [line.split("\t") for line in text.splitlines()]
        with (tmp_path / "b.csv").open("w", newline="") as file:
            csv.writer(file, delimiter=mark, quoting=csv.QUOTE_ALL).writerows(rows)
        assert read_table(tmp_path / "b.csv").frame.to_numpy().tolist() == rows


def test_replay_of_mind_says_what_it_read(save, tmp_path, capsys):
    np.save(tmp_path / "v.npy", np.eye(4))
    files = [save(BEHAVIORS, "b.tsv"), "--items", save(NEWS, "n.tsv"), "--vectors", tmp_path / "v.npy"]
    assert main(["replay", *map(str, files), "--model", str(tmp_path / "m"), "--no-progress"]) == 0
    printed = capsys.readouterr().out
    assert "Ids: news_id" in printed
    assert "histories: history" in printed
    assert "4 of 4 clicks scored" in printed
    assert not set(Recommender.load(tmp_path / "m").recommend("U7", 4)) & {"N1", "N2", "N3", "N4"}


@pytest.mark.parametrize("mark", ["\t", "::"])
def test_movielens_ratings(save, mark):
    text = "12 103 4 881260000\n12 101 3 881250949\n".replace(" ", mark)
    assert read_log(save(text, "u.data"), ITEMS).events == [(12, 101, ()), (12, 103, ())]


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
@pytest.mark.parametrize(
    "line", ["1::Café: II (1995)::Action|Western", f"1|Café: II (1995)|01-Jan-1995||http://a.org|0|1{'|0' * 16}|1"]
)
def test_movielens_movies(save, line, encoding):
    movies = read_articles(save(line + "\n", "movies.dat", encoding))
    assert (movies.ids, movies.texts) == ([1], ["Café: II (1995) Action|Western"])


@pytest.mark.parametrize("mark", [",", "\t", "::", ";"])
def test_a_flag_names_the_columns(save, mark):
    path = save("101 ann 5\n102 bob 6\n".replace(" ", mark))
    assert read_log(path, ITEMS, columns=["item", "user", "time"]).events == [("ann", 101, ()), ("bob", 102, ())]
    with pytest.raises(ValueError, match="--columns"):
        read_log(path, ITEMS)
    with pytest.raises(ValueError, match="4 column"):
        read_log(path, ITEMS, columns=["item", "user", "time", "label"])


def test_identical_rows_are_read_once(save, tmp_path):
    path = save("id,title,tag\n1,a,x\n2,b,\n1,a,x\n3,c,\n")
    assert read_articles(path).ids == [1, 2, 3]
    for rows in [0, 1, 3], [0, 1, 2, 3]:
        np.save(tmp_path / "v.npy", np.eye(4)[rows])
        assert load_catalogue(CatalogueSource(path, tmp_path / "v.npy")).vectors().argmax(1).tolist() == [0, 1, 3]
    assert read_users(save("user,history\n1,2 3\n1,2 3\n")) == {1: [2, 3]}
    with pytest.raises(ValueError, match="line 4: duplicate id 1"):
        read_articles(save("id,title,tag\n1,a,x\n1,a,x\n1,a,y\n"))


def test_parquet_ids_and_unused_columns(tmp_path, monkeypatch):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    path, user = tmp_path / "a.parquet", UUID(int=5)
    for kind in arrow.uuid(), arrow.binary(16):
        columns = {
            "user": arrow.array([user.bytes], kind),
            "item_id": arrow.array([Decimal(101)], arrow.decimal128(38, 0)),
            "time": [1],
            "title": ["a"],
            "expires": arrow.array([2**62], arrow.timestamp("ms")),
        }
        parquet.write_table(arrow.table(columns), path)
        assert read_articles(path).ids == [101]
        assert read_log(path, ITEMS).events == [(str(user), 101, ())]
    asked, read = [], parquet.ParquetFile.read
    monkeypatch.setattr(parquet.ParquetFile, "read", lambda file, names: asked.extend(names) or read(file, names))
    read_log(path, ITEMS)
    assert sorted(asked) == ["item_id", "time", "user"]
