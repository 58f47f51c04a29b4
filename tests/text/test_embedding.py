import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pyrec.embedding import cached_vectors, embed_file
from pyrec.tables.vectors import read_vectors
from pyrec.text.embedding import CHECKPOINT_TEXTS


def vectors_of(texts):
    return np.array([np.random.default_rng(zlib.crc32(text.encode())).random(384, np.float32) for text in texts])


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    """Stands in for the encoder, and records what it is asked."""

    class Recording:
        loads, asked, interrupt_after = 0, (), None

        dimension = 384

        @classmethod
        def _of(cls, files):
            cls.loads += 1
            return cls()

        def _encode_all(self, texts):
            if len(Recording.asked) == Recording.interrupt_after:
                raise KeyboardInterrupt
            Recording.asked += tuple(texts)
            return vectors_of(texts)

    monkeypatch.setattr("pyrec.text.encoder.Encoder", Recording)
    monkeypatch.setenv("PYREC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("PYREC_ENCODER_DIR", raising=False)
    return Recording


def check(texts, **options):
    np.testing.assert_array_equal(cached_vectors(texts, progress=False, **options), vectors_of(texts))


def articles(folder, titles):
    path = folder / "articles.csv"
    path.write_text("id,title\n" + "".join(f"{1000 - row},{title}\n" for row, title in enumerate(titles)))
    return path


def test_only_new_texts_are_encoded_and_rows_follow_the_file(tmp_path, model):
    output = tmp_path / "vectors"
    assert embed_file(articles(tmp_path, "abac"), output) == (3, 1)
    np.testing.assert_array_equal(np.load(output), vectors_of("abac"))
    assert embed_file(articles(tmp_path, "cdb"), output) == (1, 2)
    np.testing.assert_array_equal(np.load(output), vectors_of("cdb"))
    assert model.asked == tuple("abcd")


def test_a_full_cache_needs_no_model(model):
    check(["a", "b"])
    check(["b", "a", "b"])
    assert model.loads == 1


def test_an_interrupted_run_keeps_the_old_output_and_resumes(tmp_path, model):
    titles = [f"story {number}" for number in range(CHECKPOINT_TEXTS + 10)]
    path, output = articles(tmp_path, titles), tmp_path / "vectors.npy"
    output.write_text("old")
    model.interrupt_after = CHECKPOINT_TEXTS
    with pytest.raises(KeyboardInterrupt):
        embed_file(path, output)
    assert output.read_text() == "old"
    model.interrupt_after = None
    assert embed_file(path, output) == (10, CHECKPOINT_TEXTS)
    np.testing.assert_array_equal(np.load(output), vectors_of(titles))


def test_another_model_has_its_own_cache(tmp_path, model):
    (tmp_path / "tokenizer.json").write_text("{}")
    for weights in ("one", "two", "one"):
        (tmp_path / "model.onnx").write_text(weights)
        check(["a"], model_dir=tmp_path)
    assert model.asked == ("a", "a")


def test_a_damaged_vector_is_encoded_again(tmp_path, model):
    check(["a", "b"])
    (database,) = (tmp_path / "cache").iterdir()
    database.write_bytes(database.read_bytes().replace(vectors_of("b").tobytes()[:64], bytes(64)))
    check(["a", "b"])
    assert model.asked == ("a", "b", "b")


def test_an_unusable_cache_costs_only_a_warning(tmp_path, monkeypatch):
    check(["a"])
    (database,) = (tmp_path / "cache").iterdir()
    database.write_text("not a database" * 100)
    with pytest.warns(UserWarning, match=database.name):
        check(["a", "a"])
    monkeypatch.setenv("PYREC_CACHE_DIR", str(database))
    with pytest.warns(UserWarning, match="without the vector cache"):
        check(["a"])


@pytest.mark.filterwarnings("error")
def test_runs_may_share_a_cache(model):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, [[str(number) for number in range(start, start + 300)] for start in range(0, 400, 100)]))
    loads = model.loads
    check([str(number) for number in range(600)])
    assert model.loads == loads


@pytest.mark.parametrize(
    ("titles", "output", "message"),
    [("a", "absent/v.npy", "no folder"), ("a", "articles.csv", "would overwrite"), ([""], "v.npy", "no article has")],
)
def test_bad_requests_fail_before_any_work(tmp_path, model, titles, output, message):
    path = articles(tmp_path, titles)
    with pytest.raises((ValueError, OSError), match=message):
        embed_file(path, tmp_path / output)
    assert (model.loads, list(tmp_path.iterdir())) == (0, [path])


@pytest.mark.parametrize("name", ["v.npy", "v.npz"])
def test_what_is_embedded_reads_back_as_vectors(tmp_path, name):
    (tmp_path / "a.csv").write_text("id,title\n1,One\n2,Two\n")
    embed_file(tmp_path / "a.csv", tmp_path / name, progress=False)
    np.testing.assert_array_equal(read_vectors(tmp_path / name), vectors_of(["One", "Two"]))
