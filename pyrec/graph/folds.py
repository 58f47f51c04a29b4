"""Split the labelled nodes for validation."""

from dataclasses import dataclass

import numpy as np

from pyrec.graph.arrays import Integers
from pyrec.graph.clock import Deadline


@dataclass(frozen=True, eq=False)
class Fold:
    """All that a learner is told of the labels: those of every fold but one."""

    index: int
    nodes: Integers
    labels: Integers
    n_classes: int
    random: np.random.Generator
    deadline: Deadline


def stratified(labels: Integers, n_folds: int, random: np.random.Generator) -> Integers:
    """Each label's fold. Every class is dealt out evenly."""
    folds = np.empty(len(labels), np.intp)
    folds[np.lexsort((random.random(len(labels)), labels))] = np.arange(len(labels)) % n_folds
    return folds
