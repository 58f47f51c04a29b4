"""The rotating files of `serve --log`. Each holds whole lines only."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from pyrec.base.files import check_writable, remove_leftovers, replacing
from pyrec.base.rotation import earlier_files, next_name
from pyrec.serve.experiment.sieve import Sieve

_FIRST_BYTES = b'{"time":'
_LONGEST_LINE = 2**23


class LogFiles:
    """A file is set aside once it has `size` bytes, and the latest `kept` of those stay, or all."""

    def __init__(self, path: Path, size: int, kept: int | None) -> None:
        if path.suffix != ".jsonl":
            raise ValueError(f"--log writes JSON lines, so name a file that ends in .jsonl, not {path}")
        check_writable(path)
        if path.exists():
            with path.open("rb") as file:
                if not _FIRST_BYTES.startswith(file.read(len(_FIRST_BYTES))):
                    raise ValueError(f"{path} exists, and is not a log of slates; name another file")
        self._path, self._size, self._kept = path, size, kept
        self._descriptor: int | None = None
        self._turn = threading.Lock()  # a file is not appended to, set aside or deleted as it is replaced

    def open(self) -> int:
        """Opens the file anew if it has been moved or deleted, and drops a line that a kill cut short."""
        if self._descriptor is not None:
            if self._path.exists() and os.path.samestat(self._path.stat(), os.fstat(self._descriptor)):
                return self._descriptor
            self.close()
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise OSError(f"another server is already writing {self._path}") from None
        start = max(os.fstat(descriptor).st_size - _LONGEST_LINE, 0)
        os.ftruncate(descriptor, start + os.pread(descriptor, _LONGEST_LINE, start).rfind(b"\n") + 1)
        self._descriptor = descriptor
        return descriptor

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def append(self, lines: bytes) -> None:
        """All of them or, with an OSError, none."""
        with self._turn:
            if os.fstat(self.open()).st_size >= self._size:
                self._rotate()
            descriptor = self.open()
            end = os.fstat(descriptor).st_size
            try:
                while lines:
                    lines = lines[os.write(descriptor, lines) :]
            except OSError:
                os.ftruncate(descriptor, end)
                raise

    def newest_first(self) -> Iterator[Path]:
        """The earlier files are listed once the caller has done with the current one, which may be set aside before."""
        yield self._path
        yield from reversed(earlier_files(self._path))

    def sift(self, path: Path, sieve: Sieve) -> None:
        """Replaces one of the files with what passes the sieve. One that is moved or deleted meanwhile stays so."""
        with suppress(FileNotFoundError), ExitStack() as turn:
            if is_current := path == self._path:
                turn.enter_context(self._turn)
            remove_leftovers(path.resolve())  # of a kill; they may hold readers who have been erased since
            if sieve.finds(path):
                with replacing(path) as temporary:
                    sieve.copy(path, temporary)
                    if not is_current:  # only now, so that slates are logged while the earlier files are read
                        turn.enter_context(self._turn)
                    path.stat()  # raises if it has gone
                self.open()  # to hold the new file's lock

    def _rotate(self) -> None:
        self._path.rename(next_name(self._path))
        for old in earlier_files(self._path)[: -self._kept] if self._kept else ():
            old.unlink(missing_ok=True)
