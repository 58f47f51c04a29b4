"""The peers' built indexes and tuned settings."""

import hashlib
import inspect
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.helpers.cache import Cache
from bench.helpers.measure import Record
from bench.helpers.peers import PLAIN, Exact, Peer, Rules, Setting
from bench.helpers.workload import Vectors
from bench.speed.footprint import timed_build
from pyrec.base.files import replacing


class Store:
    def __init__(self, cache: Cache, vectors: Vectors, threads: int) -> None:
        self.cache, self.vectors, self.threads = cache, vectors, threads
        self._catalogue = hashlib.sha256(vectors.tobytes()).hexdigest(), vectors.shape
        self._loaded: dict[Path, Any] = {}

    def _key(self, peer: type[Peer], key: object) -> object:
        return self._catalogue, version(peer.package), key

    def remembered(self, peer: type[Peer], key: object, compute: Callable[[], Any]) -> Any:
        return self.cache.record(peer.__name__, self._key(peer, key), compute)

    def built(self, peer: type[Peer], recipe: Record) -> tuple[Path, Record]:
        """The index's file, and how long it took to build."""
        key = recipe, inspect.getsource(peer.build)
        path = self.cache.path(f"{peer.__name__}.index", self._key(peer, key))

        def build() -> Record:
            peer.library()  # thread limits reach only the libraries that are loaded
            index, times = timed_build(lambda: peer.build(recipe, self.vectors, self.threads), self.threads)
            with replacing(path) as temporary:
                peer.save(index, temporary)
            return times

        return path, self.remembered(peer, key, build)

    def system(self, peer: type[Peer], setting: Setting, rules: Rules = PLAIN) -> Peer:
        """A peer with no users yet. It shares its index, so it is good only until the next call."""
        if peer is Exact:
            return Exact(None, self.vectors, setting, rules)
        path, _ = self.built(peer, setting.recipe)
        if path not in self._loaded:
            self._loaded[path] = peer.load(path, self.vectors.shape[1])
        return peer(self._loaded[path], self.vectors, setting, rules)

    def unload(self) -> None:
        self._loaded.clear()
