"""A model file's record of the encoder that made its vectors, by which later text is encoded alike."""

import hashlib
import json
import os
import warnings
from contextlib import suppress
from dataclasses import astuple, replace

from pyrec.text.encoder_files import HUB, Files, Folder, locate

__all__: list[str] = []

KEY = "pyrec.encoder"  # in a recommender's metadata


def note_of(model_dir: Folder) -> dict[str, str]:
    """The entry for a recommender's metadata."""
    return {KEY: json.dumps(_described(locate(model_dir)))}


def note_if_found(model_dir: Folder) -> dict[str, str]:
    """For vectors that are given. They need no encoder, so a folder that holds none is no reason to stop."""
    try:
        return note_of(model_dir) if model_dir else {}
    except (OSError, ValueError) as error:
        if str(model_dir).startswith(HUB):
            raise
        cause = str(error).partition("\n")[0]
        warnings.warn(f"the vectors are given, and no encoder is recorded for them: {cause}", stacklevel=2)
        return {}


def files_for(record: str | None, model_dir: Folder = None) -> Files:
    """The recorded encoder. `model_dir` may say where it is now; with no record, it may name any."""
    if record is None:
        return replace(locate(model_dir), own_output=None)
    wanted = json.loads(record)
    if model_dir:
        _check_hub_name(wanted, model_dir)
        return _matching(wanted, locate(model_dir))
    # A local copy spares a download.
    built_with = wanted["name"] if os.path.isabs(wanted["name"]) else None
    for folder in filter(None, (os.environ.get("PYREC_ENCODER_DIR"), built_with)):
        with suppress(ValueError, OSError):
            return _matching(wanted, locate(folder))
    if not wanted["origin"] and not os.path.isdir(wanted["name"]):
        raise FileNotFoundError(
            f"the catalogue's encoder {wanted['name']} is gone; name a copy with --encoder or PYREC_ENCODER_DIR"
        )
    return _matching(wanted, locate(HUB + wanted["origin"] if wanted["origin"] else wanted["name"]))


def check_flag(record: str | None, model_dir: Folder) -> None:
    """For a command that encodes nothing itself, so nothing is downloaded."""
    if record is not None and model_dir:
        _check_hub_name(json.loads(record), model_dir)
        if os.path.isdir(os.path.expanduser(model_dir)) or (
            os.fspath(model_dir).startswith(HUB) and not json.loads(record)["origin"]
        ):
            _matching(json.loads(record), locate(model_dir))


def _described(files: Files) -> dict[str, str | bool | None]:
    reading = hashlib.sha256(repr((files.tokenizer_hash, astuple(files.recipe))).encode()).hexdigest()
    names = {"name": files.name, "origin": files.origin}
    return {**names, "weights": files.model_hash, "reading": reading, "own_output": True}


def _check_hub_name(wanted: dict[str, str], model_dir: str | os.PathLike[str]) -> None:
    named = os.fspath(model_dir)
    if named.startswith(HUB) and wanted["origin"]:
        name = named.removeprefix(HUB)
        if name.partition("@")[0].lower() != wanted["origin"].partition("@")[0].lower():
            raise _mismatch(wanted, name)


def _matching(wanted: dict[str, str], files: Files) -> Files:
    """Two exports of one model differ in their bytes, and hardly in their vectors."""
    found = _described(files)
    same_weights = found["weights"] == wanted["weights"] or (files.origin and files.origin == wanted["origin"])
    if not same_weights or found["reading"] != wanted["reading"]:
        raise _mismatch(wanted, files.name)
    # A record without this is of vectors that were pooled from the tokens, and new ones must lie in their space.
    return replace(files, own_output=bool(wanted.get("own_output")))


def _mismatch(wanted: dict[str, str], name: str) -> ValueError:
    if name == wanted["name"]:
        return ValueError(
            f"the encoder {name} has changed since the catalogue was encoded; "
            f"name {wanted['origin'] or 'a copy of the old one'} with --encoder, or build the model again"
        )
    return ValueError(
        f"the catalogue was encoded with {wanted['name']}, not with {name}; "
        "leave out --encoder, or build the model again"
    )
