"""Mend any model's predictions with the labels nearby."""

import numpy as np

from pyrec.graph.arrays import Floats, Matrix, one_hot, shares
from pyrec.graph.features.edges import Edges
from pyrec.graph.folds import Fold


def correct_and_smooth(predicted: Floats, edges: Edges, fold: Fold) -> Floats:
    """Spread the errors made on the fold's labelled nodes, then the corrected predictions."""
    known = one_hot(fold.labels, fold.n_classes)
    errors = np.zeros_like(predicted)
    errors[fold.nodes] = known - predicted[fold.nodes]
    corrected = shares(np.maximum(predicted + edges.diffuse(errors, 2, 0.2, fold.deadline), 0))
    corrected[fold.nodes] = known
    return shares(edges.diffuse(corrected, 4, 0.3, fold.deadline))


def consult_lookalikes(predicted: Floats, means: list[Matrix], fold: Fold) -> Floats:
    """Mix in the labels of a node's lookalikes or, where the fold has none, their predictions."""
    believed = predicted.copy()
    believed[fold.nodes] = one_hot(fold.labels, fold.n_classes)
    return shares(0.6 * predicted + 0.4 * np.mean([mean @ believed for mean in means], axis=0))
