"""ONNX files that give a text's vector themselves."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

from pyrec import Recommender
from pyrec.embedding import cached_vectors
from pyrec.encoder import Encoder
from pyrec.run import main
from pyrec.text.encoder import RECIPE
from pyrec.text.encoder_files import TOKENIZER, locate
from pyrec.text.record import KEY, files_for
from pyrec.text.vector_cache import VectorCache
from tests.text.test_encoder import fetch_or_skip

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TABLE = np.random.default_rng(0).normal(size=(30522, 8)).astype(np.float32)
ROWS = TABLE[[101, 4542, 102]]  # the tokens of "rain"
POOLED, OWN = (vector / np.linalg.norm(vector) for vector in (ROWS.mean(axis=0), ROWS.max(axis=0)))


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setenv("PYREC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("PYREC_ENCODER_DIR", raising=False)

    def model(name="sentence_embedding", with_tokens=True):
        nodes = [
            helper.make_node("Gather", ["table", "input_ids"], ["token_embeddings"]),
            helper.make_node("ReduceMax", ["token_embeddings"], [name], axes=[1], keepdims=0),
        ]
        shapes = ({"token_embeddings": [1, "n", 8]} if with_tokens else {}) | {name: [1, 8]}
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, shape) for output, shape in shapes.items()]
        ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "n"])
        graph = helper.make_graph(nodes, "encoder", [ids], outputs, [numpy_helper.from_array(TABLE, "table")])
        save(
            helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), tmp_path / "model.onnx"
        )
        (tmp_path / TOKENIZER).symlink_to(fetch_or_skip(TOKENIZER))
        return tmp_path

    return model


def check(vectors, expected):
    np.testing.assert_allclose(vectors, [expected], atol=1e-6)


@pytest.mark.parametrize("with_tokens", [True, False])
def test_the_own_output_is_used(model, with_tokens):
    check(Encoder(model(with_tokens=with_tokens)).encode(["rain"]), OWN)


def test_it_runs_the_modules_that_pyrec_cannot(model):
    folder = model()
    (folder / "modules.json").write_text(json.dumps([{"type": "sentence_transformers.models.Dense", "path": "2"}]))
    check(Encoder(folder).encode(["rain"]), OWN)


def test_an_output_that_is_passed_over_is_named(model):
    with pytest.warns(UserWarning, match="not its text_embeds"):
        check(Encoder(model("text_embeds")).encode(["rain"]), POOLED)


def test_pooled_vectors_in_the_cache_are_not_taken_for_it(model):
    files = locate(folder := model())
    cache = VectorCache(f"{RECIPE} {files.model_hash}{files.tokenizer_hash}")
    cache.store(["rain"], POOLED[None])
    cache.close()
    check(cached_vectors(["rain"], model_dir=folder), OWN)


def test_new_vectors_stay_in_the_space_of_the_catalogue(model):
    folder = model()
    (folder / "a.csv").write_text("id,title\n1,rain\n2,sun\n")
    assert main(["build", str(folder / "a.csv"), "--model", str(folder / "m"), "--encoder", str(folder)]) == 0
    record = Recommender.load(folder / "m").metadata[KEY]
    check(Encoder._of(files_for(record)).encode(["rain"]), OWN)

    of_pooled = {name: json.loads(record)[name] for name in ("name", "origin", "weights", "reading")}
    with pytest.warns(UserWarning, match="as the catalogue's were"):
        check(Encoder._of(files_for(json.dumps(of_pooled))).encode(["rain"]), POOLED)
    with pytest.warns(UserWarning, match="does not record what made its vectors"):
        check(Encoder._of(files_for(None, folder)).encode(["rain"]), OWN)
