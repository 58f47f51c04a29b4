import csv
import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyrec.tables import read_articles, read_texts

IDS = [7, 0, 2**63 - 1]
TEXTS = ['Rates rise Up, and "fast"', "NA Café prices", "Cup final "]
RECORDS = [
    {"item_id": 7, "headline": "Rates rise", "short_description": 'Up, and "fast"'},
    {"item_id": 0, "headline": "NA", "short_description": "Café prices"},
    {"item_id": 2**63 - 1, "headline": "Cup final", "short_description": None},
]
HEADER = "item_id,headline,short_description\n"
ROWS = f'7,Rates rise,"Up, and ""fast"""\n0,NA,Café prices\n{2**63 - 1},Cup final,\n'
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def delimited(mark):
    return (HEADER + ROWS).replace(",", mark).replace(f"Up{mark}", "Up,")


SAVED_FORMS = {
    "lines.json": LINES,
    "windows.jsonl": "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n"),
    "array.json": json.dumps(RECORDS),
    "indented.json": "\n" + json.dumps(RECORDS, indent=2),
    "nan.json": LINES.replace("null", "NaN"),
    "absent-key.json": LINES.replace(', "short_description": null', ""),
    "float-id.json": LINES.replace(": 7,", ": 7.0,"),
    "no-suffix": LINES,
    "lines.jsonl.gz": LINES,
    "plain.csv": HEADER + ROWS,
    "PLAIN.CSV.GZ": HEADER + ROWS,
    "windows.csv": "\ufeff" + (HEADER + ",,\n\n" + ROWS).replace("\n", "\r\n"),
    "tabs.tsv": delimited("\t"),
    "semicolons.csv": "sep=;\n" + delimited(";"),
    "header-case.csv": "Item ID, HEADLINE ,shortDescription\n" + ROWS,
    "aliases.csv": "id,title,abstract\n" + ROWS,
    "titled.csv": 'Title\n"News, by day",exported,today\n,,\n' + HEADER + ROWS,
    "float-id.csv": HEADER + ROWS.replace("7,Rates", "7.0,Rates"),
    "ragged.csv": HEADER + ROWS.replace("prices", "prices,,").replace("final,", "final"),
    "joined.csv": HEADER + ROWS.replace("0,NA", HEADER + "0,NA"),
}


def save(folder, name, text):
    path = folder / name
    path.write_bytes(gzip.compress(text.encode()) if name.lower().endswith(".gz") else text.encode())
    return path


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_every_saved_form_gives_the_same_articles(tmp_path, name):
    articles = read_articles(save(tmp_path, name, SAVED_FORMS[name]))
    assert (articles.ids, articles.texts) == (IDS, TEXTS)
    assert {type(item) for item in articles.ids} == {int}


@pytest.mark.parametrize("ids", [["01", "1"], ["NA", "null"], ["1", str(2**64)], ["1.0", "1.5"], ["12e45", "7"]])
def test_ids_that_are_not_all_integers_stay_as_written(tmp_path, ids):
    assert read_articles(save(tmp_path, "a.csv", "id,title\n" + "".join(f"{item},x\n" for item in ids))).ids == ids


def test_json_strings_stay_strings(tmp_path):
    assert read_articles(save(tmp_path, "a.json", '[{"id": "1"}, {"id": "2"}]')).ids == ["1", "2"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", 'id,title\n1,"two\nlines"\n\n1,b\n', "line 5: duplicate id 1, first seen on line 2"),
        ("a.csv", "id,title\n1,a\n,b\n", "line 3: id is missing"),
        ("a.csv", "id,title\n-1,a\n", "line 2: id -1 is reserved"),
        ("a.csv", "id,title\n1,a\n1.09951E+12,b\n", "line 3: id '1.09951E+12' looks like a number"),
        ("a.csv", 'id,title\n999,a\n"1,000",b\n', "line 3: id '1,000' looks like a number"),
        ("a.csv", "id,title,views\n1,a,5\nTotal,,5\n", "line 3: id 'Total' looks like a total"),
        ("a.csv", "sku,title\n1,a\n", "no column named item_id, for the id; if it is 'sku', give --id-column sku"),
        ("a.csv", "id,blurb\n1,a\n", "The columns are 'id', 'blurb'"),
        ("a.json", '{"id": 1}\n{"id": 1.5}', "line 2: id 1.5 is not"),
        ("a.json", '{"id": true}', "line 1: id True is not"),
        ("a.json", '{"id": 1e18}', "line 1: id 1e+18 is not"),
        ("a.json", f'{{"id": {2**63}}}', f"line 1: id {2**63} is not"),
        ("a.json", '{"id": 1, "title": {"da": "a", "en": "b"}}', "line 1: title {'da': 'a', 'en': 'b'} is not text"),
    ],
)
def test_bad_articles_name_the_file_and_the_cause(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=name) as raised:
        read_articles(save(tmp_path, name, text))
    assert message in str(raised.value)


def test_named_columns_replace_the_usual_ones(tmp_path):
    path = save(tmp_path, "a.csv", "Stock\nSKU,id,Blurb,Brand Name\nx1,5,Warm,Acme\n")
    articles = read_articles(path, id_column="sku", text_columns=["Brand name", "blurb"])
    assert (articles.ids, articles.texts) == (["x1"], ["Acme Warm"])
    assert list(articles.table.columns) == ["sku", "id", "blurb", "brand_name"]


def test_articles_may_have_no_text(tmp_path):
    articles = read_articles(save(tmp_path, "a.json", '{"item_id": 0, "headline": "", "short_description": ""}'))
    assert (articles.ids, articles.texts) == ([0], [" "])


def test_texts_need_no_ids_but_check_those_there_are(tmp_path):
    assert read_texts(save(tmp_path, "a.csv", "headline\nOne\nTwo\n")) == ["One", "Two"]
    with pytest.raises(ValueError, match="duplicate"):
        read_texts(save(tmp_path, "b.csv", "id,headline\n1,One\n1,Two\n"))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.dictionaries(st.integers(0, 2**63 - 1), st.text("ab é,;|\t\"'\n\\\u2028"), min_size=1), st.sampled_from(",;\t|")
)
def test_reads_back_what_a_csv_writer_wrote(tmp_path_factory, titles, delimiter):
    path = tmp_path_factory.mktemp("written") / "a.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "title"), *titles.items()])
    articles = read_articles(path)
    assert (articles.ids, articles.texts) == (list(titles), [title.strip() for title in titles.values()])


def test_a_quoted_cell_whose_second_line_has_a_rows_tabs_is_one_cell(tmp_path):
    assert read_articles(save(tmp_path, "a.tsv", 'id\ttitle\n1\t"One\nand\tmore"\n')).texts == ["One\nand\tmore"]


def test_movielens(shared):
    articles = read_articles(shared / "data/movielens/movies.csv.gz")
    assert (len(articles.ids), articles.ids[1]) == (9742, 2)
    assert articles.texts[1] == "Jumanji (1995) Adventure|Children|Fantasy"
