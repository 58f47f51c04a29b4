"""Link each item to those most like it."""

import numpy as np
import pandas as pd

from pyrec.core.hnsw import LINKS, bottom_layer
from pyrec.graph.arrays import Floats

NEIGHBOURS = 10
_CHUNK_CELLS = 4_000_000


def neighbour_edges(vectors: Floats) -> pd.DataFrame:
    """Edges both ways between each unit row and its nearest, among those within two links in the item graph."""
    n = len(vectors)
    links = np.vstack([bottom_layer(vectors), np.full((1, 2 * LINKS), n)]).astype(np.intp)
    step = max(1, _CHUNK_CELLS // (links.shape[1] ** 2 * vectors.shape[1] // 4))
    pairs = []
    for start in range(0, n, step):
        rows = np.arange(start, min(start + step, n))
        near = _nearest(vectors, rows, links[rows], 6)
        found = _nearest(vectors, rows, np.hstack([links[rows], links[near].reshape(len(rows), -1)]), NEIGHBOURS)
        pairs.append(np.column_stack([np.repeat(rows, NEIGHBOURS), found.ravel()])[found.ravel() < n])
    edges = np.vstack(pairs)
    return pd.DataFrame(np.vstack([edges, edges[:, ::-1]]), columns=["src_idx", "dst_idx"])


def _nearest(vectors: Floats, rows: np.ndarray, choices: np.ndarray, count: int) -> np.ndarray:
    """The `count` best of each row's choices. As in the item graph, the number of vectors stands for none."""
    n = len(vectors)
    choices = np.sort(choices, axis=1)
    choices[(np.diff(choices, axis=1, prepend=-1) == 0) | (choices == rows[:, None])] = n
    likeness = (vectors.take(choices, axis=0, mode="clip") @ vectors[rows, :, None])[:, :, 0]
    return np.take_along_axis(choices, np.argsort(np.where(choices < n, -likeness, np.inf), axis=1)[:, :count], axis=1)
