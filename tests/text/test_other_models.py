"""The default model's files, under other settings, stand in for other models."""

import json

import numpy as np
import pytest
from tokenizers import Tokenizer

from pyrec import Recommender
from pyrec.embedding import cached_vectors
from pyrec.encoder import Encoder
from pyrec.run import main
from pyrec.text.encoder_files import MODEL, TOKENIZER
from pyrec.text.runtime import onnxruntime
from tests.text.test_encoder import fetch_or_skip

THAI, CHINESE = "ธนาคารกลางคงอัตราดอกเบี้ย", "美国不会承认克里米亚公投"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PYREC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("PYREC_ENCODER_DIR", raising=False)
    fetch_or_skip(MODEL)


def model_in(folder, pooling="cls_token", last="Normalize"):
    (folder / "1_Pooling").mkdir(parents=True)
    for path in map(fetch_or_skip, (MODEL, TOKENIZER)):
        (folder / path.name).symlink_to(path)
    modules = {"Transformer": "", "Pooling": "1_Pooling", last: "2"}
    for name, settings in {
        "modules": [{"type": f"sentence_transformers.models.{kind}", "path": path} for kind, path in modules.items()],
        "1_Pooling/config": {f"pooling_mode_{pooling}": True},
        "sentence_bert_config": {"max_seq_length": 6},
        "config_sentence_transformers": {"prompts": {"query": "find ", "passage": "news "}},
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(settings))
    return folder


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [("cls_token", lambda r: r[0]), ("max_tokens", lambda r: r.max(0)), ("mean_tokens", lambda r: r.mean(0))],
)
def test_a_model_is_run_as_its_files_say(tmp_path, pooling, pool):
    encoder = Encoder(model=model_in(tmp_path, pooling))
    session = onnxruntime.InferenceSession(str(fetch_or_skip(MODEL)))
    for query, prefix in ((True, "find"), (False, "news")):
        tokenizer = Tokenizer.from_file(fetch_or_skip(TOKENIZER)).compile()
        ids = np.array([tokenizer.encode(f"{prefix} rates rise again", padding=None).ids])
        expected = pool(
            session.run(None, {"input_ids": ids, "attention_mask": ids**0, "token_type_ids": 0 * ids})[0][0]
        )
        (vector,) = encoder.encode(["rates rise again and again"], query=query)
        np.testing.assert_allclose(vector, expected / np.linalg.norm(expected), atol=1e-3)


def test_an_unsupported_module_is_named(tmp_path):
    with pytest.raises(ValueError, match="Dense"):
        Encoder(model=model_in(tmp_path, last="Dense"))


@pytest.mark.parametrize(("text", "script"), [(THAI, "Thai"), (CHINESE, "Chinese")])
def test_an_unknown_script_is_named(text, script):
    for encode in (Encoder().encode, cached_vectors):
        with pytest.raises(ValueError, match=f"{script}.*pyrec export"):
            encode([text])


@pytest.mark.filterwarnings("error")
def test_a_little_that_is_unreadable_is_no_error():
    encoder = Encoder()
    assert len(encoder.encode(["Goal🎉", "🎉🎉🎉", "A weekend in กรุงเทพมหานคร", "Rødgrød på øen"])) == 4
    with pytest.warns(UserWarning, match="Thai script of 1 of 21"):
        encoder.encode([THAI] + ["Rain"] * 20)


def test_a_built_model_keeps_its_encoder(tmp_path, capsys):
    folder, other = model_in(tmp_path / "cls"), model_in(tmp_path / "max", "max_tokens")
    (articles := tmp_path / "a.csv").write_text("id,title\n1,Rates rise\n2,Cup final\n")
    model = str(tmp_path / "m.pyrec")
    cached_vectors(["Rates rise", "Cup final"], model=other)
    assert main(["build", str(articles), "--model", model, "--encoder", str(folder)]) == 0
    loaded, encoder = Recommender.load(model), Encoder(folder)
    assert loaded.get_item(1)["vector"] @ encoder.encode(["Rates rise"])[0] > 0.99
    (query,) = encoder.encode(["football"], query=True)
    assert loaded.search("football", with_scores=True) == loaded.search(query, with_scores=True)
    assert main(["serve", "--model", model, "--port", "0", "--encoder", str(other)]) == 1
    assert f"encoded with {folder}, not with {other}" in capsys.readouterr().err
