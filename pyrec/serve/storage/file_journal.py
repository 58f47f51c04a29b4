"""The writes since a snapshot, in append-only files. A line is one commit: a CRC-32, a space and JSON."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Raw, Struct, json

from pyrec.base.files import sync_folder
from pyrec.serve.errors import DiskFailure
from pyrec.serve.messages import Write
from pyrec.serve.storage.journal import Appended, Position
from pyrec.serve.storage.layout import VERSION, PartitionFiles, check_version, state_folder

decode_writes = json.Decoder(list[Write]).decode


class _Commit(Struct):
    version: int
    lineage: str
    position: int
    writes: Raw


class FileJournal:
    covers_snapshot = True

    def __init__(self, files: PartitionFiles, position: Position) -> None:
        self.position, self._files = position, files
        self._written = self._dropped = 0  # bytes
        self._descriptor: int | None = None
        self._end = 0

    @property
    def size(self) -> int:
        return self._written - self._dropped

    def replay(self, through: int | None = None) -> Iterator[Write]:
        for writes in self.commits(through):
            yield from decode_writes(writes)

    def commits(self, through: int | None = None) -> Iterator[Raw]:
        """The JSON of each one's writes. A torn line that ends a file was never acknowledged, and is skipped."""
        for segment in self._files.segments():
            if through is not None and not self.position.commits < _first_commit(segment) <= through:
                continue
            self._written += segment.stat().st_size
            with segment.open("rb") as file:
                for line in file:
                    lineage, n = self.position
                    if line != _line(payload := line[9:-1]):
                        if file.read(1):
                            raise ValueError(f"{segment} is damaged after commit {n}")
                        break
                    commit = json.decode(payload, type=_Commit)
                    check_version(commit.version, segment)
                    if commit.lineage != lineage or commit.position > n + 1:
                        raise ValueError(
                            f"{segment} holds writes that do not follow from {self._files.snapshot}; put the model "
                            f"that they belong to back, or delete {segment.parent} to give them up"
                        )
                    if commit.position > n:
                        self.position = Position(lineage, n + 1)
                        yield commit.writes

    def append(self, writes: list[Write]) -> Appended:
        position = Position(self.position.lineage, self.position.commits + 1)
        line = _line(json.encode(_Commit(VERSION, *position, Raw(json.encode(writes)))))
        try:
            self._write(line, position.commits)
        except OSError as error:
            with suppress(OSError):
                if self._descriptor is not None:
                    os.ftruncate(self._descriptor, self._end)
            raise DiskFailure(f"the disk refused the write: {error.strerror}") from None
        self.position = position
        self._end += len(line)
        self._written += len(line)
        return Appended([], len(line), True)

    def _write(self, line: bytes, number: int) -> None:
        if self._descriptor is None:
            path = self._files.file(f"{number:020}.journal")
            # One call both writes and syncs, since the GIL is slow to come back after each.
            self._descriptor, self._end = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_DSYNC, 0o666), 0
        written = 0
        while written < len(line):
            written += os.pwrite(self._descriptor, line[written:], self._end + written)
        if not self._end:
            sync_folder(state_folder(self._files.model))

    def mark(self) -> Position:
        """Later commits go in a new file, so that the earlier ones can be deleted."""
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None
        return self.position

    def note_saved(self, position: Position) -> None:
        for segment in self._files.segments():
            if _first_commit(segment) <= position.commits:
                size = segment.stat().st_size
                segment.unlink()
                self._dropped += size


def _first_commit(segment: Path) -> int:
    return int(segment.name.split(".")[1])


def _line(payload: bytes) -> bytes:
    return b"%08x %b\n" % (zlib.crc32(payload), payload)
