"""SymphonyQG (Gou et al. 2025), from rabitqlib: a graph with each node's neighbours' codes beside its links."""

from pathlib import Path
from typing import Any

from bench.helpers.measure import Record
from bench.helpers.peers.base import OVERFETCH, Peer, Setting
from bench.helpers.workload import Vectors


class Symqg(Peer):
    name, module, package = "SymphonyQG", "rabitqlib", "rabitqlib"
    least_dimension = 64

    @classmethod
    def recipes(cls, n_items: int, dimension: int) -> list[Record]:
        return [{"max_degree": degree, "nbits": bits} for degree, bits in ((32, 32), (32, 8), (32, 4), (64, 32))]

    @classmethod
    def options(cls) -> list[Record]:
        return [{"clicked": OVERFETCH}]

    @classmethod
    def build(cls, recipe: Record, vectors: Vectors, threads: int) -> Any:
        index = cls.library().SymqgIndex(vectors.shape[1], metric="cosine", seed=0, **recipe)
        index.add(vectors, num_threads=threads)
        return index

    @classmethod
    def save(cls, index: Any, path: Path) -> None:
        index.save(path)

    @classmethod
    def load(cls, path: Path, dimension: int) -> Any:
        return cls.library().SymqgIndex.load(path)

    def configure(self, setting: Setting) -> None:
        self.breadth = setting.breadth

    def recommend(self, user: int) -> list[int]:
        state = self.users[user]
        found = self.index.search(state.query, self.n_wanted(state, self.breadth), self.breadth)[0][0]
        return self.first_allowed(state, found.tolist())
