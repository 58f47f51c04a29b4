"""Which files hold which users.

Users are placed by a 32-bit hash. A part is a range of hashes, with a model file and a journal of its own. A shard
serves the parts in its share of the range, so a new number of shards needs only new cuts, and no user moves between
models.
"""

import fcntl
import json
import re
import shutil
import time
from dataclasses import dataclass
from hashlib import blake2b
from itertools import pairwise
from pathlib import Path
from typing import IO

from pyrec.base.files import replacing
from pyrec.base.served import state_folder
from pyrec.recommender import Id

VERSION = 3  # of everything that the service stores, the hash of users included
HASHES = 2**32
PART_PATIENCE = 30.0  # the shards of a killed server take a few seconds to follow it


def user_hash(user: Id, purpose: bytes = b"") -> int:
    """Those of different purposes are independent."""
    text = f"s{user}" if isinstance(user, str) else f"i{user}"
    return int.from_bytes(blake2b(text.encode(), digest_size=4, person=purpose).digest(), "big")


def shard_starts(shards: int) -> list[int]:
    return [shard * HASHES // shards for shard in range(shards)]


def check_version(version: int, path: Path) -> None:
    if version > VERSION:
        raise ValueError(f"{path} has the service's format {version}, and this pyrec reads up to {VERSION}")


@dataclass(frozen=True)
class Place:
    """The files of the users whose hashes are in `range(low, high)`."""

    model: Path
    low: int
    high: int

    def file(self, suffix: str) -> Path:
        return state_folder(self.model) / f"{self.low:08x}.{suffix}"

    @property
    def snapshot(self) -> Path:
        return self.file("pyrec") if self.low else self.model

    def segments(self) -> list[Path]:
        """The journal's files, oldest first."""
        return sorted(state_folder(self.model).glob(self.file("*.journal").name))

    def lock(self) -> IO[bytes]:
        return lock(self.file("lock"), self.model, PART_PATIENCE)


def lock(path: Path, model: Path, patience: float = 0) -> IO[bytes]:
    """Hold `path` until the result is closed or the process dies."""
    file, deadline = path.open("ab"), time.monotonic() + patience
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        except BlockingIOError:
            if time.monotonic() >= deadline:
                file.close()
                raise RuntimeError(f"another server is already using {model}") from None
            time.sleep(0.1)


def arrange(model: Path, shards: int) -> list[Place]:
    """The parts, after cutting any that would straddle two shards. The caller holds the server's lock."""
    record = state_folder(model) / "parts.json"
    starts = _read_starts(record) if record.exists() else [0]
    for path in record.parent.iterdir():  # what a kill left of a cut, or of any file's replacement
        owner = re.match(r"([0-9a-f]{8})\.", path.name)
        if path.match(".*.tmp*") or (owner and int(owner[1], 16) not in starts):
            path.unlink(missing_ok=True)
    for start in sorted(set(shard_starts(shards)) - set(starts)):
        whole = next(place for place in _places(model, starts) if place.low < start < place.high)
        _duplicate(whole, Place(model, start, whole.high))
        starts = sorted([*starts, start])
        with replacing(record) as temporary:
            temporary.write_text(json.dumps({"version": VERSION, "starts": starts}))
    return _places(model, starts)


def _read_starts(record: Path) -> list[int]:
    try:
        stored = json.loads(record.read_bytes())
        check_version(stored["version"], record)
        return list(stored["starts"])
    except (json.JSONDecodeError, KeyError, TypeError):
        raise ValueError(f"{record} is damaged") from None


def _places(model: Path, starts: list[int]) -> list[Place]:
    return [Place(model, low, high) for low, high in pairwise([*starts, HASHES])]


def _duplicate(source: Place, target: Place) -> None:
    """Each of the two drops the other's users when it is next opened."""
    with source.lock():
        copies = {path: target.file(path.name.partition(".")[2]) for path in source.segments()}
        for original, copy in {source.snapshot: target.snapshot, **copies}.items():
            with replacing(copy) as temporary:
                shutil.copyfile(original, temporary)
