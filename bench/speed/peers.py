"""The peers: each library's search, with one lean NumPy user model on top."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from bench.measure import Record
from bench.workload import SLATE, Vectors
from pyrec.extras import require

# Rocchio's update: a clicked item joins the user's vector as one more item of history, and the others push a little.
_PASSED_OVER = -0.02
_WEIGHTS = {
    (length, position): np.where(np.arange(length) == position, 1, _PASSED_OVER).astype(np.float32)
    for length in range(SLATE + 1)
    for position in range(-1, length)
}
_NO_ITEM = -1  # how faiss pads a short result

OVERFETCH, FILTER = "ask for more", "filter"


@dataclass(frozen=True)
class Setting:
    recipe: Record  # how the index is built
    options: Record  # how it is searched
    breadth: int  # ef or nprobe


@dataclass(slots=True)
class User:
    query: Vectors  # one row; never normalised, as its length changes no ranking
    seen: set[int]
    handle: Any = None  # whatever the library can prepare once for a user


class Peer:
    name: ClassVar[str]
    module: ClassVar[str]
    package: ClassVar[str]
    breadth_name: ClassVar[str] = "ef"
    usual_breadth: ClassVar[int] = 32

    def __init__(self, index: Any, vectors: Vectors, setting: Setting) -> None:
        self.index, self.vectors = index, vectors
        self.filters = setting.options.get("clicked") == FILTER
        self.users: dict[int, User] = {}
        self.configure(setting)

    def __repr__(self) -> str:
        return self.name

    @classmethod
    def library(cls) -> ModuleType:
        return require(cls.module, "bench")

    @classmethod
    def recipes(cls, n_items: int, dimension: int) -> list[Record]:
        """The indexes to choose from."""
        raise NotImplementedError

    @classmethod
    def options(cls) -> list[Record]:
        """The ways of searching to choose from, the likeliest first."""
        return [{"clicked": OVERFETCH}, {"clicked": FILTER}]

    @classmethod
    def build(cls, recipe: Record, vectors: Vectors, threads: int) -> Any:
        raise NotImplementedError

    @classmethod
    def save(cls, index: Any, path: Path) -> None:
        raise NotImplementedError

    @classmethod
    def load(cls, path: Path, dimension: int) -> Any:
        raise NotImplementedError

    def configure(self, setting: Setting) -> None:
        """Set the index's search parameters, which every user of that index shares."""

    def recommend(self, user: int) -> list[int]:
        raise NotImplementedError

    def candidates(self, user: int) -> list[int]:
        """What recall is measured on."""
        return self.recommend(user)

    def add_user(self, user: int, history: list[int]) -> None:
        self.restore_user(user, self.vectors.take(history, 0).sum(0, keepdims=True), set(history))

    def restore_user(self, user: int, query: Vectors, seen: set[int]) -> None:
        self.users[user] = User(query, seen)

    def update(self, user: int, slate: list[int], clicked: int | None) -> None:
        state, position = self.users[user], -1
        if clicked is not None:
            position = slate.index(clicked)
            self.bar(state, clicked)
        row = state.query[0]
        row += _WEIGHTS[len(slate), position].dot(self.vectors.take(slate, 0))

    def bar(self, state: User, item: int) -> None:
        state.seen.add(item)


class Exact(Peer):
    name, module, package = "exact NumPy", "numpy", "numpy"

    def recommend(self, user: int) -> list[int]:
        state = self.users[user]
        scores = self.vectors @ state.query[0]
        scores[list(state.seen)] = -np.inf
        best = np.argpartition(scores, -SLATE)[-SLATE:]
        return best[np.argsort(-scores[best])].tolist()


class Hnswlib(Peer):
    name, module, package = "hnswlib", "hnswlib", "hnswlib"

    @classmethod
    def recipes(cls, n_items: int, dimension: int) -> list[Record]:
        return [{"M": 16, "ef_construction": 200}]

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
        seen = state.seen
        if self.filters:
            return self.index.knn_query(state.query, SLATE, 1, lambda item: item not in seen)[0][0].tolist()
        found = self.index.knn_query(state.query, SLATE + len(seen), 1)[0][0].tolist()
        return [item for item in found if item not in seen][:SLATE]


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

    def recommend(self, user: int) -> list[int]:
        state = self.users[user]
        seen = state.seen
        found = self.index.search(state.query, SLATE + len(seen), threads=1).keys.tolist()
        return [item for item in found if item not in seen][:SLATE]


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

    def __init__(self, index: Any, vectors: Vectors, setting: Setting) -> None:
        self.faiss, self.setting = self.library(), setting
        self.scores, self.found = np.empty(len(vectors) + SLATE, np.float32), np.empty(len(vectors) + SLATE, np.int64)
        self.scores_at, self.found_at = self.faiss.swig_ptr(self.scores), self.faiss.swig_ptr(self.found)
        super().__init__(index, vectors, setting)

    @classmethod
    def save(cls, index: Any, path: Path) -> None:
        cls.library().write_index(index, str(path))

    @classmethod
    def load(cls, path: Path, dimension: int) -> Any:
        return cls.library().read_index(str(path))

    def parameters(self, selector: Any) -> Any:
        raise NotImplementedError

    def restore_user(self, user: int, query: Vectors, seen: set[int]) -> None:
        state = self.users[user] = User(query, seen, _FaissHandle(self.faiss.swig_ptr(query)))
        if self.filters:
            self._make_selector(state)

    def _make_selector(self, state: User) -> None:
        handle = state.handle
        handle.barred = np.empty(2 * len(state.seen) + 32, np.int64)  # with room, so that a click only appends
        handle.barred[: len(state.seen)] = list(state.seen)
        handle.selector = self.faiss.IDSelectorArray(len(state.seen), self.faiss.swig_ptr(handle.barred))
        handle.keep_alive = self.faiss.IDSelectorNot(handle.selector)
        handle.parameters = self.parameters(handle.keep_alive)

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


class VowpalWabbit(Hnswlib):
    """A contextual bandit that ranks hnswlib's ten best by cosine, item and user-item features."""

    name, module, package = "Vowpal Wabbit + hnswlib", "vowpalwabbit", "vowpalwabbit"
    _CANDIDATES = 10

    def configure(self, setting: Setting) -> None:
        super().configure(setting)
        self.model = self.library().Workspace("--cb_adf -q ui --quiet")

    def candidates(self, user: int) -> list[int]:
        state = self.users[user]
        items, distances = self.index.knn_query(state.query, self._CANDIDATES + len(state.seen), 1)
        cosines = (1 - distances[0]) / np.linalg.norm(state.query)
        unseen = [pair for pair in zip(items[0].tolist(), cosines.tolist(), strict=True) if pair[0] not in state.seen]
        state.handle = {item: f"|u {user} |i {item} |s c:{cosine:.3f}" for item, cosine in unseen[: self._CANDIDATES]}
        return list(state.handle)

    def recommend(self, user: int) -> list[int]:
        items = self.candidates(user)
        costs = self.model.predict(list(self.users[user].handle.values()))
        return [items[i] for i in sorted(range(len(items)), key=costs.__getitem__)[:SLATE]]

    def update(self, user: int, slate: list[int], clicked: int | None) -> None:
        features = self.users[user].handle
        # A bandit learns from one action: the click, or else the first item.
        action, label = (slate[0], "0:0:0.2 ") if clicked is None else (clicked, "0:-1:0.2 ")
        self.model.learn([label + features[item] if item == action else features[item] for item in slate])
        super().update(user, slate, clicked)


PEERS: dict[str, type[Peer]] = {
    "hnswlib": Hnswlib,
    "faiss-hnsw": FaissHnsw,
    "faiss-ivf": FaissIvf,
    "usearch": Usearch,
    "vw": VowpalWabbit,
    "numpy": Exact,
}
