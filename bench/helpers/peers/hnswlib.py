"""hnswlib, on float32 vectors."""

from pathlib import Path
from typing import Any

from bench.helpers.measure import Record
from bench.helpers.peers.base import Peer, Setting
from bench.helpers.workload import SLATE, Vectors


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
        if not self.filters:
            found = self.index.knn_query(state.query, self.n_wanted(state, self.index.ef), 1)
            return self.first_allowed(state, found[0][0].tolist())
        seen, passes = state.seen, self.passes
        allows = (lambda item: passes[item] and item not in seen) if passes else (lambda item: item not in seen)
        return self.index.knn_query(state.query, SLATE, 1, allows)[0][0].tolist()
