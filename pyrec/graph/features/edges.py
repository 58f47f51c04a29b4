"""The graph as sparse operators."""

from functools import cached_property

import numpy as np
from scipy import sparse

from pyrec.graph.arrays import TINY, Floats, Matrix, scale_rows
from pyrec.graph.clock import Deadline
from pyrec.graph.problem import Problem


class Edges:
    """Repeated edges add up. Self-loops are set aside, so that no node is its own neighbour."""

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        n = problem.n_nodes
        is_loop = problem.sources == problem.targets
        self.loops = np.bincount(problem.sources[is_loop], minlength=n)
        sizes = np.abs(problem.weights)
        typical = float(np.quantile(sizes[sizes > 0], 0.5)) if sizes.any() else 1  # np.median can overflow
        sizes = (np.clip(sizes, typical * 1e-6, typical * 1e6) / typical).astype(np.float32)

        def matrix(kept: np.ndarray) -> Matrix:
            deadline.check()
            return sparse.csr_array((sizes[kept], (problem.sources[kept], problem.targets[kept])), shape=(n, n))

        self.outward = matrix(~is_loop)
        negative = matrix(~is_loop & (problem.weights < 0))
        self.negative = negative + negative.T
        self.inward = self.outward.T.tocsr()
        deadline.check()
        self.is_empty = self.outward.nnz == 0
        self.is_weighted = not self.is_empty and bool(np.ptp(self.outward.data) > 0)
        self.is_directed = (self.outward != self.inward).nnz > 0
        if not self.is_directed:
            self.inward = self.outward
        self.both = self.outward + self.inward if self.is_directed else self.outward

    @cached_property
    def mean(self) -> Matrix:
        """Averages over a node's neighbours in either direction."""
        return averaging(damped(self.both))

    @cached_property
    def directed_means(self) -> list[Matrix]:
        """Averages over targets and over sources; none for an undirected graph."""
        return [averaging(damped(matrix)) for matrix in (self.outward, self.inward) if self.is_directed]

    @cached_property
    def symmetric(self) -> Matrix:
        """D^-1/2 (A + I) D^-1/2."""
        matrix = damped(self.both)
        if not self.is_empty:
            matrix.data /= matrix.data.mean()
        matrix = matrix + sparse.eye_array(matrix.shape[0], dtype=np.float32, format="csr")
        factors = 1 / np.sqrt(matrix.sum(axis=1))
        matrix.data *= factors[matrix.indices]
        return scale_rows(matrix, factors)

    def diffuse(self, values: Floats, steps: int, restart: float, deadline: Deadline) -> Floats:
        """Personalised PageRank, cut off after `steps`. The map is symmetric."""
        spread = values
        for _ in range(steps):
            deadline.check()
            spread = self.symmetric @ spread
            spread *= 1 - restart
            spread += restart * values
        return spread


def with_values(matrix: Matrix, values: Floats) -> Matrix:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def damped(matrix: Matrix) -> Matrix:
    return with_values(matrix, np.log1p(matrix.data))


def averaging(matrix: Matrix) -> Matrix:
    return scale_rows(matrix, 1 / (matrix.sum(axis=1) + TINY))
