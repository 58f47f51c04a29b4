"""Correct and smooth: mend any model's predictions with the labels nearby."""

import numpy as np

from pyrec.graph.arrays import Floats, one_hot, shares
from pyrec.graph.edges import Edges
from pyrec.graph.folds import Fold


def correct_and_smooth(predicted: Floats, edges: Edges, fold: Fold) -> Floats:
    """Spread the errors made on the fold's labelled nodes, then the corrected predictions."""
    known = one_hot(fold.labels, fold.n_classes)
    errors = np.zeros_like(predicted)
    errors[fold.nodes] = known - predicted[fold.nodes]
    corrected = shares(np.maximum(predicted + edges.diffuse(errors, 2, 0.2, fold.deadline), 0))
    corrected[fold.nodes] = known
    return shares(edges.diffuse(corrected, 4, 0.3, fold.deadline))
