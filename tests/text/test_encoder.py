import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tokenizers import Padding, Tokenizer

from pyrec.tables import read_articles
from pyrec.text.encoder import Encoder
from pyrec.text.encoder_files import FLOAT_MODEL, MODEL, REVISION, TOKENIZER, fetch, locate
from pyrec.text.runtime import onnxruntime

TEXTS = ["The bank raised interest rates again", "Goal!", "Borrowing costs go up as the central bank acts", ""]


@pytest.fixture(scope="module", autouse=True)
def no_named_folder():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYREC_ENCODER_DIR", raising=False)
        yield


def fetch_or_skip(name):
    try:
        return fetch(name)
    except OSError as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip(str(error).partition("\n")[0])


@pytest.fixture(scope="module")
def files():
    return fetch_or_skip(MODEL), fetch_or_skip(TOKENIZER)


@pytest.fixture(scope="module")
def encoder(files):
    return Encoder()


@pytest.fixture
def folder(files, tmp_path):
    for path in files:
        shutil.copyfile(path, tmp_path / path.name)
    return tmp_path


def test_agrees_with_a_padded_float32_batch(encoder, files):
    encodings = Tokenizer.from_file(files[1]).compile().encode_batch(TEXTS, padding=Padding())
    tokens = np.array([encoding.ids for encoding in encodings])
    mask = np.array([encoding.attention_mask for encoding in encodings])
    session = onnxruntime.InferenceSession(str(fetch_or_skip(FLOAT_MODEL)))
    (hidden,) = session.run(None, {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * tokens})
    expected = (hidden * mask[..., None]).sum(axis=1)
    cosines = (encoder.encode(TEXTS) * expected).sum(axis=1) / np.linalg.norm(expected, axis=1)
    assert cosines.min() > 0.98


def test_agrees_with_the_reference_vectors(encoder, shared):
    rows = read_articles(shared / "data/ag_news.jsonl.gz").table[::100]  # the reference kept their markup
    texts = (rows["headline"] + " " + rows["short_description"]).tolist()
    expected = np.load(shared / "data/ag_news_vectors.npz")["vectors"][::100].astype(np.float32)
    cosines = (encoder.encode(texts) * expected).sum(axis=1) / np.linalg.norm(expected, axis=1)
    assert cosines.mean() > 0.99
    assert cosines.min() > 0.975


def test_any_text_gives_a_unit_row(encoder):
    vectors = encoder.encode(["", " ", "\0", "half \ud83d", "新闻 🎉", "[PAD] [SEP]", "x" * 1_000_000])
    assert (vectors.shape, vectors.dtype) == ((7, 384), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert encoder.encode([]).shape == (0, 384)


def test_a_vector_does_not_depend_on_its_batch(encoder):
    np.testing.assert_array_equal(encoder.encode(TEXTS), [encoder.encode([text])[0] for text in TEXTS])


def test_kinds_of_space_are_alike(encoder):
    np.testing.assert_array_equal(*encoder.encode(["rates rise again", " rates\u00a0rise\r\n\tagain"]))


def test_exactly_256_tokens_count(encoder):
    start = "word " * 253  # with the two special tokens, room for one more
    cat, dog, longer = encoder.encode([start + "cat", start + "dog", start + "cat " + "dog " * 5000])
    assert not np.array_equal(cat, dog)
    np.testing.assert_array_equal(cat, longer)


@pytest.mark.parametrize(("texts", "message"), [("one", "not one string"), (["a", None], "text 1 is None")])
def test_refuses_what_is_not_texts(encoder, texts, message):
    with pytest.raises(ValueError, match=message):
        encoder.encode(texts)


def test_a_local_copy_is_the_same_encoder(encoder, folder):
    np.testing.assert_array_equal(Encoder(folder).encode(TEXTS), encoder.encode(TEXTS))
    assert locate(folder).fingerprint == locate(None).fingerprint


@pytest.mark.parametrize("name", ["model_quantized.onnx", "tokenizer.json"])
def test_a_damaged_or_missing_file_is_named(folder, monkeypatch, name):
    monkeypatch.setenv("PYREC_ENCODER_DIR", str(folder))
    os.truncate(folder / name, 1000)
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        Encoder()
    (folder / name).unlink()
    with pytest.raises(FileNotFoundError, match=f"has no {name}"):
        Encoder()


def test_a_cached_model_needs_no_network(files, monkeypatch):
    def forbidden(*arguments, **options):
        pytest.fail("asked the Hub")

    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", forbidden)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", forbidden)
    assert Encoder().encode(["offline"]).shape == (1, 384)


def test_with_no_network_and_no_model_the_error_says_what_to_do(tmp_path):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{refusing.getsockname()[1]}", "HF_HUB_CACHE": str(tmp_path)}
        result = subprocess.run(
            [sys.executable, "-c", "from pyrec.text.encoder import Encoder; Encoder()"],
            env=os.environ | hub | {"NO_PROXY": "*", "no_proxy": "*"},
            cwd=Path(__file__).parents[2],
            capture_output=True,
            text=True,
        )
    message = result.stderr.rpartition("OSError: ")[2]
    assert message.startswith("cannot download the text encoder")
    assert all(part in message for part in ("PYREC_ENCODER_DIR", f"{REVISION}/{MODEL}", f"{REVISION}/{TOKENIZER}"))
    assert "Retrying" not in result.stderr
