"""The writes since a snapshot, in append-only files. A line is one commit: a CRC-32, a space and JSON."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from pyrec.base.files import sync_folder
from pyrec.serve.layout import VERSION, Place, check_version, state_folder

Write = tuple[str, Any]  # a kind of change, and its body


class Journal:
    """`position` counts the commits ever made to the model that `lineage` names.

    It is for one thread at a time, though `drop_through` may run beside the rest.
    """

    def __init__(self, place: Place, lineage: str, position: int) -> None:
        self.position = position
        self._written = self._dropped = 0  # bytes
        self._place, self._lineage = place, lineage
        self._descriptor: int | None = None
        self._end = 0

    @property
    def size(self) -> int:
        """The bytes that no snapshot covers."""
        return self._written - self._dropped

    def replay(self, through: int | None = None) -> Iterator[Write]:
        """The writes after `position`. A torn line that ends a file was never acknowledged, and is skipped.

        Beside a journal that is being written, `through` is a position at which that was rotated.
        """
        for segment in self._place.segments():
            if through is not None and not self.position < _first_position(segment) <= through:
                continue
            self._written += segment.stat().st_size
            with segment.open("rb") as file:
                for line in file:
                    payload = line[9:-1]
                    if line != _line(payload):
                        if file.read(1):
                            raise ValueError(f"{segment} is damaged after commit {self.position}")
                        break
                    commit = from_json(payload)
                    check_version(commit["version"], segment)
                    if commit["lineage"] != self._lineage or commit["position"] > self.position + 1:
                        raise ValueError(
                            f"{segment} holds writes that do not follow from {self._place.snapshot}; put the model "
                            f"that they belong to back, or delete {segment.parent} to give them up"
                        )
                    if commit["position"] > self.position:
                        self.position += 1
                        yield from commit["writes"]

    def commit(self, writes: list[Write]) -> int:
        """Return their size once the writes are on the disk, or raise OSError and keep none of them."""
        position = self.position + 1
        line = _line(to_json({"version": VERSION, "lineage": self._lineage, "position": position, "writes": writes}))
        if self._descriptor is None:
            path = self._place.file(f"{position:020}.journal")
            # One call both writes and syncs, since the GIL is slow to come back after each.
            self._descriptor, self._end = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_DSYNC, 0o666), 0
        try:
            written = 0
            while written < len(line):
                written += os.pwrite(self._descriptor, line[written:], self._end + written)
            if not self._end:
                sync_folder(state_folder(self._place.model))
        except OSError:
            with suppress(OSError):
                os.ftruncate(self._descriptor, self._end)
            raise
        self.position = position
        self._end += len(line)
        self._written += len(line)
        return len(line)

    def rotate(self) -> None:
        """Put later commits in a new file, so that the earlier ones can be dropped."""
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None

    def drop_through(self, position: int) -> None:
        """Delete what a snapshot covers. The journal must have been rotated at `position`."""
        for segment in self._place.segments():
            if _first_position(segment) <= position:
                size = segment.stat().st_size
                segment.unlink()
                self._dropped += size


def _first_position(segment: Path) -> int:
    return int(segment.name.split(".")[1])


def _line(payload: bytes) -> bytes:
    return b"%08x %b\n" % (zlib.crc32(payload), payload)
