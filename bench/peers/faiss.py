"""faiss: HNSW on 8-bit codes, and IVF fast scan with refinement."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.measure import Record
from bench.peers.base import FILTER, OVERFETCH, PLAIN, Peer, Rules, Setting, User
from bench.workload import SLATE, Vectors

_NO_ITEM = -1  # how faiss pads a short result


@dataclass(slots=True)
class _FaissHandle:
    query: Any  # a pointer to the user's vector, which is updated in place
    parameters: Any = None
    barred: Any = None
    selector: Any = None
    keep_alive: Any = None


class _Faiss(Peer):
    """Calls `search_c` on buffers made once, which spares the checks and allocations of the `search` wrapper."""

    module, package = "faiss", "faiss-cpu"

    def __init__(self, index: Any, vectors: Vectors, setting: Setting, rules: Rules = PLAIN) -> None:
        self.faiss, self.setting = self.library(), setting
        self.scores, self.found = np.empty(len(vectors) + SLATE, np.float32), np.empty(len(vectors) + SLATE, np.int64)
        self.scores_at, self.found_at = self.faiss.swig_ptr(self.scores), self.faiss.swig_ptr(self.found)
        super().__init__(index, vectors, setting, rules)
        self.allowed = self.shared_parameters = None
        if rules.allowed is not None:
            self.bitmap = np.packbits(rules.allowed, bitorder="little")
            self.allowed = self.faiss.IDSelectorBitmap(len(self.bitmap), self.faiss.swig_ptr(self.bitmap))
            self.shared_parameters = self.parameters(self.allowed)

    @classmethod
    def save(cls, index: Any, path: Path) -> None:
        cls.library().write_index(index, str(path))

    @classmethod
    def load(cls, path: Path, dimension: int) -> Any:
        return cls.library().read_index(str(path))

    def parameters(self, selector: Any) -> Any:
        raise NotImplementedError

    def restore_user(self, user: int, query: Vectors, seen: set[int]) -> None:
        state = self.users[user] = User(query, seen, _FaissHandle(self.faiss.swig_ptr(query), self.shared_parameters))
        if self.filters:
            self._make_selector(state)

    def _make_selector(self, state: User) -> None:
        handle = state.handle
        handle.barred = np.empty(2 * len(state.seen) + 32, np.int64)  # with room, so that a click only appends
        handle.barred[: len(state.seen)] = list(state.seen)
        handle.selector = self.faiss.IDSelectorArray(len(state.seen), self.faiss.swig_ptr(handle.barred))
        unseen = self.faiss.IDSelectorNot(handle.selector)
        both = unseen if self.allowed is None else self.faiss.IDSelectorAnd(self.allowed, unseen)
        handle.keep_alive = unseen, both
        handle.parameters = self.parameters(both)

    def bar(self, state: User, item: int) -> None:
        state.seen.add(item)
        if self.filters:
            handle, count = state.handle, len(state.seen)
            if count > len(handle.barred):
                self._make_selector(state)
            else:
                handle.barred[count - 1] = item
                handle.selector.n = count

    def recommend(self, user: int) -> list[int]:
        state = self.users[user]
        seen, handle = state.seen, state.handle
        k = SLATE if self.filters else SLATE + len(seen)
        self.index.search_c(1, handle.query, k, self.scores_at, self.found_at, handle.parameters)
        return [item for item in self.found[:k].tolist() if item not in seen and item != _NO_ITEM][:SLATE]


class FaissHnsw(_Faiss):
    name = "faiss HNSW-SQ8"

    @classmethod
    def recipes(cls, n_items: int, dimension: int) -> list[Record]:
        return [{"factory": f"HNSW{links},SQ8", "efConstruction": 200} for links in (16, 32)]

    @classmethod
    def build(cls, recipe: Record, vectors: Vectors, threads: int) -> Any:
        faiss = cls.library()
        index = faiss.index_factory(vectors.shape[1], recipe["factory"], faiss.METRIC_INNER_PRODUCT)
        index.hnsw.efConstruction = recipe["efConstruction"]
        index.train(vectors)
        index.add(vectors)
        return index

    def configure(self, setting: Setting) -> None:
        self.index.hnsw.efSearch = setting.breadth

    def parameters(self, selector: Any) -> Any:
        return self.faiss.SearchParametersHNSW(efSearch=self.setting.breadth, sel=selector)


class FaissIvf(_Faiss):
    name, breadth_name, usual_breadth = "faiss IVF fast scan", "nprobe", 16

    @classmethod
    def recipes(cls, n_items: int, dimension: int) -> list[Record]:
        return [{"factory": factory} for factory in dict.fromkeys(cls._factories(n_items, dimension))]

    @staticmethod
    def _factories(n_items: int, dimension: int) -> Iterator[str]:
        def codes(dimensions_each: int) -> str:
            pieces = max((m for m in range(1, dimension // dimensions_each + 1) if dimension % m == 0), default=1)
            return f"PQ{pieces}x4fs"

        for lists_per_root in (3, 1.5):
            lists = max(16, 2 ** round(np.log2(lists_per_root * np.sqrt(n_items))))
            for dimensions_each in (4, 2):
                # The centroids are searched by fast scan too.
                yield f"IVF{lists}({codes(2)},RFlat),{codes(dimensions_each)},Refine(SQ8)"

    @classmethod
    def options(cls) -> list[Record]:
        factors = {FILTER: (6, 4, 8, 3, 12, 16), OVERFETCH: (3, 2, 4, 1.5, 6)}
        return [{"clicked": clicked, "k_factor": factor} for clicked in factors for factor in factors[clicked]]

    @classmethod
    def build(cls, recipe: Record, vectors: Vectors, threads: int) -> Any:
        faiss = cls.library()
        index = faiss.index_factory(vectors.shape[1], recipe["factory"], faiss.METRIC_INNER_PRODUCT)
        lists = faiss.downcast_index(index.base_index)
        centroids = faiss.downcast_index(faiss.downcast_index(lists.quantizer).base_index)
        for clustering in (lists.cp, lists.pq.cp, centroids.pq.cp):
            clustering.min_points_per_centroid = 1  # only silences a warning on small catalogues
        index.train(vectors)
        faiss.downcast_index(lists.quantizer).k_factor = 2
        index.add(vectors)
        return index

    def configure(self, setting: Setting) -> None:
        self.index.k_factor = setting.options["k_factor"]
        self.faiss.downcast_index(self.index.base_index).nprobe = setting.breadth

    def parameters(self, selector: Any) -> Any:
        lists = self.faiss.SearchParametersIVF(nprobe=self.setting.breadth, sel=selector)
        return self.faiss.IndexRefineSearchParameters(
            k_factor=self.setting.options["k_factor"], base_index_params=lists
        )
