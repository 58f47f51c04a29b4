import csv
import json
import sys
from pathlib import Path

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.run import main
from pyrec.text import embedding


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "lightgbm", None)


def catalogue(categories):
    """Forty articles in two clusters, of which the first have `categories`."""
    rows = [{"id": f"-{row}", "title": "text", "category": (categories[row:] or [None])[0]} for row in range(40)]
    Path("articles.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    vectors = np.eye(4)[np.arange(40) % 2] + 0.05 * np.random.default_rng(0).normal(size=(40, 4))
    np.save("vectors.npy", vectors)
    return vectors.astype(np.float32)


def test_labels_can_be_used_as_tags(monkeypatch):
    vectors = catalogue(["=money", "North America"] * 5)
    monkeypatch.setattr(embedding, "cached_vectors", lambda texts, **_: vectors)
    assert main(["label", "articles.jsonl", "--output", "out.jsonl", "--time-budget", "600"]) == 0
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [row["category"] for row in rows] == ["=money", "North America"] * 20
    assert [row["source"] for row in rows] == ["given"] * 10 + ["predicted"] * 30
    assert all(0.5 < row["confidence"] <= 1 for row in rows)
    rec = Recommender(vectors, [row["item_id"] for row in rows], tags=[row["category"] for row in rows])
    assert set(rec.recommend("ann", k=40, tags="North America")) == {f"-{row}" for row in range(1, 40, 2)}


def test_text_stays_text_in_a_spreadsheet():
    catalogue(["=1+1", "a;=2"] * 5)
    assert main(["label", "articles.jsonl", "--vectors", "vectors.npy", "--time-budget", "600"]) == 0
    lines = Path("labels.csv").read_text().splitlines()
    assert [row[:2] for row in csv.reader(lines[-2:])] == [["'-38", "'=1+1"], ["'-39", "a;=2"]]


@pytest.mark.parametrize(
    ("categories", "cause"),
    [([], "no article has a category"), (["a"], "the only category"), (["a", ["b", "c"]], "line 2: category")],
)
def test_a_catalogue_that_cannot_be_learnt_is_refused(categories, cause, capsys):
    catalogue(categories)
    assert main(["label", "articles.jsonl", "--vectors", "vectors.npy"]) == 1
    assert cause in capsys.readouterr().err


def test_too_large_a_catalogue_is_refused_before_it_is_encoded(monkeypatch, capsys):
    catalogue(["a", "b"])
    monkeypatch.setattr("pyrec.graph.problem.MAX_NODES_TIMES_CLASSES", 79)
    monkeypatch.setattr(embedding, "cached_vectors", lambda *_, **__: pytest.fail("it was encoded"))
    assert main(["label", "articles.jsonl"]) == 1
    assert "40 nodes times 2 classes" in capsys.readouterr().err


def test_clusters_ask_for_the_extra_before_the_catalogue_is_encoded(monkeypatch, capsys):
    catalogue([])
    monkeypatch.setitem(sys.modules, "sklearn.cluster", None)
    monkeypatch.setattr(embedding, "cached_vectors", lambda *_, **__: pytest.fail("it was encoded"))
    assert main(["label", "articles.jsonl", "--clusters", "2"]) == 1
    assert 'pip install ".[graph]"' in capsys.readouterr().err
