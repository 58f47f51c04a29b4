"""Models named on the Hugging Face Hub. Each is kept as a whole folder in pyrec's cache, so later runs are offline."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pyrec.text import recipe
from pyrec.text.vector_cache import cache_folder

__all__: list[str] = []

ONNX_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # the best first
ORIGIN = "pyrec_origin.txt"  # holds NAME@COMMIT
_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@\w[\w.-]*)?", re.ASCII)


def kept_folder(name: str) -> Path:
    """Where NAME or NAME@REVISION is kept, or would be."""
    if not _NAME.fullmatch(name):
        raise FileNotFoundError(f"the encoder {name} is neither a folder nor a name on the Hub, such as owner/model")
    folder = cache_folder() / "encoders" / name.replace("/", "--")
    unpinned = folder.with_name(folder.name.partition("@")[0])
    return unpinned if origin_of(unpinned) == name else folder


def origin_of(folder: Path) -> str | None:
    return (folder / ORIGIN).read_text("utf-8").strip() if (folder / ORIGIN).is_file() else None


def ready_folder(name: str) -> Path:
    """The model with its ONNX file, downloaded if it was neither exported nor downloaded before."""
    folder = kept_folder(name)
    if not folder.is_dir():
        origin, files = look_up(name)
        recipe.read_recipe(download(origin, recipe.FILES))  # refuses a model before its weights are fetched
        onnx = next((file for file in ONNX_FILES if file in files), None)
        if onnx is None:
            raise FileNotFoundError(f"the encoder {name} has no ONNX file; make one with: pyrec export {name}")
        wanted = (*recipe.FILES, f"{onnx}*")  # large models keep their weights beside the graph
        with filling(folder) as staging:
            copy_files(download(origin, wanted), staging, wanted)
            (staging / ORIGIN).write_text(origin, "utf-8")
    return folder


def look_up(name: str) -> tuple[str, list[str]]:
    """NAME@COMMIT, and the model's files. This asks once, where a download would retry for minutes."""
    import huggingface_hub as hub

    repository, _, revision = name.partition("@")
    with _naming_failure(name):
        model = hub.model_info(repository, revision=revision or None, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
    return f"{repository}@{model.sha}", [file.rfilename for file in model.siblings or ()]


def download(origin: str, patterns: Sequence[str]) -> Path:
    import huggingface_hub as hub

    repository, _, revision = origin.partition("@")
    with _naming_failure(repository):
        return Path(hub.snapshot_download(repository, revision=revision, allow_patterns=list(patterns)))


def copy_files(source: Path, target: Path, patterns: Sequence[str]) -> None:
    for path in (path for pattern in patterns for path in source.glob(pattern)):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(path, copy)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block succeeds."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as temporary:
        (staging := Path(temporary, "new")).mkdir()
        yield staging
        if folder.exists():
            folder.rename(Path(temporary, "old"))
        staging.rename(folder)


@contextmanager
def _naming_failure(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the errors of the Hub's HTTP client share no other base
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise OSError(
            f"the encoder {name} is not a folder, and the Hugging Face Hub did not give it ({cause})"
        ) from error
