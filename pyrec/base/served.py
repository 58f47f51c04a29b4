"""How to tell the files of a served model. They hold what its readers have done, which nothing can make again."""

import json
import os
import struct
from pathlib import Path

NOTE = "pyrec.serve"  # the key of the service's record, in a model's metadata
KNOWN_USERS = "contest.known_users"  # the key of the ids that `train` met, which erasure must reach too
_SUFFIX = ".serve"
_MAGIC, _HEADER = b"\x89PYREC\r\n", struct.Struct("<8sIQ")  # the magic, the version and the metadata's length


def state_folder(model: Path) -> Path:
    return model.with_name(model.name + _SUFFIX)


def check_not_served(output: str | os.PathLike[str]) -> None:
    """Refuse to write over a served model, with or without its folder, or to write in that folder."""
    path = Path(os.path.realpath(output))
    for folder in path.parents:
        if folder.name.endswith(_SUFFIX) and (folder / "lock").exists():
            raise ValueError(f"{output} is in the folder of a served model, which is the server's; name another file")
    if state_folder(path).exists() or _has_note(path):
        held = " and ".join(str(file) for file in (path, state_folder(path)) if file.exists())
        raise ValueError(
            f"{output} has been served, and holds its users; name another file, or to give them up, first delete {held}"
        )


def _has_note(path: Path) -> bool:
    """Reads only the metadata, since the model may be large, or of a later format than the engine reads."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        try:
            magic, _, length = _HEADER.unpack(file.read(_HEADER.size))
            return magic == _MAGIC and NOTE in json.loads(file.read(min(length, path.stat().st_size)))
        except (struct.error, ValueError, TypeError):
            return False
