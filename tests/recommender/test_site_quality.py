"""How good the look-ups, varied slates and hidden copies are, against NumPy."""

from pathlib import Path

import numpy as np
import pytest

from bench.helpers.workload import unit_vectors
from bench.site.copies import is_hidden, measure_copies, read_words
from bench.site.lookups import Truth, blends
from bench.site.variety import measure_variety
from pyrec import Recommender
from pyrec.sim import generate_catalogue

DATA = Path(__file__).parents[3] / "shared/data"
needs_news = pytest.mark.skipif(not DATA.exists(), reason="the real news is in ../shared, which is absent")


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


CATALOGUES = {
    "news": lambda rng: generate_catalogue(5000, 384),
    "all alike": lambda rng: unit(generate_catalogue(5000, 256) + 1.7 * unit(rng.standard_normal(256))),
    "no structure": lambda rng: unit(rng.standard_normal((5000, 128))),
    "narrow": lambda rng: unit(rng.standard_normal((5000, 16))),
}


@pytest.mark.parametrize("kind", CATALOGUES)
def test_similar_and_search_find_the_nearest(kind):
    unseen, vectors = np.split(CATALOGUES[kind](np.random.default_rng(0)), [150])
    rec, items = Recommender(vectors), list(range(150))
    assert Truth(vectors, vectors[items], items).recall([rec.similar(item) for item in items]) >= 0.95
    for queries in (unseen, blends(unseen)):
        assert Truth(vectors, queries).recall([rec.search(query) for query in queries]) >= 0.95


@pytest.mark.parametrize("is_real", [False, pytest.param(True, marks=needs_news)])
def test_nine_in_ten_see_all_three_interests(is_real):
    vectors = unit_vectors(DATA / "ag_news_vectors.npz") if is_real else generate_catalogue(4000, 384)
    for row in measure_variety(Recommender(vectors), vectors, 200, seed=0):
        # A single click may lie as near another interest as its own, so those readers are held to two in three.
        least = 134 if min(row["clicks"]) == 1 else 180
        assert (row["saw_all"] >= least) == (row["diversity"] > 0), row


@pytest.mark.parametrize(("cosine", "hidden"), [(1, True), (0.95, True), (0.88, True), (0.8, False)])
def test_a_copy_is_hidden_and_a_story_on_the_same_subject_is_not(cosine, hidden):
    rng = np.random.default_rng(0)
    vectors = unit(rng.standard_normal((1000, 384)))
    others = cosine * vectors[:50] + np.sqrt(1 - cosine**2) * unit(rng.standard_normal((50, 384)))
    rec = Recommender(np.vstack([vectors, others[:25]]), hide_copies=True)
    rec.add_items(range(1025, 1050), others[25:])
    assert [is_hidden(rec, item, 1000 + item) for item in range(50)] == [hidden] * 50


@needs_news
def test_real_rewordings_are_hidden_and_articles_written_apart_stay():
    vectors = unit_vectors(DATA / "ag_news_vectors.npz")
    rows = measure_copies(Recommender(vectors, hide_copies=True), vectors, read_words(DATA / "ag_news.jsonl.gz"))
    share = {kind: row["hidden"] / row["pairs"] for kind, row in rows.items()}
    assert share["word for word"] == 1
    assert share["lightly reworded"] >= 0.7
    assert share["written apart"] <= 0.01
