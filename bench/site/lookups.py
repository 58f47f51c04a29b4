"""`similar` and `search` beside hnswlib, by recall against NumPy's cosine."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from bench.helpers.command import number, table
from bench.helpers.measure import TIE, Record, WrongResult, one_thread, time_at
from bench.helpers.peers.hnswlib import Hnswlib
from bench.helpers.workload import Vectors, score_blocks
from pyrec import Recommender
from pyrec.base.vectors import unit_rows

K, RECALL = 10, 0.95
_BREADTHS = (10, 14, 20, 28, 40, 56, 80, 120, 200, 400)
_ROUNDS = 3

Lookup = Callable[[Any], Sequence[int]]


class Truth:
    """The cosine that an answer must reach, for each query. `subjects` are the items that the queries stand for."""

    def __init__(self, vectors: Vectors, queries: Vectors, subjects: Sequence[int] | None = None) -> None:
        self.vectors, self.queries, self.subjects = vectors, queries, subjects
        rank = K + (subjects is not None)
        self.bars = np.concatenate(
            [np.partition(block @ vectors.T, -rank)[:, -rank] for block in score_blocks(queries, vectors)]
        )

    def recall(self, answers: Sequence[Sequence[int]]) -> float:
        for row, answer in enumerate(answers):
            if len(set(answer) - {self.subjects[row] if self.subjects else None}) != K or len(answer) != K:
                raise WrongResult(f"query {row} got {answer}, which is not {K} other items")
        cosines = np.einsum("qkd,qd->qk", self.vectors[np.array(answers)], self.queries)
        return float((cosines >= self.bars[:, None] - TIE).mean())


def blends(queries: Vectors) -> Vectors:
    """Queries that lie between two subjects, and so far from every item, as a few typed words do."""
    sums = queries + np.roll(queries, 1, axis=0)
    return unit_rows(sums)


def _timed(lookup: Lookup, inputs: Sequence[Any]) -> tuple[float, list[Sequence[int]]]:
    start = time.process_time()
    answers = [lookup(each) for each in inputs]
    return 1e6 * (time.process_time() - start) / len(inputs), answers


def _race(own: Lookup, indexes: list[Any], peer: Callable[[Any, Any], list[int]], inputs: Any, truth: Truth) -> Record:
    least: dict[tuple[int, int], tuple[float, float]] = {}
    own_times = []
    for _ in range(_ROUNDS):
        for which, index in enumerate(indexes):
            spent, own_answers = _timed(own, inputs)
            own_times.append(spent)
            for breadth in _BREADTHS:
                index.set_ef(breadth)
                spent, answers = _timed(partial(peer, index), inputs)
                point = (truth.recall(answers), spent)
                least[which, breadth] = min(least.get((which, breadth), point), point)
                if point[0] >= RECALL:
                    break
    curves = [[point for (which, _), point in least.items() if which == i] for i in range(len(indexes))]
    reached = [needed for curve in curves if (needed := time_at(curve, RECALL))]
    return {"recall": truth.recall(own_answers), "time": min(own_times), "hnswlib": min(reached, default=None)}


def measure_lookups(rec: Recommender, indexes: list[Any], vectors: Vectors, unseen: Vectors, seed: int) -> Record:
    items = np.random.default_rng(seed).choice(len(vectors), len(unseen), replace=False).tolist()

    def peer_search(index: Any, query: Vectors) -> list[int]:
        return index.knn_query(query, K, 1)[0][0].tolist()

    def peer_similar(index: Any, item: int) -> list[int]:
        return [other for other in index.knn_query(vectors[item], K + 1, 1)[0][0].tolist() if other != item][:K]

    with one_thread():
        rows = {"similar": _race(rec.similar, indexes, peer_similar, items, Truth(vectors, vectors[items], items))}
        for name, queries in {"search, a new article": unseen, "search, two subjects": blends(unseen)}.items():
            rows[name] = _race(rec.search, indexes, peer_search, list(queries), Truth(vectors, queries))
    return rows


def build_peers(vectors: Vectors, threads: int) -> list[Any]:
    return [Hnswlib.build(recipe, vectors, threads) for recipe in Hnswlib.recipes(*vectors.shape)]


def lookups_table(rows: Record) -> str:
    return table(
        f"The nearest {K}",
        ["Call", "Recall", "µs", f"hnswlib at recall {RECALL}, µs"],
        [
            [name, f"{row['recall']:.3f}", number(row["time"]), number(row["hnswlib"]) if row["hnswlib"] else "never"]
            for name, row in rows.items()
        ],
    )
