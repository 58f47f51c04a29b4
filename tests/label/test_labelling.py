import csv
import gzip
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.label.examples import _restore_scarce, classify_space
from pyrec.label.prototypes import Space
from pyrec.run import main
from pyrec.text import embedding

SUBJECTS = ("sport", "politics", "business")
N_ARTICLES = 120


def encode(texts, **_):
    """An axis for each subject that a text names, one that all texts share, and noise."""
    rows = [[*(subject in text for subject in SUBJECTS), 0.3, *[0] * 60] for text in texts]
    return (np.array(rows) + np.random.default_rng(0).normal(0, 0.04, (len(texts), 64))).astype(np.float32)


@pytest.fixture(autouse=True)
def articles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(embedding, "cached_vectors", encode)
    rows = "".join(f"a{n},The {SUBJECTS[n % 3]} story,wire,2020-01-02,-1.5\n" for n in range(N_ARTICLES))
    Path("articles.csv").write_text("id,title,source,published_at,mood\n" + rows)


def label(*flags):
    assert main(["label", "articles.csv", *flags]) == 0
    return list(csv.DictReader(Path("labels.csv").read_text("utf-8").splitlines()))


def categories(*flags):
    return [row["category"] for row in label(*flags)]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl"])
def test_the_manuals_pipeline_gives_a_model_with_the_tags(suffix):
    page = (Path(__file__).parents[2] / "docs/label.md").read_text("utf-8")
    for line in re.findall(r"```sh\n(.*?)```", page, re.DOTALL)[0].splitlines():
        assert main(shlex.split(line.replace("labels.csv", f"labels{suffix}"))[1:]) == 0
    found = Recommender.load("news.pyrec").recommend("ann", k=N_ARTICLES, tags="politics")
    assert found
    assert set(found) <= {f"a{n}" for n in range(1, N_ARTICLES, 3)}


def test_names_label_every_article_and_its_columns_are_kept():
    rows = label("--categories", "business, sport,politics")
    assert [row["category"] for row in rows] == list(SUBJECTS) * 40
    assert float(rows[0].pop("confidence")) > 0.9
    assert rows[0] == {
        **{"item_id": "a0", "category": "sport", "source": "predicted", "id": "a0", "title": "The sport story"},
        **{"original_source": "wire", "published_at": "2020-01-02", "mood": "-1.5"},
    }


@pytest.mark.parametrize("flags", [["sport,politics", "--other"], ["sport,other,politics"]])
def test_a_subject_that_is_not_named_is_other(flags):
    assert categories("--categories", *flags) == ["sport", "politics", "other"] * 40


def test_a_catalogue_of_one_subject_is_not_split_among_the_names():
    Path("articles.csv").write_text("id,title\n" + "".join(f"{n},sport\n" for n in range(N_ARTICLES)))
    assert set(categories("--categories", "politics,sport,business")) == {"sport"}


def test_clusters_are_named_by_their_words_and_a_stray_is_other():
    with Path("articles.csv").open("a") as file:
        file.write("stray,Nothing at all\n")
    assert categories("--clusters", "3", "--other") == [*SUBJECTS * 40, "other"]


def test_clusters_of_vectors_with_no_text_are_numbered():
    Path("articles.csv").write_text("id,views\n" + "".join(f"{n},1\n" for n in range(9)))
    np.save("vectors.npy", encode(["sport"] * 6 + ["politics"] * 3))
    assert categories("--clusters", "2", "--vectors", "vectors.npy") == ["subject 1"] * 6 + ["subject 2"] * 3


def test_filled_gaps_keep_the_articles_columns_only_on_request():
    Path("articles.csv").write_text("id,title,category\n1,sport,A\n2,politics,B\n3,=sport,\n")
    assert list(label()[2]) == ["item_id", "category", "confidence", "source"]
    row = label("--keep-columns")[2]
    assert (row["category"], row["title"], len(row)) == ("A", "'=sport", 6)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--categories", "sport"], "needs 2 to"),
        (["--categories", "sport,Sport"], "twice"),
        (["--categories", "a|b,c"], "is no tag"),
        (["--categories", "a,b", "--vectors", "narrow.npy"], "dimension 3"),
        (["--clusters", "121"], "more than the 120 articles"),
        (["--other"], "needs --categories or --clusters"),
        ([], "give --categories or --clusters"),
    ],
)
def test_an_error_names_the_cause(flags, cause, capsys):
    np.save("narrow.npy", np.ones((N_ARTICLES, 3)))
    assert main(["label", "articles.csv", *flags]) == 1
    assert cause in capsys.readouterr().err
    assert not Path("labels.csv").exists()


@pytest.mark.parametrize(("rivals_nearby", "winner"), [(0, 1), (20, 0)])
def test_a_seldom_labelled_class_gets_the_articles_that_other_labels_avoid(rivals_nearby, winner):
    labels = np.array([0] * 40 + [1] + [-1] * 100)
    nearest = np.array([1] * rivals_nearby + [0] * (40 - rivals_nearby) + [1] + [0, 1] * 50)
    chances = np.tile(np.float32([0.9, 0.1]), (100, 1))
    _restore_scarce(chances, nearest, labels, np.array([40, 1]))
    assert chances.argmax(axis=1).tolist() == [0, winner] * 50


def test_one_or_two_labels_of_each_beat_the_nearest_centroid_on_real_news(shared):
    with gzip.open(shared / "data/ag_news.jsonl.gz") as file:
        truth = np.unique([json.loads(line)["category"] for line in file], return_inverse=True)[1][:1000]
    space = Space.of(np.load(shared / "data/ag_news_vectors.npz")["vectors"][:1000].astype(np.float32), 4)
    random = np.random.default_rng(0)
    for count in 1, 2:
        gains = []
        for _ in range(8):
            rows = np.array([random.choice(np.flatnonzero(truth == kind), count, replace=False) for kind in range(4)])
            labels = np.where(np.isin(np.arange(1000), rows), truth, -1)
            centres = space.vectors[rows].sum(axis=1)
            centroid = (space.vectors @ centres.T / np.linalg.norm(centres, axis=1)).argmax(axis=1)
            ours = classify_space(space, labels, 60)[0].argmax(axis=1)
            gains.append(np.mean(ours == truth[labels < 0]) - np.mean((centroid == truth)[labels < 0]))
        assert np.mean(gains) > 0.05


@pytest.mark.parametrize("output", ["labels.csv", "labels.tsv"])
def test_what_is_marked_for_a_spreadsheet_is_built_as_it_was(output, capsys):
    ids = ["-x", "=1+1", "@ann", "+5", "-7", "'-x", "'tis", "plain"]
    rows = [{"id": item, "title": "-sport", "category": "+18"} for item in ids]
    Path("articles.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert main(["label", "articles.jsonl", "--keep-columns", "--output", output]) == 0
    assert "Warning" not in capsys.readouterr().out
    assert main(["build", output, "--model", "news.pyrec"]) == 0
    rec = Recommender.load("news.pyrec")
    assert (rec.item_ids, rec.get_item("-x")["tags"]) == (ids, ["+18"])


@pytest.mark.parametrize("ids", [["7", "-8"], [7, "x"]])
def test_ids_that_only_json_keeps_are_pointed_out(ids, capsys):
    Path("articles.jsonl").write_text("".join(json.dumps({"id": item, "category": "a"}) + "\n" for item in ids))
    for output in ("labels.csv", "labels.jsonl"):
        assert main(["label", "articles.jsonl", "--output", output]) == 0
        assert ("write .jsonl" in capsys.readouterr().out) == (output == "labels.csv")
