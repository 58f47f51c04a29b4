import json
import shutil

import pytest

from pyrec.embedding import cached_vectors
from pyrec.run import main
from pyrec.text.encoder_files import MODEL, TOKENIZER
from tests.text.test_encoder import fetch_or_skip


def test_an_exported_folder_is_int8_and_has_its_own_dimension(tmp_path, monkeypatch):
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("onnx")
    save_file = pytest.importorskip("safetensors.torch").save_file
    monkeypatch.setenv("PYREC_CACHE_DIR", str(tmp_path / "cache"))
    torch.manual_seed(0)
    tables = {"word": 30522, "position": 256, "token_type": 2}
    weights = {f"embeddings.{name}_embeddings.weight": torch.randn(rows, 32) for name, rows in tables.items()}
    weights |= {"embeddings.LayerNorm.weight": torch.ones(32), "embeddings.LayerNorm.bias": torch.zeros(32)}
    save_file(weights, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert", "hidden_size": 32, "num_hidden_layers": 0}))
    shutil.copyfile(fetch_or_skip(TOKENIZER), tmp_path / TOKENIZER)
    with pytest.raises(FileNotFoundError, match="pyrec export"):
        cached_vectors(["Rain"], model=tmp_path)
    assert main(["export", str(tmp_path)]) == 0
    assert (tmp_path / MODEL).stat().st_size < (tmp_path / "model.safetensors").stat().st_size / 3
    for _ in ("encoded", "cached"):
        assert cached_vectors(["Rain"], model=tmp_path).shape == (1, 32)
