"""Find the encoder's model and tokenizer: in a local folder, or at a pinned revision of the Hugging Face Hub."""

import hashlib
import os
from pathlib import Path

__all__: list[str] = []

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MODEL = "onnx/model_quantized.onnx"
FLOAT_MODEL = "onnx/model.onnx"
TOKENIZER = "tokenizer.json"
SHA256 = {
    MODEL: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    FLOAT_MODEL: "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}

Folder = str | os.PathLike[str] | None


def locate(model_dir: Folder) -> tuple[Path, Path]:
    """The model and the tokenizer, downloaded if no folder is named and they are not yet cached."""
    return local_files(model_dir) or (fetch(MODEL), fetch(TOKENIZER))


def fingerprint(model_dir: Folder) -> str:
    """Identify the files that `locate` would give, by content, without downloading them."""
    files = local_files(model_dir)
    return "".join(map(_sha256, files)) if files else SHA256[MODEL] + SHA256[TOKENIZER]


def fetch(name: str) -> Path:
    """A file of the pinned revision. The network is touched only if it is not in the Hub's cache."""
    import huggingface_hub as hub

    path = hub.try_to_load_from_cache(REPOSITORY, name, revision=REVISION)
    if not isinstance(path, str):
        try:
            # The download retries for minutes when there is no network; this asks once.
            url = hub.hf_hub_url(REPOSITORY, name, revision=REVISION)
            hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
            path = hub.hf_hub_download(REPOSITORY, name, revision=REVISION)
        except Exception as error:  # the errors of the Hub's HTTP client share no other base
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise OSError(f"cannot download the text encoder ({cause}).\n{_instructions()}") from error
    if _sha256(Path(path)) != SHA256[name]:
        raise OSError(f"{os.path.realpath(path)} is damaged; delete it and {path}, and it will be downloaded again")
    return Path(path)


def local_files(model_dir: Folder) -> tuple[Path, Path] | None:
    """The model and the tokenizer in the folder that is named here or in the environment, if one is."""
    named = model_dir or os.environ.get("PYREC_ENCODER_DIR")
    if not named:
        return None
    folder = Path(named).expanduser()
    if not folder.is_dir():
        raise FileNotFoundError(f"the encoder folder {folder} does not exist or is not a folder.\n{_instructions()}")
    models = [folder / place for name in (MODEL, FLOAT_MODEL) for place in (name, Path(name).name)]
    model = next((path for path in models if path.is_file()), None)
    if model is None or not (folder / TOKENIZER).is_file():
        missing = Path(MODEL).name if model is None else TOKENIZER
        raise FileNotFoundError(f"the encoder folder {folder} has no {missing}.\n{_instructions()}")
    return model, folder / TOKENIZER


def _instructions() -> str:
    urls = "".join(f"  https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{name}\n" for name in (MODEL, TOKENIZER))
    return f"Download these two files (24 MB) into one folder, and set PYREC_ENCODER_DIR to it:\n{urls.rstrip()}"


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
