"""Descriptions of the nodes that use no labels. Each is made when a candidate first asks for it."""

from functools import cached_property

import numpy as np
from scipy import sparse

from pyrec.base.vectors import unit_rows
from pyrec.graph.arrays import Floats, Matrix, dense, leading_axes, sparse_unit_rows, standardised, unit_block
from pyrec.graph.clock import Deadline
from pyrec.graph.features.edges import Edges, damped
from pyrec.graph.features.encoding import encoded
from pyrec.graph.features.lookalikes import affordable, lookalike_mean
from pyrec.graph.features.structure import roles
from pyrec.graph.problem import Problem

SMOOTH_RANK = 256
HOP_RANK = 64
SPECTRAL_RANK = 32


class Views:
    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self._problem = problem
        self._deadline = deadline

    @cached_property
    def edges(self) -> Edges:
        return Edges(self._problem, self._deadline)

    @cached_property
    def encodings(self) -> list[Matrix]:
        return encoded(self._problem.features, self._problem.categorical, self._deadline)

    @property
    def features(self) -> Matrix:
        """None if there are none."""
        return self.encodings[0] if self.encodings else None

    @property
    def counts(self) -> list[Matrix]:
        return [self.encodings[-1], *self.lengths]

    @cached_property
    def lengths(self) -> list[Floats]:
        """How many different words each node has, which no weighted sum of them tells well. Empty without words."""
        sizes = [(counts != 0).sum(axis=1) for counts in self.encodings[1:]]
        return [standardised(np.log1p(size[:, None], dtype=np.float32)) / np.float32(2) for size in sizes]

    @cached_property
    def roles(self) -> Floats:
        return roles(self.edges, self._deadline)

    @cached_property
    def smoothed(self) -> Floats:
        """The features diffused over the graph, for neighbours that agree."""
        return self._smooth(self._topics)

    @cached_property
    def has_lookalikes(self) -> bool:
        return affordable(self._problem.n_nodes, self._deadline)

    @cached_property
    def lookalikes(self) -> list[Matrix]:
        """Means over the nodes with like features, and over those with like smoothed features."""
        return [lookalike_mean(view, self._deadline) for view in (self.features, self.smoothed)]

    @cached_property
    def pooled(self) -> Floats:
        """As `smoothed`, after each node has taken in the features of its lookalikes."""
        return self._smooth(self._topics + self.lookalikes[0] @ self._topics)

    @cached_property
    def components(self) -> Floats:
        return unit_block(self._reduced(HOP_RANK, pooling=0))

    @cached_property
    def hops(self) -> list[Floats]:
        """The features' means one and two hops away, kept apart for neighbours that differ."""
        blocks = []
        for mean in self.edges.directed_means or [self.edges.mean]:
            self._deadline.check()
            blocks.append(mean @ self.components)
        blocks.append(self.edges.mean @ (self.edges.mean @ self.components))
        return [unit_block(block) for block in blocks]

    @cached_property
    def links(self) -> list[Matrix]:
        """Who a node's neighbours are, as sparse rows."""
        edges = self.edges
        return [sparse_unit_rows(damped(matrix)) for matrix in (edges.outward, edges.inward)[: 1 + edges.is_directed]]

    @cached_property
    def spectrum(self) -> Floats:
        """Leading singular vectors of the adjacency, with degrees evened out and small components held back."""
        matrix = damped(self.edges.outward)
        row, column = (
            1 / np.sqrt(sums + sums.mean() + 1e-6)[:, None] for sums in (matrix.sum(axis=1), matrix.sum(axis=0))
        )

        def forward(values: Floats) -> Floats:
            self._deadline.check()
            return row * (matrix @ (column * values))

        def backward(values: Floats) -> Floats:
            return column * (matrix.T @ (row * values))

        axes = leading_axes(forward, backward, matrix.shape[0], SPECTRAL_RANK, passes=6)
        sides = [forward(axes)]
        if self.edges.is_directed:
            sides.append(backward(sides[0]))
        # Interleaved, so that the first columns are the leading ones of both sides.
        return unit_block(np.stack([unit_rows(side) for side in sides], axis=2).reshape(len(axes), -1))

    @cached_property
    def _topics(self) -> Floats:
        # Words mean more once neighbours have pooled them, so their axes are sought after one step.
        return self._reduced(SMOOTH_RANK, pooling=int(sparse.issparse(self.features)))

    def _smooth(self, values: Floats) -> Floats:
        return unit_block(unit_rows(self.edges.diffuse(values, 4, 0.15, self._deadline)))

    def _reduced(self, rank: int, pooling: int) -> Floats:
        features = self.features

        def pool(values: Floats) -> Floats:
            self._deadline.check()
            return self.edges.diffuse(values, pooling, 0.15, self._deadline)

        if features.shape[1] <= rank:
            return dense(features)
        axes = leading_axes(
            lambda values: pool(features @ values),
            lambda values: features.T @ pool(values),
            features.shape[1],
            rank,
            passes=2,
        )
        return features @ axes
