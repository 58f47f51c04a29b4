"""hnswlib, on float32 vectors."""

from itertools import islice
from pathlib import Path
from typing import Any

from bench.measure import Record
from bench.peers.base import Peer, Setting, User
from bench.workload import SLATE, Vectors


class Hnswlib(Peer):
    name, module, package = "hnswlib", "hnswlib", "hnswlib"

    @classmethod
    def recipes(cls, n_items: int, dimension: int) -> list[Record]:
        return [{"M": links, "ef_construction": 200} for links in (16, 32)]

    @classmethod
    def build(cls, recipe: Record, vectors: Vectors, threads: int) -> Any:
        index = cls.library().Index("ip", vectors.shape[1])  # "cosine" would normalise every query
        index.init_index(len(vectors), **recipe)
        index.add_items(vectors, num_threads=threads)
        return index

    @classmethod
    def save(cls, index: Any, path: Path) -> None:
        index.save_index(str(path))

    @classmethod
    def load(cls, path: Path, dimension: int) -> Any:
        index = cls.library().Index("ip", dimension)
        index.load_index(str(path))
        return index

    def configure(self, setting: Setting) -> None:
        self.index.set_ef(setting.breadth)

    def recommend(self, user: int) -> list[int]:
        state = self.users[user]
        seen, passes = state.seen, self.passes
        if passes:
            return self._filtered(state, passes)
        if self.filters:
            return self.index.knn_query(state.query, SLATE, 1, lambda item: item not in seen)[0][0].tolist()
        found = self.index.knn_query(state.query, SLATE + len(seen), 1)[0][0].tolist()
        return [item for item in found if item not in seen][:SLATE]

    def _filtered(self, state: User, passes: bytes) -> list[int]:
        seen = state.seen
        if self.filters:
            found = self.index.knn_query(state.query, SLATE, 1, lambda item: passes[item] and item not in seen)
        else:
            found = self.index.knn_query(state.query, min(max(self.index.ef, SLATE + len(seen)), len(passes)), 1)
        return list(islice((item for item in found[0][0].tolist() if passes[item] and item not in seen), SLATE))
