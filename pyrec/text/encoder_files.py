"""Find an encoder's files: in a folder, by a name on the Hugging Face Hub, or the default at its pinned revision."""

import hashlib
import os
from dataclasses import astuple, dataclass, field
from pathlib import Path

from pyrec.text.hub_models import ONNX_FILES, origin_of, ready_folder
from pyrec.text.recipe import Recipe, read_recipe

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

HUB = "hub:"  # in place of a folder, this starts the name of a model on the Hub
DEFAULT_ORIGIN = f"{REPOSITORY}@{REVISION}"

Folder = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Files:
    """An encoder, told from others by content. The default one is described without being downloaded."""

    name: str = REPOSITORY
    origin: str | None = DEFAULT_ORIGIN  # NAME@COMMIT, if it is known to come from the Hub
    recipe: Recipe = field(default_factory=Recipe)
    model_hash: str = SHA256[MODEL]
    tokenizer_hash: str = SHA256[TOKENIZER]
    local: tuple[Path, Path] | None = None
    # Whether the catalogue was encoded by the model's own sentence_embedding, if it has one. None where nothing says.
    own_output: bool | None = True

    @property
    def model(self) -> Path:
        return self.local[0] if self.local else fetch(MODEL)

    @property
    def tokenizer(self) -> Path:
        return self.local[1] if self.local else fetch(TOKENIZER)

    @property
    def fingerprint(self) -> str:
        # The default recipe adds nothing, so that caches from before there were others stay valid.
        recipe = "" if self.recipe == Recipe() else repr(astuple(self.recipe))
        may_use_own = self.own_output is not False and self.model_hash not in SHA256.values()
        return self.model_hash + self.tokenizer_hash + recipe + " own output" * may_use_own


def as_model_dir(model: Folder, model_dir: Folder = None) -> Folder:
    """Spell a folder or a name on the Hub as `model_dir` takes it. A folder that exists comes first."""
    if model is None:
        return model_dir
    if model_dir is not None:
        raise ValueError("give either model or model_dir, not both")
    if not os.fspath(model):
        raise ValueError("the encoder's name is empty")
    is_name = isinstance(model, str) and not model.startswith(HUB) and not Path(model).expanduser().is_dir()
    return f"{HUB}{model}" if is_name else model


def locate(model_dir: Folder) -> Files:
    """The encoder that is named here, else in the environment, else the default."""
    named = os.fspath(model_dir or os.environ.get("PYREC_ENCODER_DIR", ""))
    if named in ("", HUB + REPOSITORY, HUB + DEFAULT_ORIGIN):
        return Files()
    if named.startswith(HUB):
        return _files_in(ready_folder(name := named.removeprefix(HUB)), name)
    folder = Path(named).expanduser()
    if not folder.is_dir():
        raise FileNotFoundError(f"the encoder folder {folder} does not exist or is not a folder.\n{_instructions()}")
    return _files_in(folder, os.path.abspath(folder))


def _files_in(folder: Path, name: str) -> Files:
    recipe, tokenizer = read_recipe(folder), folder / TOKENIZER
    model = next((folder / file for file in ONNX_FILES if (folder / file).is_file()), None)
    if model is None and (folder / "config.json").is_file():
        raise FileNotFoundError(f"the encoder {name} has no ONNX file; make one with: pyrec export {name}")
    if model is None or not tokenizer.is_file():
        missing = Path(MODEL).name if model is None else TOKENIZER
        raise FileNotFoundError(f"the encoder folder {folder} has no {missing}.\n{_instructions()}")
    weights = sorted(model.parent.glob(f"{model.name}?data"))
    hashes = "".join(map(_sha256, [model, *weights])), _sha256(tokenizer)
    if set(hashes) <= set(SHA256.values()) and not (folder / "modules.json").exists():
        return Files(name, DEFAULT_ORIGIN, Recipe(), *hashes, (model, tokenizer))  # its own files omit its length
    return Files(name, origin_of(folder), recipe, *hashes, (model, tokenizer))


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


def _instructions() -> str:
    urls = "".join(f"  https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{name}\n" for name in (MODEL, TOKENIZER))
    advice = (
        "For the default encoder, download these two files (24 MB) into one folder, and set PYREC_ENCODER_DIR to it"
    )
    return f"{advice}:\n{urls.rstrip()}"


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
