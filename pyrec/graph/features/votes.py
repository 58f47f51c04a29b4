"""Propagate labels without letting one reach its own node, or a model that is validated on it.

Propagation is linear, so each fold's labels are propagated once, alone. Sums of these parts then give nested
cross-validation: a training node sees neither its own fold nor the held-out one.
"""

import numpy as np

from pyrec.graph.arrays import TINY, Floats, Integers, one_hot
from pyrec.graph.clock import Deadline
from pyrec.graph.features.edges import Edges, averaging
from pyrec.graph.problem import Problem

_WALK_STEPS = 6


class Votes:
    """How much of each class reaches each node, by several routes. The first route is a random walk."""

    def __init__(self, problem: Problem, edges: Edges, folds: Integers, deadline: Deadline) -> None:
        self._train, self._folds, self._n_folds = problem.train, folds, int(folds.max()) + 1
        one_hop = [edges.mean, *edges.directed_means]
        if edges.is_weighted:
            one_hop += [averaging(matrix) for matrix in (edges.outward, edges.inward)[: 1 + edges.is_directed]]
        if edges.negative.nnz:
            one_hop.append(averaging(edges.negative))

        parts = []
        for fold in range(self._n_folds):
            seeds = np.zeros((problem.n_nodes, problem.n_classes), np.float32)
            seeds[problem.train[folds == fold]] = one_hot(problem.labels[folds == fold], problem.n_classes)
            routes = [edges.diffuse(seeds, _WALK_STEPS, 0.15, deadline)]
            for mean in one_hop:
                deadline.check()
                routes.append(mean @ seeds)
            # Two hops; and, if edges have a direction, nodes that share a source or a target.
            for mean, first_hop in zip([edges.mean, *edges.directed_means[::-1]], routes[1:], strict=False):
                deadline.check()
                routes.append(mean @ first_hop)
            part = np.stack(routes, axis=1)
            if fold == 0:
                self._total = np.zeros_like(part)
            self._total += part
            part = part[problem.train]
            part[folds == fold] = 0
            parts.append(part)
        self._parts = parts

    def without(self, held_out: int) -> Floats:
        """Shape (nodes, routes, classes). Unlabelled nodes see every label, and all are scaled as if they did."""
        seen = np.zeros_like(self._parts[0])
        for fold, part in enumerate(self._parts):
            if fold != held_out:
                seen += part
        folds_seen = np.where(self._folds == held_out, self._n_folds - 1, max(self._n_folds - 2, 1))
        mass = self._total.copy()
        mass[self._train] = seen * (self._n_folds / folds_seen)[:, None, None]
        return mass

    def features(self, held_out: int) -> Floats:
        """For each route, the classes' shares and how much arrived."""
        mass = self.without(held_out)
        total = mass.sum(axis=2, keepdims=True)
        mass -= total / mass.shape[2]
        mass /= total + TINY
        return np.hstack([mass.reshape(len(mass), -1), np.sqrt(total[:, :, 0])])
