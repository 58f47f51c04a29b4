"""The peers' built indexes and tuned settings, kept in a folder under names that change with what they depend on."""

import hashlib
import json
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.measure import Record
from bench.speed.peers import Exact, Hnswlib, Peer, Setting, VowpalWabbit
from bench.workload import Vectors
from pyrec.extras import require
from pyrec.files import replacing


class Store:
    def __init__(self, folder: Path, vectors: Vectors, threads: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.vectors, self.threads = folder, vectors, threads
        self._catalogue = hashlib.sha256(vectors.data).hexdigest(), vectors.shape
        self._loaded: dict[Path, Any] = {}

    def _path(self, peer: type[Peer], suffix: str, *key: object) -> Path:
        digest = hashlib.sha256(repr((self._catalogue, version(peer.package), key)).encode()).hexdigest()
        return self.folder / f"{peer.__name__}-{digest[:16]}{suffix}"

    def remembered(self, peer: type[Peer], key: object, compute: Callable[[], Any]) -> Any:
        path = self._path(peer, ".json", key)
        if not path.exists():
            text = json.dumps(compute())
            with replacing(path) as temporary:
                temporary.write_text(text)
        return json.loads(path.read_text())

    def built(self, peer: type[Peer], recipe: Record) -> tuple[Path, Record]:
        """The index's file, and how long it took to build."""
        path = self._path(peer, ".index", recipe)
        note = path.with_suffix(".json")
        if not (path.exists() and note.exists()):
            peer.library()  # thread limits reach only the libraries that are loaded
            with require("threadpoolctl", "bench").threadpool_limits(self.threads):
                start = time.perf_counter()
                index = peer.build(recipe, self.vectors, self.threads)
                seconds = time.perf_counter() - start
            with replacing(path) as temporary:
                peer.save(index, temporary)
            note.write_text(json.dumps({"build_seconds": seconds, "build_threads": self.threads}))
        return path, json.loads(note.read_text())

    def system(self, peer: type[Peer], setting: Setting) -> Peer:
        """A peer with no users yet. It shares its index, so it is good only until the next call."""
        if peer is Exact:
            return Exact(None, self.vectors, setting)
        owner = Hnswlib if peer is VowpalWabbit else peer
        path, _ = self.built(owner, setting.recipe)
        if path not in self._loaded:
            self._loaded[path] = owner.load(path, self.vectors.shape[1])
        return peer(self._loaded[path], self.vectors, setting)

    def unload(self) -> None:
        self._loaded.clear()
