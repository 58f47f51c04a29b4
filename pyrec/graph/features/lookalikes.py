"""A second graph, which links the nodes whose features are most alike."""

import numpy as np
from scipy import sparse

from pyrec.base.vectors import unit_rows
from pyrec.graph.arrays import Matrix, dense, sparse_unit_rows
from pyrec.graph.clock import Deadline
from pyrec.graph.features.edges import averaging

LOOKALIKES = 10
_MAX_NODES = 20_000  # every pair is compared
_PAIRS_PER_SECOND = 6_000_000  # of the time left; about a tenth of what a core can do
_CHUNK_PAIRS = 1_000_000


def affordable(n_nodes: int, deadline: Deadline) -> bool:
    return LOOKALIKES < n_nodes <= _MAX_NODES and n_nodes**2 < _PAIRS_PER_SECOND * deadline.left()


def lookalike_mean(features: Matrix, deadline: Deadline) -> Matrix:
    """Averages over a node's nearest by cosine, and over those whose nearest it is among."""
    n = features.shape[0]
    rows: Matrix = sparse_unit_rows(features) if sparse.issparse(features) else unit_rows(features)
    columns = rows.T.tocsr() if sparse.issparse(rows) else rows.T
    step, parts = max(1, _CHUNK_PAIRS // n), []
    for start in range(0, n, step):
        deadline.check()
        likeness = dense(rows[start : start + step] @ columns)
        np.fill_diagonal(likeness[:, start:], -1)
        nearest = np.argpartition(-likeness, LOOKALIKES, axis=1)[:, :LOOKALIKES]
        has_common_ground = np.take_along_axis(likeness, nearest, axis=1).ravel() > 0
        bounds = np.arange(len(nearest) + 1) * LOOKALIKES
        parts.append(sparse.csr_array((has_common_ground, nearest.ravel(), bounds), likeness.shape, np.float32))
    links = sparse.vstack(parts, format="csr")
    return averaging(links + links.T)
