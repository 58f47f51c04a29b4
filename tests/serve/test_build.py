import numpy as np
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


def test_vectors_tags_and_times(build):
    np.save("vectors.npy", np.eye(3))
    assert build("--vectors", "vectors.npy", "--tag-column", "section", "--time-column", "date") == 0
    rec = Recommender.load("news.pyrec")
    assert rec.recommend("ann", tags="live") == ["a"]
    assert rec.recommend("ann", max_age=86400, now=1714694400) == ["b"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--tag-column", "topic"], "topic"), (["--model", "articles.csv"], "overwrite"), (["--model", "old"], "served")],
)
def test_mistakes_are_named(build, tmp_path, options, cause, capsys):
    (tmp_path / "old.serve").mkdir()
    assert build(*options) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "news.pyrec").exists()
