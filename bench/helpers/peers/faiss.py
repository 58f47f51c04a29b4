"""faiss: HNSW on 8-bit codes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.helpers.measure import Record
from bench.helpers.peers.base import PLAIN, Peer, Rules, Setting, User
from bench.helpers.workload import SLATE, Vectors


@dataclass(slots=True)
class _FaissHandle:
    query: Any  # a pointer to the user's vector, which is updated in place
    parameters: Any = None
    barred: Any = None
    selector: Any = None
    keep_alive: Any = None


class FaissHnsw(Peer):
    """Calls `search_c` on buffers made once, which spares the checks and allocations of the `search` wrapper."""

    name, module, package = "faiss HNSW-SQ8", "faiss", "faiss-cpu"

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

    @classmethod
    def save(cls, index: Any, path: Path) -> None:
        cls.library().write_index(index, str(path))

    @classmethod
    def load(cls, path: Path, dimension: int) -> Any:
        return cls.library().read_index(str(path))

    def configure(self, setting: Setting) -> None:
        self.index.hnsw.efSearch = setting.breadth

    def parameters(self, selector: Any) -> Any:
        return self.faiss.SearchParametersHNSW(efSearch=self.setting.breadth, sel=selector)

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
        return self.first_allowed(state, self.found[:k].tolist())
