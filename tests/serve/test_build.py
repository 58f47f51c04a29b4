import numpy as np
import pandas as pd
import pytest

from pyrec import Recommender
from pyrec.run import main

ARTICLES = """id,headline,section,date
a,The striker scores a late goal,sport|live,2024-05-01
b,The bank raises interest rates,money,2024-05-03
c,The goalkeeper wins the football match,,
"""


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "articles.csv").write_text(ARTICLES)
    return lambda *options: main(["build", "articles.csv", "--model", "news.pyrec", "--no-progress", *options])


def test_a_model_from_text_alone(build):
    assert build() == 0
    rec = Recommender.load("news.pyrec")
    rec.add_user("fan", ["a"])
    assert rec.recommend("fan", exact=True) == ["c", "b"]


def test_reading_bars_only_the_same_words_of_the_same_date(build, tmp_path):
    verdict = "Jury in the long corruption trial at the city court finds the former mayor"
    rows = [("guilty", "05-01"), ("guilty", "05-01"), ("not guilty", "05-01"), ("guilty", "06-01")]
    lines = [f"{row},{verdict} {end},,2024-{day}\n" for row, (end, day) in enumerate(rows)]
    (tmp_path / "articles.csv").write_text(ARTICLES + "".join(lines))
    assert build() == 0
    rec = Recommender.load("news.pyrec")
    rec.add_user("ann", ["0"])
    assert np.isfinite(rec.score("ann", list("0123"))).tolist() == [False, False, True, True]
    assert [item for item in rec.recommend("ann") if item.isdigit()] == ["3"]


def test_vectors_tags_and_times(build):
    np.save("vectors.npy", np.eye(3))
    assert build("--vectors", "vectors.npy", "--tag-column", "section", "--time-column", "date") == 0
    rec = Recommender.load("news.pyrec")
    assert rec.recommend("ann", tags="live") == ["a"]
    assert rec.recommend("ann", max_age=86400, now=1714694400) == ["b"]


def build_with(build, column, cells, *options):
    np.save("vectors.npy", np.eye(len(cells)))
    pd.DataFrame({"id": range(len(cells)), column: cells}).to_csv("articles.csv", index=False)
    return build("--vectors", "vectors.npy", f"--{column}-column", column, *options)


def test_tags_as_pandas_saves_lists(build, capsys):
    assert build_with(build, "tag", [["a", "b, c"], '["a"]', np.array(["b, c", "a"]), [], "[Video]"]) == 0
    rec = Recommender.load("news.pyrec")
    found = [sorted(rec.recommend("ann", tags=tag)) for tag in ("a", "b, c", "[]", "[Video]")]
    assert found == [[0, 1, 2], [0, 2], [], [4]]
    assert build_with(build, "tag", ["a", "['a', 'b"]) == 1
    assert "line 3" in capsys.readouterr().err


@pytest.mark.parametrize("options", [(), ("--time-format", "%Y%m%d")])
def test_dates_written_as_digits_are_dates(build, options):
    assert build_with(build, "time", [20240501, 20240503], *options) == 0
    assert Recommender.load("news.pyrec").recommend("ann", max_age=86400, now=1714694400) == [1]


@pytest.mark.parametrize(
    ("cells", "cause", "form"),
    [
        (["01/05/2024", "03/05/2024"], "could be", "%d/%m/%Y"),
        ([45413, 45415], "count of days", None),
        ([1714521600000, 1714694400000], "too large for seconds", None),
    ],
)
def test_times_that_would_be_misread_are_refused(build, cells, cause, form, capsys):
    assert build_with(build, "time", cells) == 1
    assert cause in capsys.readouterr().err
    status = build_with(build, "time", *((cells, "--time-format", form) if form else ([1714521600, 1714694400],)))
    assert status == 0
    assert Recommender.load("news.pyrec").recommend("ann", max_age=86400, now=1714694400) == [1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--tag-column", "topic"], "topic"), (["--model", "articles.csv"], "overwrite"), (["--model", "old"], "served")],
)
def test_mistakes_are_named(build, tmp_path, options, cause, capsys):
    (tmp_path / "old.serve").mkdir()
    assert build(*options) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "news.pyrec").exists()


def test_columns_are_found_and_reported(build, capsys):
    np.save("vectors.npy", np.eye(3))
    assert build("--vectors", "vectors.npy") == 0
    assert "Ids: id; vectors: vectors.npy; tags: section; times: date." in capsys.readouterr().out
    item = Recommender.load("news.pyrec").get_item("a")
    assert (sorted(item["tags"]), item["time"]) == (["live", "sport"], 1714521600)

    assert build("--vectors", "vectors.npy", "--no-tags", "--no-times") == 0
    item = Recommender.load("news.pyrec").get_item("a")
    assert (item["tags"], item["time"]) == ([], None)


def test_several_columns_of_tags(build):
    np.save("vectors.npy", np.eye(3))
    assert build("--vectors", "vectors.npy", "--tag-column", "section", "--tag-column", "id:") == 0
    assert sorted(Recommender.load("news.pyrec").get_item("b")["tags"]) == ["id:b", "money"]


@pytest.mark.parametrize(("options", "shown"), [((), 2), (("--keep-copies",), 3)])
def test_copies_are_hidden_unless_kept(build, options, shown):
    np.save("vectors.npy", np.eye(8)[[0, 0, 1]])
    assert build("--vectors", "vectors.npy", *options) == 0
    assert len(Recommender.load("news.pyrec").recommend("ann")) == shown


@pytest.mark.parametrize("options", [(), ("--time-column", "date")])
def test_a_date_that_stands_for_not_yet_is_held(build, tmp_path, options):
    (tmp_path / "articles.csv").write_text("id,date\na,2024-05-01\nb,9999-12-31\nc,\n")
    np.save("vectors.npy", np.eye(3))
    assert build("--vectors", "vectors.npy", *options) == 0
    assert sorted(Recommender.load("news.pyrec").recommend("ann", now=1714694400)) == ["a", "c"]
