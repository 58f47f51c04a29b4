"""Features that describe a node's role in the graph, whoever its neighbours are."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from pyrec.graph.arrays import Floats, Matrix, standardised
from pyrec.graph.clock import Deadline
from pyrec.graph.features.edges import Edges, with_values

_PATHS_PER_EDGE = 300  # triangles are counted only while that stays linear in the edges
_PATHS_PER_SECOND = 2_000_000  # of the time left; a few per cent of what a core can do
_CHUNK_PATHS = 4_000_000


def roles(edges: Edges, deadline: Deadline) -> Floats:
    degree = np.diff(edges.both.indptr)
    # The matrix is symmetric, so strong components are the same and need no transposed copy.
    components = connected_components(edges.both, connection="strong")[1]
    counts = [degree, edges.loops, np.bincount(components)[components], *_paths(edges.both, deadline)]
    directions = [edges.outward, edges.inward] if edges.is_directed else []
    sizes = [np.diff(matrix.indptr) for matrix in directions]
    if edges.is_weighted:
        sizes += [matrix.sum(axis=1) for matrix in (edges.both, *directions)]
    own = np.log1p(np.column_stack([degree, *sizes])).astype(np.float32)
    columns = [np.log1p(np.column_stack(counts)), own[:, 1:], own[:, 1:] - own[:, :1]]
    if edges.is_directed:
        columns += [own[:, 1] - own[:, 2], own[:, -2] - own[:, -1], (sizes[0] + sizes[1]) / np.maximum(degree, 1)]
    for mean in (edges.mean, *edges.directed_means):
        deadline.check()
        around = mean @ own
        spread = np.sqrt(np.maximum(mean @ own[:, 0] ** 2 - around[:, 0] ** 2, 0))
        columns += [around, spread, mean @ around[:, 0], np.log(_page_rank(mean, deadline))]
    neighbours = with_values(edges.both, own[edges.both.indices, 0])
    largest = neighbours.max(axis=1, explicit=True).toarray()
    columns += [largest, neighbours.min(axis=1, explicit=True).toarray(), np.log1p(neighbours.sum(axis=1))]
    return standardised(np.column_stack(columns).astype(np.float32))


def _page_rank(mean: Matrix, deadline: Deadline) -> Floats:
    rank = np.ones(mean.shape[0], np.float32)
    for _ in range(10):
        deadline.check()
        rank = 0.15 + 0.85 * (mean.T @ rank)
    return rank


def _paths(both: Matrix, deadline: Deadline) -> list[Floats]:
    """Paths of two edges from each node and, if there is time, its triangles, clustering and reach."""
    links = with_values(both, np.ones(both.nnz, np.float32))
    degree = links.sum(axis=1)
    paths = links @ degree
    so_far = np.cumsum(paths, dtype=np.float64)
    if so_far[-1] > min(_PATHS_PER_EDGE * both.nnz, _PATHS_PER_SECOND * deadline.left()):
        return [paths]
    triangles, reach = np.zeros_like(paths), np.zeros_like(paths)
    for rows in np.split(np.arange(len(paths)), np.flatnonzero(np.diff(so_far // _CHUNK_PATHS)) + 1):
        deadline.check()
        two_steps = links[rows] @ links
        reach[rows] = np.diff(two_steps.indptr)
        triangles[rows] = (two_steps * links[rows]).sum(axis=1)
    return [paths, triangles, triangles / np.maximum(degree * (degree - 1), 1), reach]
