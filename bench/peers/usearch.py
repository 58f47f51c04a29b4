"""usearch, on float16 or int8 vectors."""

from pathlib import Path
from typing import Any

import numpy as np

from bench.measure import Record
from bench.peers.base import OVERFETCH, Peer, Setting
from bench.workload import SLATE, Vectors


class Usearch(Peer):
    name, module, package = "usearch", "usearch.index", "usearch"

    @classmethod
    def recipes(cls, n_items: int, dimension: int) -> list[Record]:
        return [{"dtype": dtype, "connectivity": 16, "expansion_add": 128} for dtype in ("f16", "i8")]

    @classmethod
    def options(cls) -> list[Record]:
        return [{"clicked": OVERFETCH}]  # its Python package has no filter

    @classmethod
    def build(cls, recipe: Record, vectors: Vectors, threads: int) -> Any:
        # Its int8 codes are meant for cosine; for floats, the inner product is less work.
        metric = "cos" if recipe["dtype"] == "i8" else "ip"
        index = cls.library().Index(ndim=vectors.shape[1], metric=metric, **recipe)
        index.add(np.arange(len(vectors)), vectors, threads=threads)
        return index

    @classmethod
    def save(cls, index: Any, path: Path) -> None:
        index.save(str(path))

    @classmethod
    def load(cls, path: Path, dimension: int) -> Any:
        return cls.library().Index.restore(str(path))

    def configure(self, setting: Setting) -> None:
        self.index.expansion_search = setting.breadth
        self.fewest = setting.breadth if self.passes else 0

    def recommend(self, user: int) -> list[int]:
        state = self.users[user]
        seen, passes = state.seen, self.passes
        found = self.index.search(state.query, max(SLATE + len(seen), self.fewest), threads=1).keys.tolist()
        return [item for item in found if item not in seen and (not passes or passes[item])][:SLATE]
