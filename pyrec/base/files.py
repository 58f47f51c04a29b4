"""Replace a file so that readers see the old one or the new one, never a part."""

import errno
import glob
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pyrec.base.served import check_not_served

__all__ = ["check_writable", "replacing"]

File = str | os.PathLike[str]


def check_outputs(outputs: Iterable[File | None], inputs: Iterable[File | None], *, new_folders: bool = False) -> None:
    """Refuse an output that cannot be written, or that is an input, another output or a served model.

    None is a file not asked for. With `new_folders`, the caller will make any folders that are missing.
    """
    taken = [path for path in inputs if path is not None]
    for output in outputs:
        if output is None:
            continue
        missing = [folder for folder in Path(output).parents if not folder.exists()] if new_folders else []
        check_writable(missing[-1] if missing else output)
        for path in taken:
            if _is_same(output, path):
                raise ValueError(f"the output {output} would overwrite {path}; name another file")
        check_not_served(output)
        taken.append(output)


def _is_same(one: File, other: File) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)  # names may differ, as where a file system ignores case
    return os.path.realpath(one) == os.path.realpath(other)


def check_writable(path: File) -> None:
    """Raise OSError if `replacing(path)` is bound to fail. Call it before long work."""
    name, target = os.fspath(path), Path(os.path.realpath(path))
    if os.path.isdir(name) or name.endswith(os.sep):
        raise IsADirectoryError(f"cannot write {name}: it is a folder; name a file")
    if os.path.lexists(target) and not target.is_file():
        raise OSError(f"cannot write {name}: it is not a regular file")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {name}: there is no folder {target.parent}")
    for place in (target.parent, target):
        if place.exists() and not os.access(place, os.W_OK):
            raise PermissionError(f"cannot write {name}: {place} is read-only")


@contextmanager
def replacing(path: File) -> Iterator[Path]:
    """Yield an empty temporary file that takes the place of `path` if the block succeeds.

    The folder must exist. A symbolic link is written through, and an existing file keeps its mode.
    Of several writers at once, the last to finish wins.
    """
    check_writable(path)
    target = Path(os.path.realpath(path))
    # The suffix stays because writers such as np.save and savefig go by it.
    temporary = target.with_name(f".{target.stem[:32]}.{secrets.token_hex(8)}.tmp{target.suffix[:16]}")
    temporary.touch(exist_ok=False)
    try:
        # Before the write, so that private content is never open to others.
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary)
        yield temporary
        _sync(temporary, os.O_RDWR)
        os.replace(temporary, target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)
    # Windows and some network file systems cannot sync a folder; the file is in place either way.
    with suppress(OSError):
        sync_folder(target.parent)


def remove_leftovers(path: Path) -> None:
    """Delete the temporary files that a kill left of `replacing(path)`. No writer may be at work."""
    pattern = f".{glob.escape(path.stem[:32])}.{'[0-9a-f]' * 16}.tmp{glob.escape(path.suffix[:16])}"
    for leftover in path.parent.glob(pattern):
        leftover.unlink()


def sync_folder(folder: Path) -> None:
    _sync(folder, os.O_RDONLY)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
