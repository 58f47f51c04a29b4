"""How a sentence-embedding model asks to be run, as its own files say."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__: list[str] = []

MAX_TOKENS = 256  # of the default model, and of one whose files state no length
FILES = (
    "README.md",
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "[0-9]_*/config.json",
)
# From a text's token vectors. The scale is left out, since the result is normalised.
POOLINGS: dict[str, Callable[[NDArray[np.float32]], NDArray[np.float32]]] = {
    "cls": lambda rows: rows[0],
    "lasttoken": lambda rows: rows[-1],
    "max": lambda rows: rows.max(axis=0),
    "mean": lambda rows: rows.sum(axis=0),
    "mean_sqrt_len": lambda rows: rows.sum(axis=0),
    "weightedmean": lambda rows: np.arange(1, len(rows) + 1, dtype=np.float32) @ rows,
}
_NO_LIMIT = 10**9  # tokenizers with no length state a huge one
# The E5 family states its prefixes in the model card alone.
_CARD_PREFIXES = re.compile(r'should start with "(query: )" or "(passage: )"')


@dataclass(frozen=True)
class Recipe:
    pooling: str = "mean"  # a key of POOLINGS, or else the type of a module that only the ONNX file can run
    max_tokens: int = MAX_TOKENS
    query_prefix: str = ""
    document_prefix: str = ""
    pools_prefix: bool = True
    lower_case: bool = False


def read_recipe(folder: Path) -> Recipe:
    """A model with no modules.json is pooled by the mean, as Sentence Transformers does."""
    try:
        pooling, pools_prefix = _pooling(folder)
        own = _settings(folder / "sentence_bert_config.json")
        length = int(own.get("max_seq_length") or _length(folder))
        return Recipe(pooling, length, *_prefixes(folder), pools_prefix, bool(own.get("do_lower_case")))
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"the settings of the encoder in {folder} are damaged: {error!r}") from None


def check_poolable(recipe: Recipe) -> None:
    """Refuse a model whose vectors pyrec cannot make from those of its tokens."""
    if recipe.pooling not in POOLINGS:
        raise ValueError(
            f"the encoder has a module {recipe.pooling}; pyrec runs only Transformer, Pooling and Normalize, "
            "so it needs an ONNX file with the output sentence_embedding"
        )


def _pooling(folder: Path) -> tuple[str, bool]:
    modules = _settings(folder / "modules.json")
    for head in _settings(folder / "config.json").get("architectures") or ():
        if not modules and head.endswith("Classification"):
            raise ValueError(f"the model in {folder} is a {head}, not a sentence-embedding model")
    settings = {"pooling_mode": "mean"}
    for module in modules:
        library, kind = module["type"].partition(".")[0], module["type"].rpartition(".")[2]
        if library != "sentence_transformers" or kind not in ("Transformer", "Pooling", "Normalize"):
            return module["type"], True
        if kind == "Transformer" and module["path"]:
            raise ValueError(f"the encoder keeps its Transformer in {module['path']}; pyrec needs it at the top")
        if kind == "Pooling":
            path = folder / module["path"] / "config.json"
            if not (settings := _settings(path)):
                raise FileNotFoundError(f"the encoder's pooling is unknown: {path} is missing or empty")
    modes = settings.get("pooling_mode") or [
        re.sub("^pooling_mode_|_tokens?$", "", key)
        for key, on in settings.items()
        if key.startswith("pooling_mode_") and on
    ]
    mode = (modes if isinstance(modes, str) else " and ".join(modes)).removesuffix("_tokens")
    if mode not in POOLINGS:
        raise ValueError(f"the encoder pools by {mode or 'nothing'}; pyrec takes one of {', '.join(POOLINGS)}")
    return mode, bool(settings.get("include_prompt", True))


def _length(folder: Path) -> int:
    limits = (
        _settings(folder / "tokenizer_config.json").get("model_max_length"),
        _settings(folder / "config.json").get("max_position_embeddings"),
    )
    return min((limit for limit in limits if limit and 0 < limit < _NO_LIMIT), default=MAX_TOKENS)


def _prefixes(folder: Path) -> tuple[str, str]:
    settings = _settings(folder / "config_sentence_transformers.json")
    prompts = {name: text for name, text in (settings.get("prompts") or {}).items() if text}
    card = folder / "README.md"
    if not prompts and card.is_file() and (stated := _CARD_PREFIXES.search(card.read_text("utf-8", "replace"))):
        return stated[1], stated[2]
    default = prompts.get(settings.get("default_prompt_name"), "")
    document = next((prompts[name] for name in ("document", "passage", "corpus") if name in prompts), default)
    return prompts.get("query", default), document


def _settings(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
