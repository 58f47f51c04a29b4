"""Copy a live service's files as they stood at one instant. That is what a kill would have left, so it restores."""

import os
import shutil
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from pyrec.base.files import sync_folder
from pyrec.base.served import check_not_served, state_folder

PATIENCE = 30.0  # seconds in which to find an instant between two commits
_KEPT = (".pyrec", ".journal", ".json")
_CHUNK = 2**20
_Listing = dict[str, tuple[int, int]]  # each file's inode and size


def back_up(model: Path, folder: Path) -> Path:
    """Returns the model's copy in `folder`, which must be new, and which appears whole or not at all."""
    model = model.resolve(strict=True)
    if not state_folder(model).is_dir():
        raise ValueError(f"{model} has never been served, so the file is all there is to copy")
    if os.path.lexists(folder):
        raise FileExistsError(f"{folder} exists already; name a new folder")
    check_not_served(folder)
    if not folder.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {folder.parent}")
    with ExitStack() as stack:
        files = _open_at_one_instant(model, stack)
        draft = Path(tempfile.mkdtemp(prefix=f".{folder.name}.", dir=folder.parent))
        stack.callback(shutil.rmtree, draft, ignore_errors=True)
        state_folder(draft / model.name).mkdir(0o700)
        for path, (file, size) in files.items():
            _copy(file, size, draft / Path(path).relative_to(model.parent))
        sync_folder(state_folder(draft / model.name))
        sync_folder(draft)
        draft.rename(folder)
    sync_folder(folder.parent)
    return folder / model.name


def _open_at_one_instant(model: Path, stack: ExitStack) -> dict[str, tuple[BinaryIO, int]]:
    """A journal only grows, and any other file is replaced whole. So two listings that agree describe one instant."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(FileNotFoundError), ExitStack() as opened:
            if (listing := _list(model)) != _list(model):
                continue
            files: dict[str, tuple[BinaryIO, int]] = {
                path: (opened.enter_context(open(path, "rb")), size) for path, (_, size) in listing.items()
            }
            if all(os.fstat(file.fileno()).st_ino == listing[path][0] for path, (file, _) in files.items()):
                stack.enter_context(opened.pop_all())
                return files
    raise RuntimeError(
        f"the files of {model} did not once stand still in {PATIENCE:.0f} seconds; try at a quieter time"
    )


def _list(model: Path) -> _Listing:
    with os.scandir(state_folder(model)) as entries:
        paths = [entry.path for entry in entries if entry.name.endswith(_KEPT) and not entry.name.startswith(".")]
    return {path: ((facts := os.stat(path)).st_ino, facts.st_size) for path in (os.fspath(model), *paths)}


def _copy(source: BinaryIO, size: int, path: Path) -> None:
    with path.open("xb") as target:
        while chunk := source.read(min(_CHUNK, size - target.tell())):
            target.write(chunk)
        target.flush()
        os.fsync(target.fileno())
