"""Texts' vectors on disk, found by content, in one SQLite file for each encoder."""

import hashlib
import os
import sqlite3
import sys
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

__all__: list[str] = []

_LOCK_WAIT_SECONDS = 60
_KEYS_A_QUERY = 500
_CHECKSUM_BYTES = 4


def cache_folder() -> Path:
    if named := os.environ.get("PYREC_CACHE_DIR"):
        return Path(named).expanduser()
    usual = {"win32": "~/AppData/Local", "darwin": "~/Library/Caches"}.get(sys.platform, "~/.cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual)) / "pyrec"


class VectorCache:
    """Processes may share a cache. One that cannot be used gives a warning and then acts as if empty."""

    def __init__(self, encoder_identity: str) -> None:
        self._path = cache_folder() / f"vectors-{_digest(encoder_identity).hex()}.sqlite"
        self._database: sqlite3.Connection | None = None
        with self._giving_up_on_failure():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=_LOCK_WAIT_SECONDS)
            self._database.execute("PRAGMA page_size = 16384")  # the default page wastes a quarter on these rows
            self._database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

    def known(self, texts: Sequence[str]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """The row and the vector of each text that the cache has."""
        for start in range(0, len(texts), _KEYS_A_QUERY):
            keys = [_digest(text) for text in texts[start : start + _KEYS_A_QUERY]]
            found = self._look_up(keys)
            for row, key in enumerate(keys, start):
                stored = found.get(key)
                if isinstance(stored, bytes) and _sealed(key, vector := stored[_CHECKSUM_BYTES:]) == stored:
                    yield row, np.frombuffer(vector, "<f4")

    def store(self, texts: Sequence[str], vectors: NDArray[np.float32]) -> None:
        """Once this returns, the vectors outlive a kill."""
        if self._database is not None:
            keys = map(_digest, texts)
            rows = [
                (key, _sealed(key, vector.astype("<f4").tobytes())) for key, vector in zip(keys, vectors, strict=True)
            ]
            with self._giving_up_on_failure(), self._database:
                self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    def _look_up(self, keys: list[bytes]) -> dict[bytes, object]:
        if self._database is not None:
            with self._giving_up_on_failure():
                slots = ",".join("?" * len(keys))
                return dict(self._database.execute(f"SELECT key, vector FROM vectors WHERE key IN ({slots})", keys))
        return {}

    @contextmanager
    def _giving_up_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self.close()
            warnings.warn(
                f"going on without the vector cache {self._path} ({error}); delete it or set PYREC_CACHE_DIR",
                stacklevel=1,
            )


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _sealed(key: bytes, vector: bytes) -> bytes:
    """Put a checksum in front: SQLite does not notice damage inside a value."""
    return zlib.crc32(key + vector).to_bytes(_CHECKSUM_BYTES, "little") + vector
