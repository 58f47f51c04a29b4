"""Tags and times, named and found."""

import json

import pytest

from pyrec.tables.catalogue import CatalogueSource, load_catalogue
from pyrec.tables.values.tags import tags_in

MAY_1, MAY_3 = 1714521600, 1714694400


@pytest.fixture
def load(tmp_path):
    def load(columns, find_labels=True, **flags):
        cells = enumerate(zip(*columns.values(), strict=True))
        rows = [{"id": item, "title": "x", **dict(zip(columns, row, strict=True))} for item, row in cells]
        (tmp_path / "a.json").write_text(json.dumps(rows))
        return load_catalogue(CatalogueSource(tmp_path / "a.json", **flags), find_labels=find_labels)

    return load


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        (" a | b ||a", ["a", "b"]),
        ("['a', ' b']", ["a", "b"]),
        (["a|b", 7, None, " "], ["a|b", "7"]),
        (7, ["7"]),
        ("[Video]", ["[Video]"]),
        *((empty, []) for empty in (None, float("nan"), "", "[]", [])),
    ],
)
def test_a_cell_of_tags(cell, tags):
    assert tags_in(cell) == tags


@pytest.mark.parametrize("cell", ["['a', 'b", {"weight": 1}, [["a"]]])
def test_a_malformed_cell_of_tags(cell):
    with pytest.raises(ValueError, match="not a list of tags"):
        tags_in(cell)


def test_named_columns_replace_found_ones(load):
    columns = {"category": ["x", "y"], "desk": ["a", None], "Author": ["Ann|Bo", ""]}
    assert load(columns, tag_column=["desk", "author:"]).tags == [["a", "author:Ann", "author:Bo"], []]
    assert load(columns, tag_column="desk").tags == [["a"], []]


def test_columns_are_found_only_on_request(load):
    columns = {"tags": ["b|a", None], "Category": ["a", "c"], "date": [MAY_3, MAY_3], "pubDate": ["2024-05-01", None]}
    found = load(columns)
    assert (found.tags, found.times) == ([["a", "b"], ["c"]], [MAY_1, None])
    assert found.notes == ["Ids: id; text: title; tags: category, tags; times: pubdate."]
    for plain in load(columns, find_labels=False), load(columns, tag_column=[], item_time_column=""):
        assert (plain.tags, plain.times) == (None, None)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/05/2024", "03/05/2024"], "--time-format"),
        (["soon", "later"], "not plain digits or a date"),
        ([1999, 2024], "do not look like seconds"),
        ([MAY_1, MAY_3 * 1000], "milliseconds"),
        (["2999-01-01", "2999-01-02"], "future"),
        ([None, ""], "empty"),
    ],
)
def test_doubtful_times_are_passed_over(load, cells, cause):
    found = load({"published": cells, "created_at": [MAY_1, MAY_3]})
    assert found.times == [MAY_1, MAY_3]
    assert cause in found.notes[1]
    assert "--time-column published" in found.notes[1]


@pytest.mark.parametrize("cell", ["['a", [{"weight": 1}], "x" * 1025, list(range(256)), "\ud83d"])
def test_unreadable_tags_are_passed_over_unless_named(load, cell):
    columns = {"section": ["a", "b"], "tags": ["c", cell]}
    found = load(columns)
    assert found.tags == [["a"], ["b"]]
    assert "--tag-column tags" in found.notes[1]
    with pytest.raises(ValueError, match="line 1: tags"):
        load(columns, tag_column=["section", "tags"])


@pytest.mark.parametrize("first", [MAY_1, "2024-05-01"])
def test_one_time_in_milliseconds_is_refused(load, first):
    with pytest.raises(ValueError, match=rf"day {MAY_3}000 .* milliseconds"):
        load({"day": [first, MAY_3 * 1000, first]}, item_time_column="day")


def test_articles_that_are_held_are_counted(load):
    assert load({"date": ["2024-05-01", "2999-01-01", None]}).notes[1].endswith("held until then: 1.")
