"""The first draft of the item graph, built by hnswlib. The engine refines it on the full vectors."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pyrec.base.vectors import unit_rows

SKETCH_DIMENSIONS = 64
LINKS = 8  # hnswlib's M; the bottom layer has twice as many
BREADTH = 40
_SAMPLE_ROWS = 8192
_CHUNK_ROWS = 8192


def bottom_layer(vectors: NDArray[np.float32]) -> NDArray[np.uint32]:
    """Each row's links in an HNSW index; a value past the last row stands for none."""
    n = len(vectors)
    if vectors.size == 0:
        return np.empty((n, 0), np.uint32)
    sample = unit_rows(vectors[:: -(-n // _SAMPLE_ROWS)])
    centre = sample.mean(axis=0) * np.float32(n / (n + 32))
    axes = _main_axes(sample - centre)
    sketches = ((unit_rows(vectors[start : start + _CHUNK_ROWS]) - centre) @ axes for start in range(0, n, _CHUNK_ROWS))
    return _hnswlib_links(sketches, n, axes.shape[1])


def _hnswlib_links(sketches: Iterable[NDArray[np.float32]], n: int, dimension: int) -> NDArray[np.uint32]:
    import hnswlib

    index = hnswlib.Index(space="cosine", dim=dimension)
    index.init_index(max_elements=n, M=LINKS, ef_construction=BREADTH, random_seed=0)
    for chunk in sketches:
        # On one thread the graph is the same every time, and hnswlib numbers its nodes in row order.
        index.add_items(chunk, num_threads=1)

    # A node's record starts with a 16-bit count of links, padded to 32 bits, and then the links.
    (state,) = index.__getstate__()
    records = state["data_level0"].view(np.uint32).reshape(n, -1)
    counts, links = records[:, :1] & 0xFFFF, records[:, 1 : 1 + 2 * LINKS]
    return np.where(np.arange(2 * LINKS) < counts, links, np.uint32(n))


def _main_axes(sample: NDArray[np.float32]) -> NDArray[np.float32]:
    """An orthonormal basis of the directions with the most variance, by subspace iteration."""
    dimension = sample.shape[1]
    if dimension <= SKETCH_DIMENSIONS:
        return np.eye(dimension, dtype=np.float32)
    axes = np.random.default_rng(0).standard_normal((dimension, SKETCH_DIMENSIONS), np.float32)
    for _ in range(4):
        axes = np.linalg.qr(sample.T @ (sample @ axes)).Q
    return axes
