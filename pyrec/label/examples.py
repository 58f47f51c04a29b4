"""Label articles from those that have a label, however few."""

import numpy as np
import pandas as pd

from pyrec.graph.arrays import Floats, Integers
from pyrec.graph.model import Model
from pyrec.label.prototypes import Space, from_examples

ENOUGH_LABELS = 10  # in a class, for cross-validation to choose among learners


def classify_space(space: Space, labels: Integers, time_budget: float, seed: int = 0) -> tuple[Floats, str]:
    """The chances of each row whose label is -1, and a report."""
    known, counts = np.flatnonzero(labels >= 0), np.bincount(labels[labels >= 0])
    if np.median(counts[labels[known]]) < ENOUGH_LABELS:
        report = "There are too few labels to validate, so each article went to the nearest category's prototype."
        return from_examples(space, labels)[labels < 0], report

    features = pd.DataFrame(space.vectors)
    features["node_index"] = np.arange(len(labels))
    data = {
        "fea_table": features,
        "edge_file": space.edges,
        "train_label": pd.DataFrame({"node_index": known, "label": labels[known]}),
        "train_indices": known,
        "test_indices": np.flatnonzero(labels < 0),
    }
    model = Model(seed)
    model.train_predict(data, time_budget, len(counts))
    if counts.min() < ENOUGH_LABELS:
        _restore_scarce(model.probabilities, from_examples(space, labels).argmax(axis=1), labels, counts)
    return model.probabilities, str(model.report)


def _restore_scarce(chances: Floats, nearest: Integers, labels: Integers, counts: Integers) -> None:
    """A learner takes a class with few labels to be rare, but it may only be seldom labelled.

    It is, if the articles nearest its prototype are many and the other classes' labels avoid them.
    """
    for scarce in np.flatnonzero(counts < ENOUGH_LABELS):
        region, rivals = nearest[labels < 0] == scarce, (labels >= 0) & (labels != scarce)
        expected, found = region.mean() * rivals.sum(), np.sum(nearest[rivals] == scarce)
        if 2 * (found + 1) < expected:
            purity = 1 - (found + 1) / expected
            chances[region] *= 1 - purity
            chances[region, scarce] += purity
