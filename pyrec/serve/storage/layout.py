"""Which files hold which users.

Users are placed by a 32-bit hash. A partition is a range of hashes, with a model file and a journal of its own. A shard
serves the partitions in its share of the range, so a new number of shards needs only new splits, and no user moves
between models.
"""

import fcntl
import json
import re
import shutil
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import IO

from pyrec.base.files import replacing
from pyrec.base.served import state_folder
from pyrec.serve.hashes import HASHES

VERSION = 3  # of everything that the service stores, the hash of users included
LOCK_PATIENCE = 30.0  # the shards of a killed server take a few seconds to follow it


def shard_starts(shards: int) -> list[int]:
    return [shard * HASHES // shards for shard in range(shards)]


def check_version(version: int, path: Path) -> None:
    if version > VERSION:
        raise ValueError(f"{path} has the service's format {version}, and this pyrec reads up to {VERSION}")


@dataclass(frozen=True)
class PartitionFiles:
    """The files of the users whose hashes are in `range(low, high)`."""

    model: Path
    low: int
    high: int

    @property
    def hashes(self) -> range:
        return range(self.low, self.high)

    def file(self, suffix: str) -> Path:
        return state_folder(self.model) / f"{self.low:08x}.{suffix}"

    @property
    def snapshot(self) -> Path:
        return self.file("pyrec") if self.low else self.model

    def segments(self) -> list[Path]:
        """The journal's files, oldest first."""
        return sorted(state_folder(self.model).glob(self.file("*.journal").name))

    def lock(self) -> IO[bytes]:
        return lock(self.file("lock"), self.model, LOCK_PATIENCE)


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


def arrange(model: Path, shards: int) -> list[PartitionFiles]:
    """The partitions, after splitting any that would straddle two shards. The caller holds the server's lock."""
    record = state_folder(model) / "parts.json"
    starts = _read_starts(record) if record.exists() else [0]
    for path in record.parent.iterdir():  # what a kill left of a split, or of any file's replacement
        owner = re.match(r"([0-9a-f]{8})\.", path.name)
        if path.match(".*.tmp*") or (owner and int(owner[1], 16) not in starts):
            path.unlink(missing_ok=True)
    for start in sorted(set(shard_starts(shards)) - set(starts)):
        whole = next(files for files in _partitions(model, starts) if files.low < start < files.high)
        _duplicate(whole, PartitionFiles(model, start, whole.high))
        starts = sorted([*starts, start])
        with replacing(record) as temporary:
            temporary.write_text(json.dumps({"version": VERSION, "starts": starts}))
    return _partitions(model, starts)


def _read_starts(record: Path) -> list[int]:
    try:
        stored = json.loads(record.read_bytes())
        check_version(stored["version"], record)
        return list(stored["starts"])
    except (json.JSONDecodeError, KeyError, TypeError):
        raise ValueError(f"{record} is damaged") from None


def _partitions(model: Path, starts: list[int]) -> list[PartitionFiles]:
    return [PartitionFiles(model, low, high) for low, high in pairwise([*starts, HASHES])]


def _duplicate(source: PartitionFiles, target: PartitionFiles) -> None:
    """Each of the two drops the other's users when it is next opened."""
    with source.lock():
        copies = {path: target.file(path.name.partition(".")[2]) for path in source.segments()}
        for original, copy in {source.snapshot: target.snapshot, **copies}.items():
            with replacing(copy) as temporary:
                shutil.copyfile(original, temporary)
