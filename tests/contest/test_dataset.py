from pathlib import Path

import numpy as np
import pytest

from pyrec.contest.dataset import read_dataset

DATA = Path("dataset")
ITEMS, VECTORS = DATA / "item_data.json", DATA / "item_vectors.npy"

pytestmark = pytest.mark.usefixtures("folder")


def fingerprint():
    return read_dataset(DATA).fingerprint


def reverse_articles():
    ITEMS.write_text("".join(ITEMS.read_text().splitlines(keepends=True)[::-1]))


def test_the_fingerprint_follows_which_id_has_which_vector():
    before = fingerprint()
    reverse_articles()
    assert fingerprint() != before
    np.save(VECTORS, np.asfortranarray(np.load(VECTORS)[::-1], dtype=">f8"))
    assert fingerprint() == before


def test_without_vectors_the_fingerprint_follows_the_text_and_needs_no_encoder(monkeypatch):
    monkeypatch.setenv("PYREC_ENCODER_DIR", "nowhere")
    VECTORS.unlink()
    before = fingerprint()
    reverse_articles()
    assert fingerprint() == before
    ITEMS.write_text(ITEMS.read_text().replace('"h7"', '"h7!"'))
    assert fingerprint() != before


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((59, 4)), r"\(59, 4\).*60 articles"),
        (np.ones(60), r"\(60,\)"),
        (np.full((60, 4), "a"), "real numbers"),
        (np.full((60, 4), None), "not a complete NumPy array"),
        (np.where(np.arange(60)[:, None] == 9, np.nan, np.ones((60, 4))), "row 9 .*NaN"),
    ],
)
def test_bad_vectors_are_named(array, message):
    np.save(VECTORS, array)
    with pytest.raises(ValueError, match=f"item_vectors.npy.*{message}"):
        read_dataset(DATA)


@pytest.mark.parametrize("kept", [0, 20, 500])
def test_a_cut_off_vector_file_is_named(kept):
    VECTORS.write_bytes(VECTORS.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"item_vectors\.npy is not a complete"):
        read_dataset(DATA)


def test_articles_with_neither_text_nor_vectors_are_refused():
    VECTORS.unlink()
    ITEMS.write_text("".join(f'{{"item_id": {item}, "headline": ""}}\n' for item in range(60)))
    with pytest.raises(ValueError, match="has any text"):
        read_dataset(DATA)


def test_the_fingerprint_that_saved_models_hold_never_changes():
    ITEMS.write_text("".join(f'{{"item_id": {item}, "headline": "h"}}\n' for item in range(5)))
    (DATA / "user_data.json").write_text('{"user_id": 0, "history": [1]}\n')
    np.save(VECTORS, np.arange(1.0, 11).reshape(5, 2))
    assert fingerprint() == "vectors:1d8c80d01b0cbea2c08cb8f1c5d737f42e7ac8fae0c0ee0dd449e3637037c5e3"
