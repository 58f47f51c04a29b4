"""The BERT family's forward pass in torch, for `pyrec export`.

The transformers library cannot be installed beside the tokenizers 1.0 that pyrec needs.
"""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch.nn import functional

__all__: list[str] = []

FAMILY = ("bert", "camembert", "roberta", "xlm-roberta")
WEIGHTS = "model.safetensors"


def read_config(folder: Path) -> dict[str, Any]:
    config = json.loads((folder / "config.json").read_bytes())
    if config.get("model_type") not in FAMILY:
        raise ValueError(f"cannot export a model of type {config.get('model_type')}, only {', '.join(FAMILY)}")
    for key, usual in (("hidden_act", "gelu"), ("position_embedding_type", "absolute"), ("auto_map", None)):
        if config.get(key, usual) != usual:
            raise ValueError(f"cannot export a model whose {key} is {config[key]}")
    return config


class Bert(torch.nn.Module):
    """From one text's token ids to its token vectors. A text on its own needs no mask."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.config = read_config(folder)
        weights = {
            name.removeprefix("bert.").removeprefix("roberta."): tensor.float()
            for name, tensor in load_file(folder / WEIGHTS).items()
        }
        for name, tensor in weights.items():  # otherwise they become constants, which are not quantised
            self.register_buffer(name.replace(".", "_"), tensor)

    def _weight(self, name: str) -> Any:
        return getattr(self, name.replace(".", "_"))

    def forward(self, ids: Any) -> Any:
        first = 0 if self.config["model_type"] == "bert" else self.config.get("pad_token_id", 1) + 1
        positions = torch.arange(ids.shape[1]) + first
        rows = functional.embedding(ids, self._weight("embeddings.word_embeddings.weight"))
        rows = rows + functional.embedding(positions, self._weight("embeddings.position_embeddings.weight"))
        rows = self._norm("embeddings", rows + self._weight("embeddings.token_type_embeddings.weight")[0])
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._linear(f"{layer}.attention.output.dense", self._attend(f"{layer}.attention.self", rows))
            rows = self._norm(f"{layer}.attention.output", rows + attended)
            wide = functional.gelu(self._linear(f"{layer}.intermediate.dense", rows))
            rows = self._norm(f"{layer}.output", rows + self._linear(f"{layer}.output.dense", wide))
        return rows

    def _attend(self, name: str, rows: Any) -> Any:
        width, heads = self.config["hidden_size"], self.config["num_attention_heads"]
        query, key, value = (
            self._linear(f"{name}.{part}", rows).reshape(1, -1, heads, width // heads).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        shares = (query @ key.transpose(2, 3) * (width // heads) ** -0.5).softmax(-1)
        return (shares @ value).transpose(1, 2).reshape(1, -1, width)

    def _linear(self, name: str, rows: Any) -> Any:
        return rows @ self._weight(f"{name}.weight").T + self._weight(f"{name}.bias")

    def _norm(self, name: str, rows: Any) -> Any:
        scale, shift = (self._weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self.config.get("layer_norm_eps", 1e-12)
        return functional.layer_norm(rows, (self.config["hidden_size"],), scale, shift, epsilon)
