"""`pyrec export`: from a model's PyTorch weights to an int8 ONNX file."""

import logging
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pyrec.base.extras import require
from pyrec.base.files import replacing
from pyrec.base.vectors import unit_rows
from pyrec.text import hub_models, recipe
from pyrec.text.encoder import Encoder
from pyrec.text.encoder_files import HUB, MODEL, TOKENIZER, as_model_dir

__all__: list[str] = []

LEAST_COSINE = 0.95  # below it, the export is broken rather than rounded
_PROBES = (
    "Cup final tonight",
    "The central bank holds interest rates as inflation slows",
    "Heavy rain flooded roads in the north on Monday. Schools stay shut, and trains are not expected before Friday.",
)


class Exported(NamedTuple):
    folder: Path
    dimension: int
    cosine: float  # to the original, on a few sentences


def export_model(name: str, output: Path | None = None) -> Exported:
    """Into `output`; else a folder's ONNX file goes into that folder, and a model of the Hub into pyrec's cache."""
    if output is not None and output.exists():
        raise FileExistsError(f"{output} exists already; name a new folder")
    named = os.fspath(as_model_dir(name) or "")
    is_folder, name = not named.startswith(HUB), named.removeprefix(HUB)
    home = Path(name).expanduser() if is_folder else hub_models.kept_folder(name)
    for module in ("torch", "onnx", "safetensors"):
        require(module, "export")
    from pyrec.text import bert

    origin = None if is_folder else hub_models.look_up(name)[0]
    source = home if is_folder else hub_models.download(str(origin), recipe.FILES)
    recipe.check_poolable(recipe.read_recipe(source))  # refuses a model before its weights are fetched
    bert.read_config(source)
    if origin:
        hub_models.download(origin, [bert.WEIGHTS])
    for needed in (TOKENIZER, bert.WEIGHTS):
        if not (source / needed).is_file():
            raise FileNotFoundError(f"the model {name} has no {needed}")

    with tempfile.TemporaryDirectory() as temporary:
        (ready := Path(temporary, "ready")).mkdir()
        hub_models.copy_files(source, ready, recipe.FILES)
        if origin:
            (ready / hub_models.ORIGIN).write_text(origin, "utf-8")
        try:
            with _quietly():
                original = bert.Bert(source).eval()
                _write_onnx(original, Path(temporary, "float.onnx"), ready / MODEL)
        except Exception as error:  # the errors of torch, safetensors and onnx share no other base
            raise ValueError(f"cannot export {name}: {error}") from error
        encoder = Encoder(ready)
        if not (cosine := _cosine(original, encoder)) >= LEAST_COSINE:
            raise ValueError(f"{name} does not survive int8: its vectors have a cosine of {cosine:.3f} to the original")
        if is_folder and output is None:
            (home / MODEL).parent.mkdir(exist_ok=True)
            with replacing(home / MODEL) as file:
                shutil.copyfile(ready / MODEL, file)
        else:
            with hub_models.filling(output or home) as staging:
                shutil.copytree(ready, staging, dirs_exist_ok=True)
    return Exported(output or home, encoder.dimension, cosine)


def _write_onnx(original: Any, float_file: Path, int8_file: Path) -> None:
    import torch

    from pyrec.text.runtime import quantize_dynamic

    torch.onnx.export(
        original,
        (torch.arange(4, 12)[None],),
        str(float_file),
        input_names=["input_ids"],
        output_names=["last_hidden_state"],
        dynamic_axes={"input_ids": {1: "tokens"}, "last_hidden_state": {1: "tokens"}},
        dynamo=False,
        opset_version=17,
    )
    int8_file.parent.mkdir()
    # Weights of 7 bits, since full ones overflow on processors without VNNI.
    quantize_dynamic(float_file, int8_file, per_channel=True, reduce_range=True)


def _cosine(original: Any, encoder: Encoder) -> float:
    import torch

    with torch.no_grad():
        rows = [original(torch.tensor([encoder._tokens(text)]))[0].numpy() for text in _PROBES]
    expected = map(recipe.POOLINGS[encoder._recipe.pooling], rows)
    pairs = zip(_PROBES, expected, strict=True)
    return float(np.mean([encoder._encode_one("", text) @ unit_rows(vector) for text, vector in pairs]))


@contextmanager
def _quietly() -> Iterator[None]:
    """The libraries' advice is for their own users; the comparison with the original is the check."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
